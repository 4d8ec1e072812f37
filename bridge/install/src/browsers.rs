//! Where each browser looks for native hosts, on each system.

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
};

use dexly_base::machine::{Machine, files, layout::Layout, os::Os};
use dexly_schema::host;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::macos_apps;

const HOSTS_FOLDER: &str = "NativeMessagingHosts";
/// Chromium writes this file into its user folder.
const LOCAL_STATE: &str = "Local State";
const MOZILLA_KEY: &str = r"Software\Mozilla";
const CHROME_KEY: &str = r"Google\Chrome";

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Location {
    /// A manifest file.
    File(PathBuf),
    /// A key under HKEY_CURRENT_USER whose default value is the manifest's path.
    RegistryKey(String),
}

/// Each has a manifest of its own shape.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Chromium,
    Firefox,
}

impl Location {
    pub fn family(&self) -> Family {
        let is_mozillas = match self {
            Self::File(path) => {
                let mut two_above = path.ancestors().skip(1).take(2);
                two_above.any(|folder| folder.ends_with(".mozilla") || folder.ends_with("Mozilla"))
            }
            Self::RegistryKey(key) => key.starts_with(MOZILLA_KEY),
        };
        if is_mozillas { Family::Firefox } else { Family::Chromium }
    }
}

impl Family {
    pub const ALL: [Self; 2] = [Self::Chromium, Self::Firefox];

    /// The manifest that its registry keys name, on Windows.
    pub fn manifest(self, layout: &Layout) -> PathBuf {
        if self == Self::Firefox { layout.firefox_manifest() } else { layout.manifest() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(out),
            Self::RegistryKey(key) => write!(out, r"HKCU\{key}"),
        }
    }
}

struct Browser {
    name: &'static str,
    /// Its user folder under `~/.config`. Each of these folders is empty where the browser does not exist.
    linux: &'static str,
    /// Its user folder under `~/Library/Application Support`.
    macos: &'static str,
    /// Its name in Applications on macOS.
    app: &'static str,
    /// Its user folder under `AppData`.
    windows: &'static str,
    /// Its key under `Software`.
    registry: &'static str,
    /// Its commands on Linux. They show a browser that is installed and has never run.
    commands: &'static [&'static str],
}

/// Always registered. Brave and Opera on macOS, and most browsers on Windows, read Chrome's location.
#[rustfmt::skip]
const CHROME: &[Browser] = &[
    Browser { name: "Chrome", linux: "google-chrome", macos: "Google/Chrome", app: "Google Chrome", windows: "Local/Google/Chrome", registry: CHROME_KEY, commands: &[] },
    Browser { name: "Chrome Beta", linux: "google-chrome-beta", macos: "Google/Chrome Beta", app: "Google Chrome Beta", windows: "Local/Google/Chrome Beta", registry: CHROME_KEY, commands: &[] },
    Browser { name: "Chrome Dev", linux: "google-chrome-unstable", macos: "Google/Chrome Dev", app: "Google Chrome Dev", windows: "Local/Google/Chrome Dev", registry: CHROME_KEY, commands: &[] },
    Browser { name: "Chrome Canary", linux: "google-chrome-canary", macos: "Google/Chrome Canary", app: "Google Chrome Canary", windows: "Local/Google/Chrome SxS", registry: CHROME_KEY, commands: &[] },
    Browser { name: "Chrome for Testing", linux: "google-chrome-for-testing", macos: "Google/Chrome for Testing", app: "Google Chrome for Testing", windows: "Local/Google/Chrome for Testing", registry: CHROME_KEY, commands: &[] },
];

