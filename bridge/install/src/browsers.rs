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
            Self::File(path) => path
                .ancestors()
                .skip(1)
                .take(2)
                .any(|folder| [".mozilla", "Mozilla"].iter().any(|name| folder.ends_with(name))),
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
    /// Its user folder on Linux, macOS and Windows (under `AppData`); empty where it does not exist.
    folders: [&'static str; 3],
    /// Its key under `Software`.
    registry: &'static str,
    /// Its commands on Linux. They show a browser that is installed and has never run.
    commands: &'static [&'static str],
}

const fn chrome(name: &'static str, folders: [&'static str; 3]) -> Browser {
    Browser { name, folders, registry: r"Google\Chrome", commands: &[] }
}

/// Always registered. Brave and Opera on macOS, and most browsers on Windows, read Chrome's location.
const CHROME: &[Browser] = &[
    chrome("Chrome", ["google-chrome", "Google/Chrome", "Local/Google/Chrome"]),
    chrome("Chrome Beta", ["google-chrome-beta", "Google/Chrome Beta", "Local/Google/Chrome Beta"]),
    chrome("Chrome Dev", ["google-chrome-unstable", "Google/Chrome Dev", "Local/Google/Chrome Dev"]),
    chrome("Chrome Canary", ["google-chrome-canary", "Google/Chrome Canary", "Local/Google/Chrome SxS"]),
    chrome(
        "Chrome for Testing",
        ["google-chrome-for-testing", "Google/Chrome for Testing", "Local/Google/Chrome for Testing"],
    ),
];

/// Registered when present.
#[rustfmt::skip]
const OTHERS: &[Browser] = &[
    Browser { name: "Chromium", folders: ["chromium", "Chromium", "Local/Chromium"], registry: "Chromium", commands: &["chromium", "chromium-browser"] },
    Browser { name: "Edge", folders: ["microsoft-edge", "Microsoft Edge", "Local/Microsoft/Edge"], registry: r"Microsoft\Edge", commands: &["microsoft-edge"] },
    Browser { name: "Edge Beta", folders: ["microsoft-edge-beta", "Microsoft Edge Beta", "Local/Microsoft/Edge Beta"], registry: r"Microsoft\Edge", commands: &["microsoft-edge-beta"] },
    Browser { name: "Edge Dev", folders: ["microsoft-edge-dev", "Microsoft Edge Dev", "Local/Microsoft/Edge Dev"], registry: r"Microsoft\Edge", commands: &["microsoft-edge-dev"] },
    Browser { name: "Edge Canary", folders: ["", "Microsoft Edge Canary", "Local/Microsoft/Edge SxS"], registry: r"Microsoft\Edge", commands: &[] },
    Browser { name: "Brave", folders: ["BraveSoftware/Brave-Browser", "BraveSoftware/Brave-Browser", "Local/BraveSoftware"], registry: r"Google\Chrome", commands: &["brave-browser", "brave"] },
    Browser { name: "Brave Beta", folders: ["BraveSoftware/Brave-Browser-Beta", "BraveSoftware/Brave-Browser-Beta", ""], registry: "", commands: &["brave-browser-beta"] },
    Browser { name: "Brave Nightly", folders: ["BraveSoftware/Brave-Browser-Nightly", "BraveSoftware/Brave-Browser-Nightly", ""], registry: "", commands: &["brave-browser-nightly"] },
    Browser { name: "Vivaldi", folders: ["vivaldi", "Vivaldi", "Local/Vivaldi"], registry: r"Google\Chrome", commands: &["vivaldi"] },
    Browser { name: "Vivaldi Snapshot", folders: ["vivaldi-snapshot", "Vivaldi Snapshot", ""], registry: "", commands: &["vivaldi-snapshot"] },
    Browser { name: "Opera", folders: ["opera", "com.operasoftware.Opera", "Roaming/Opera Software"], registry: "Opera Software", commands: &["opera"] },
    Browser { name: "Arc", folders: ["", "Arc/User Data", ""], registry: "", commands: &[] },
];

/// Where it keeps its profiles, on any system.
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
}

