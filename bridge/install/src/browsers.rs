//! Where each browser looks for native hosts, on each system.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use dexly_base::machine::{Machine, files, layout::Layout, os::Os};
use dexly_schema::host;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const HOSTS_FOLDER: &str = "NativeMessagingHosts";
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
    Browser { name: "Chrome", linux: "google-chrome", macos: "Google/Chrome", windows: "Local/Google/Chrome", registry: CHROME_KEY, commands: &[] },
    Browser { name: "Chrome Beta", linux: "google-chrome-beta", macos: "Google/Chrome Beta", windows: "Local/Google/Chrome Beta", registry: CHROME_KEY, commands: &[] },
    Browser { name: "Chrome Dev", linux: "google-chrome-unstable", macos: "Google/Chrome Dev", windows: "Local/Google/Chrome Dev", registry: CHROME_KEY, commands: &[] },
    Browser { name: "Chrome Canary", linux: "google-chrome-canary", macos: "Google/Chrome Canary", windows: "Local/Google/Chrome SxS", registry: CHROME_KEY, commands: &[] },
    Browser { name: "Chrome for Testing", linux: "google-chrome-for-testing", macos: "Google/Chrome for Testing", windows: "Local/Google/Chrome for Testing", registry: CHROME_KEY, commands: &[] },
];

/// Registered when present.
#[rustfmt::skip]
const OTHERS: &[Browser] = &[
    Browser { name: "Chromium", linux: "chromium", macos: "Chromium", windows: "Local/Chromium", registry: "Chromium", commands: &["chromium", "chromium-browser"] },
    Browser { name: "Edge", linux: "microsoft-edge", macos: "Microsoft Edge", windows: "Local/Microsoft/Edge", registry: r"Microsoft\Edge", commands: &["microsoft-edge"] },
    Browser { name: "Edge Beta", linux: "microsoft-edge-beta", macos: "Microsoft Edge Beta", windows: "Local/Microsoft/Edge Beta", registry: r"Microsoft\Edge", commands: &["microsoft-edge-beta"] },
    Browser { name: "Edge Dev", linux: "microsoft-edge-dev", macos: "Microsoft Edge Dev", windows: "Local/Microsoft/Edge Dev", registry: r"Microsoft\Edge", commands: &["microsoft-edge-dev"] },
    Browser { name: "Edge Canary", linux: "", macos: "Microsoft Edge Canary", windows: "Local/Microsoft/Edge SxS", registry: r"Microsoft\Edge", commands: &[] },
    Browser { name: "Brave", linux: "BraveSoftware/Brave-Browser", macos: "BraveSoftware/Brave-Browser", windows: "Local/BraveSoftware", registry: CHROME_KEY, commands: &["brave-browser", "brave"] },
    Browser { name: "Brave Beta", linux: "BraveSoftware/Brave-Browser-Beta", macos: "BraveSoftware/Brave-Browser-Beta", windows: "", registry: "", commands: &["brave-browser-beta"] },
    Browser { name: "Brave Nightly", linux: "BraveSoftware/Brave-Browser-Nightly", macos: "BraveSoftware/Brave-Browser-Nightly", windows: "", registry: "", commands: &["brave-browser-nightly"] },
    Browser { name: "Vivaldi", linux: "vivaldi", macos: "Vivaldi", windows: "Local/Vivaldi", registry: CHROME_KEY, commands: &["vivaldi"] },
    Browser { name: "Vivaldi Snapshot", linux: "vivaldi-snapshot", macos: "Vivaldi Snapshot", windows: "", registry: "", commands: &["vivaldi-snapshot"] },
    Browser { name: "Opera", linux: "opera", macos: "com.operasoftware.Opera", windows: "Roaming/Opera Software", registry: "Opera Software", commands: &["opera"] },
    Browser { name: "Arc", linux: "", macos: "Arc/User Data", windows: "", registry: "", commands: &[] },
];

/// Where Firefox keeps its profiles, on any system.
const FIREFOX_FOLDERS: [&str; 4] = [
    ".mozilla/firefox",
    ".config/mozilla/firefox",
    "Library/Application Support/Firefox",
    "AppData/Roaming/Mozilla/Firefox",
];
const FIREFOX_COMMANDS: [&str; 3] = ["firefox", "firefox-esr", "firefox-developer-edition"];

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
    let is_present =
        FIREFOX_FOLDERS.iter().any(|folder| machine.in_home(folder).is_dir()) || has_any(machine, &FIREFOX_COMMANDS);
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
            let has_run = files::entries(&folder).iter().any(|entry| !entry.ends_with(HOSTS_FOLDER));
            targets.push(Target {
                browser: browser.name.to_owned(),
                location: chromium_location(machine, browser.registry, &folder),
                is_present: has_command || has_run,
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

fn chromium_location(machine: &Machine, registry: &str, user_folder: &Path) -> Location {
    match machine.os {
        Os::Windows => Location::RegistryKey(format!(r"Software\{registry}\NativeMessagingHosts\{}", host::NAME)),
        Os::Linux | Os::MacOs => Location::File(user_folder.join(format!("{HOSTS_FOLDER}/{}.json", host::NAME))),
    }
}

/// The user folder of any browser that is built on Chromium. An Electron app has a `Local State` too, but no profile.
fn profile_folders(machine: &Machine) -> Vec<PathBuf> {
    let mut level = match machine.os {
        Os::Linux => vec![machine.folder("XDG_CONFIG_HOME", ".config"), machine.in_home(".config")],
        Os::MacOs => vec![machine.in_home("Library/Application Support")],
        Os::Windows => vec![machine.folder("LOCALAPPDATA", "AppData/Local")],
    };
    level.dedup();
    let has_profile = |folder: &PathBuf| {
        folder.join("Local State").is_file()
            && ["Default", "Profile 1"].iter().any(|profile| folder.join(profile).join("Preferences").is_file())
    };
    let mut found = Vec::new();
    // A maker's folder, then a product's.
    for _ in 0..2 {
        level = level.iter().flat_map(|folder| files::entries(folder)).filter(|entry| entry.is_dir()).collect();
        found.extend(level.iter().flat_map(|folder| [folder.clone(), folder.join("User Data")]).filter(has_profile));
    }
    found.sort();
    found.dedup();
    found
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