/// Registered when present.
#[rustfmt::skip]
const OTHERS: &[Browser] = &[
    Browser { name: "Chromium", linux: "chromium", macos: "Chromium", app: "Chromium", windows: "Local/Chromium", registry: "Chromium", commands: &["chromium", "chromium-browser"] },
    Browser { name: "Edge", linux: "microsoft-edge", macos: "Microsoft Edge", app: "Microsoft Edge", windows: "Local/Microsoft/Edge", registry: r"Microsoft\Edge", commands: &["microsoft-edge"] },
    Browser { name: "Edge Beta", linux: "microsoft-edge-beta", macos: "Microsoft Edge Beta", app: "Microsoft Edge Beta", windows: "Local/Microsoft/Edge Beta", registry: r"Microsoft\Edge", commands: &["microsoft-edge-beta"] },
    Browser { name: "Edge Dev", linux: "microsoft-edge-dev", macos: "Microsoft Edge Dev", app: "Microsoft Edge Dev", windows: "Local/Microsoft/Edge Dev", registry: r"Microsoft\Edge", commands: &["microsoft-edge-dev"] },
    Browser { name: "Edge Canary", linux: "", macos: "Microsoft Edge Canary", app: "Microsoft Edge Canary", windows: "Local/Microsoft/Edge SxS", registry: r"Microsoft\Edge", commands: &[] },
    Browser { name: "Brave", linux: "BraveSoftware/Brave-Browser", macos: "BraveSoftware/Brave-Browser", app: "Brave Browser", windows: "Local/BraveSoftware", registry: CHROME_KEY, commands: &["brave-browser", "brave"] },
    Browser { name: "Brave Beta", linux: "BraveSoftware/Brave-Browser-Beta", macos: "BraveSoftware/Brave-Browser-Beta", app: "Brave Browser Beta", windows: "", registry: "", commands: &["brave-browser-beta"] },
    Browser { name: "Brave Nightly", linux: "BraveSoftware/Brave-Browser-Nightly", macos: "BraveSoftware/Brave-Browser-Nightly", app: "Brave Browser Nightly", windows: "", registry: "", commands: &["brave-browser-nightly"] },
    Browser { name: "Vivaldi", linux: "vivaldi", macos: "Vivaldi", app: "Vivaldi", windows: "Local/Vivaldi", registry: CHROME_KEY, commands: &["vivaldi"] },
    Browser { name: "Vivaldi Snapshot", linux: "vivaldi-snapshot", macos: "Vivaldi Snapshot", app: "Vivaldi Snapshot", windows: "", registry: "", commands: &["vivaldi-snapshot"] },
    Browser { name: "Opera", linux: "opera", macos: "com.operasoftware.Opera", app: "Opera", windows: "Roaming/Opera Software", registry: "Opera Software", commands: &["opera"] },
    Browser { name: "Arc", linux: "", macos: "Arc/User Data", app: "Arc", windows: "", registry: "", commands: &[] },
];

/// That Firefox has the desktop's portal start a host, and the portal reads the usual manifest.
pub const SNAP_FIREFOX_FOLDER: &str = "snap/firefox";
/// Where Firefox keeps its profiles, on any system.
const FIREFOX_FOLDERS: [&str; 5] = [
    SNAP_FIREFOX_FOLDER,
    ".mozilla/firefox",
    ".config/mozilla/firefox",
    "Library/Application Support/Firefox",
    "AppData/Roaming/Mozilla/Firefox",
];
const FIREFOX_COMMANDS: [&str; 3] = ["firefox", "firefox-esr", "firefox-developer-edition"];
const FIREFOX_APPS: [&str; 3] = ["Firefox", "Firefox Developer Edition", "Firefox Nightly"];

#[derive(Debug)]
pub struct Target {
    pub browser: String,
    pub location: Location,
    /// The user has it. Chrome is registered even so, for the day that they get it.
    pub is_present: bool,
    /// Its user folder exists, though perhaps with nothing but manifests in it.
    has_folder: bool,
}

/// Where to register on this machine.
pub fn targets(machine: &Machine) -> Vec<Target> {
    let is_chrome = |target: &Target| CHROME.iter().any(|chrome| chrome.name == target.browser);
    let mut targets = candidates(machine);
    targets.retain(|target| target.is_present || target.has_folder || is_chrome(target));
    targets
}

/// Every location that an install on this machine may have written.
pub fn all_targets(machine: &Machine) -> Vec<Target> {
    let mut targets: Vec<Target> = Vec::new();
    for target in candidates(machine) {
        if targets.iter().all(|listed| listed.location != target.location) {
            targets.push(target);
        }
    }
    targets
}