/// Where to register on this machine.
pub fn targets(machine: &Machine) -> Vec<Target> {
    let is_chrome = |target: &Target| CHROME.iter().any(|chrome| chrome.name == target.browser);
    let mut found = candidates(machine);
    found.retain(|(target, has_folder)| target.is_present || *has_folder || is_chrome(target));
    found.into_iter().map(|(target, _)| target).collect()
}

/// Every location that an install on this machine may have written.
pub fn all_targets(machine: &Machine) -> Vec<Target> {
    let mut targets: Vec<Target> = Vec::new();
    for (target, _) in candidates(machine) {
        if targets.iter().all(|listed| listed.location != target.location) {
            targets.push(target);
        }
    }
    targets
}

/// All of its editions read this one place, also where their profiles are under `~/.config`.
fn firefox(machine: &Machine) -> Target {
    let file = |folder| Location::File(machine.in_home(&format!("{folder}/{}.json", host::NAME)));
    let location = match machine.os {
        Os::Linux => file(".mozilla/native-messaging-hosts"),
        Os::MacOs => file("Library/Application Support/Mozilla/NativeMessagingHosts"),
        Os::Windows => Location::RegistryKey(format!(r"{MOZILLA_KEY}\NativeMessagingHosts\{}", host::NAME)),
    };
    let is_present =
        FIREFOX_FOLDERS.iter().any(|folder| machine.in_home(folder).is_dir()) || has_any(machine, &FIREFOX_COMMANDS);
    Target { browser: "Firefox".into(), location, is_present }
}

fn has_any(machine: &Machine, commands: &[&str]) -> bool {
    commands.iter().any(|command| machine.programs(command).next().is_some())
}

/// Each browser, and whether it has a folder. Several may share a location.
fn candidates(machine: &Machine) -> Vec<(Target, bool)> {
    let target = |name: &str, registry: &str, folder: &Path, is_installed: bool| {
        let location = match machine.os {
            Os::Windows => Location::RegistryKey(format!(r"Software\{registry}\NativeMessagingHosts\{}", host::NAME)),
            _ => Location::File(folder.join(format!("{HOSTS_FOLDER}/{}.json", host::NAME))),
        };
        let has_run = files::entries(folder).iter().any(|entry| !entry.ends_with(HOSTS_FOLDER));
        (Target { browser: name.to_owned(), location, is_present: has_run || is_installed }, folder.is_dir())
    };
    let (mut found, mut known) = (Vec::new(), Vec::new());
    for browser in CHROME.iter().chain(OTHERS) {
        for folder in user_folders(machine, browser) {
            let is_installed = has_any(machine, browser.commands) || has_any(machine, &[browser.folders[0]]);
            found.push(target(browser.name, browser.registry, &folder, is_installed));
            known.push(folder);
        }
    }
    for folder in
        profile_folders(machine).into_iter().filter(|folder| known.iter().all(|listed| !folder.starts_with(listed)))
    {
        let name = folder.iter().rfind(|part| *part != "User Data").unwrap_or_default().to_string_lossy();
        // On Windows, Chromium's code falls back on Chrome's key.
        found.push(target(&name, CHROME[0].registry, &folder, true));
    }
    found.push((firefox(machine), false));
    found
}

/// Of any browser that is built on Chromium. An Electron app has the first of these files, and no profile.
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
    let [linux, macos, windows] = browser.folders;
    match machine.os {
        Os::Linux if !linux.is_empty() => {
            let named = ["CHROME_CONFIG_HOME", "XDG_CONFIG_HOME"].map(|name| machine.path_variable(name));
            let roots = named.into_iter().flatten().chain([machine.in_home(".config")]);
            let mut folders = roots.map(|root| root.join(linux));
            // The browser reads one of these, and may be started with or without each variable.
            let chosen = machine.path_variable("CHROME_USER_DATA_DIR").into_iter().chain(folders.next());
            chosen.chain(folders.filter(|folder| folder.is_dir())).collect()
        }
        Os::MacOs if !macos.is_empty() => vec![machine.in_home("Library/Application Support").join(macos)],
        Os::Windows if !windows.is_empty() => vec![machine.in_home(&format!("AppData/{windows}"))],
        _ => Vec::new(),
    }
}