/// All of Firefox's editions read one place, also where their profiles are under `~/.config`.
fn firefox(machine: &Machine) -> Target {
    let file = |folder| Location::File(machine.in_home(&format!("{folder}/{}.json", host::NAME)));
    let location = match machine.os {
        Os::Linux => file(".mozilla/native-messaging-hosts"),
        Os::MacOs => file("Library/Application Support/Mozilla/NativeMessagingHosts"),
        Os::Windows => Location::RegistryKey(format!(r"{MOZILLA_KEY}\NativeMessagingHosts\{}", host::NAME)),
    };
    let is_present = FIREFOX_APPS.iter().any(|app| macos_apps::has(machine, app))
        || has_any(machine, &FIREFOX_COMMANDS)
        || FIREFOX_FOLDERS
            .iter()
            .any(|folder| machine.in_home(folder).is_dir() || is_refused(&machine.in_home(folder)));
    Target { browser: "Firefox".into(), location, is_present, has_folder: false }
}

fn has_any(machine: &Machine, commands: &[&str]) -> bool {
    commands.iter().any(|command| machine.programs(command).next().is_some())
}

/// Each browser that the machine may have. Several may share a location.
fn candidates(machine: &Machine) -> Vec<Target> {
    let mut targets = Vec::new();
    let mut known_folders = Vec::new();
    for browser in CHROME.iter().chain(OTHERS) {
        for folder in user_folders(machine, browser) {
            let has_command = has_any(machine, browser.commands) || has_any(machine, &[browser.linux]);
            targets.push(Target {
                browser: browser.name.to_owned(),
                location: chromium_location(machine, browser.registry, &folder),
                is_present: has_command || macos_apps::has(machine, browser.app) || has_run(machine, &folder),
                has_folder: folder.is_dir(),
            });
            known_folders.push(folder);
        }
    }
    for folder in profile_folders(machine) {
        if known_folders.iter().any(|known| folder.starts_with(known)) {
            continue;
        }
        let name = folder.iter().rfind(|part| *part != "User Data").unwrap_or_default();
        targets.push(Target {
            browser: name.to_string_lossy().into_owned(),
            // On Windows, Chromium's code falls back on Chrome's key.
            location: chromium_location(machine, CHROME_KEY, &folder),
            is_present: true,
            has_folder: true,
        });
    }
    targets.push(firefox(machine));
    targets
}

/// A folder that the system keeps from us is taken for a browser's, as macOS 27 keeps Chrome's.
fn has_run(machine: &Machine, user_folder: &Path) -> bool {
    let local_state = user_folder.join(LOCAL_STATE);
    if local_state.is_file() || is_refused(&local_state) {
        return true;
    }
    // macOS guards the listing of other programs' folders.
    machine.os != Os::MacOs && files::entries(user_folder).iter().any(|entry| !entry.ends_with(HOSTS_FOLDER))
}

fn is_refused(path: &Path) -> bool {
    fs::metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

fn chromium_location(machine: &Machine, registry: &str, user_folder: &Path) -> Location {
    match machine.os {
        Os::Windows => Location::RegistryKey(format!(r"Software\{registry}\NativeMessagingHosts\{}", host::NAME)),
        Os::Linux | Os::MacOs => Location::File(user_folder.join(format!("{HOSTS_FOLDER}/{}.json", host::NAME))),
    }
}

/// The user folder of any browser that is built on Chromium. An Electron app has a `Local State` too, but no profile.
fn profile_folders(machine: &Machine) -> Vec<PathBuf> {
    let folders = match machine.os {
        Os::Linux => two_levels_under(&[machine.folder("XDG_CONFIG_HOME", ".config"), machine.in_home(".config")]),
        Os::MacOs => macos_apps::browsers_folders(machine),
        Os::Windows => two_levels_under(&[machine.folder("LOCALAPPDATA", "AppData/Local")]),
    };
    let has_profile = |folder: &PathBuf| {
        folder.join(LOCAL_STATE).is_file()
            && ["Default", "Profile 1"].iter().any(|profile| folder.join(profile).join("Preferences").is_file())
    };
    let mut found: Vec<_> =
        folders.iter().flat_map(|folder| [folder.clone(), folder.join("User Data")]).filter(has_profile).collect();
    found.sort();
    found.dedup();
    found
}

/// Makers' folders, and then their products'.
fn two_levels_under(roots: &[PathBuf]) -> Vec<PathBuf> {
    let subfolders = |folders: &[PathBuf]| -> Vec<PathBuf> {
        folders.iter().flat_map(|folder| files::entries(folder)).filter(|entry| entry.is_dir()).collect()
    };
    let mut roots = roots.to_vec();
    roots.dedup();
    let makers = subfolders(&roots);
    let products = subfolders(&makers);
    [makers, products].concat()
}

fn user_folders(machine: &Machine, browser: &Browser) -> Vec<PathBuf> {
    let Browser { linux, macos, windows, .. } = *browser;
    match machine.os {
        Os::Linux if !linux.is_empty() => {
            let mut roots = Vec::new();
            roots.extend(machine.path_variable("CHROME_CONFIG_HOME"));
            roots.extend(machine.path_variable("XDG_CONFIG_HOME"));
            roots.push(machine.in_home(".config"));

            let mut folders = Vec::new();
            folders.extend(machine.path_variable("CHROME_USER_DATA_DIR"));
            // The browser reads the first root. It may be started without a variable, so a later one counts if it is used.
            for (index, root) in roots.iter().enumerate() {
                let folder = root.join(linux);
                if index == 0 || folder.is_dir() {
                    folders.push(folder);
                }
            }
            folders
        }
        Os::MacOs if !macos.is_empty() => vec![machine.in_home("Library/Application Support").join(macos)],
        Os::Windows if !windows.is_empty() => vec![machine.in_home(&format!("AppData/{windows}"))],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The browsers that are found in a home with these files, less those of the machine that runs the test.
    fn present(os: Os, contents: &[(&str, &str)]) -> Vec<String> {
        let home = tempfile::tempdir().unwrap();
        let machine = Machine::new(os, home.path().into(), [("PATH", "")]);
        let names = || targets(&machine).into_iter().filter(|target| target.is_present).map(|target| target.browser);
        let before: Vec<_> = names().collect();
        for (path, content) in contents {
            files::write(&machine.in_home(path), content.as_bytes()).unwrap();
        }
        names().filter(|name| !before.contains(name)).collect()
    }

    const OPENS_THE_WEB: &str = "<key>CFBundleURLSchemes</key><array><string>https</string></array>";
    const LOCAL_STATE_OF_OTHER: (&str, &str) = ("Library/Application Support/Other/User Data/Local State", "");
    const PROFILE_OF_OTHER: (&str, &str) = ("Library/Application Support/Other/User Data/Default/Preferences", "");

    #[test]
    fn macos_finds_a_browser_by_its_app_alone() {
        let app = ("Applications/Brave Browser Nightly.app/Contents/Info.plist", "");
        assert_eq!(present(Os::MacOs, &[app]), ["Brave Nightly"]);
    }

    #[test]
    fn macos_finds_a_browser_whose_app_is_elsewhere() {
        let local_state = ("Library/Application Support/Vivaldi Snapshot/Local State", "");
        assert_eq!(present(Os::MacOs, &[local_state]), ["Vivaldi Snapshot"]);
    }

    #[test]
    fn macos_looks_only_into_the_folders_of_apps_that_are_browsers() {
        let with_app = |info| {
            let app = ("Applications/Other.app/Contents/Info.plist", info);
            present(Os::MacOs, &[app, LOCAL_STATE_OF_OTHER, PROFILE_OF_OTHER])
        };
        assert_eq!(with_app(OPENS_THE_WEB), ["Other"]);
        assert!(with_app("").is_empty());
    }

    #[test]
    fn macos_finds_the_folder_that_an_app_names() {
        let info = format!("{OPENS_THE_WEB}<key>CrProductDirName</key>\n\t<string>Other</string>");
        let app = ("Applications/Unheard.app/Contents/Info.plist", info.as_str());
        assert_eq!(present(Os::MacOs, &[app, LOCAL_STATE_OF_OTHER, PROFILE_OF_OTHER]), ["Other"]);
    }
}
