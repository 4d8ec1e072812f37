//! Where each browser looks for native hosts, on each system.

use std::{fmt, path::PathBuf};

use dexly_schema::host;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::machine::{Machine, layout::Layout, os::Os};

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

const fn chrome(name: &'static str, linux: &'static str, macos: &'static str) -> Browser {
    Browser { name, folders: [linux, macos, "Local/Google/Chrome"], registry: r"Google\Chrome", commands: &[] }
}

/// Always registered. Brave and Opera on macOS, and most browsers on Windows, read Chrome's location.
const CHROME: &[Browser] = &[
    chrome("Chrome", "google-chrome", "Google/Chrome"),
    chrome("Chrome Beta", "google-chrome-beta", "Google/Chrome Beta"),
    chrome("Chrome Dev", "google-chrome-unstable", "Google/Chrome Dev"),
    chrome("Chrome Canary", "google-chrome-canary", "Google/Chrome Canary"),
    chrome("Chrome for Testing", "google-chrome-for-testing", "Google/Chrome for Testing"),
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
    pub browser: &'static str,
    pub location: Location,
}

/// Where to register on this machine.
pub fn targets(machine: &Machine) -> Vec<Target> {
    let is_present = |browser: &Browser, folder: &PathBuf| {
        folder.is_dir() || browser.commands.iter().any(|command| machine.programs(command).next().is_some())
    };
    let has_firefox = FIREFOX_FOLDERS.iter().any(|folder| machine.in_home(folder).is_dir())
        || FIREFOX_COMMANDS.iter().any(|command| machine.programs(command).next().is_some());
    select(machine, is_present).into_iter().chain(has_firefox.then(|| firefox(machine))).collect()
}

/// Every location that an install on this machine may have written.
pub fn all_targets(machine: &Machine) -> Vec<Target> {
    select(machine, |_, _| true).into_iter().chain([firefox(machine)]).collect()
}

/// All of its editions read this one place, also where their profiles are under `~/.config`.
fn firefox(machine: &Machine) -> Target {
    let file = |folder| Location::File(machine.in_home(&format!("{folder}/{}.json", host::NAME)));
    let location = match machine.os {
        Os::Linux => file(".mozilla/native-messaging-hosts"),
        Os::MacOs => file("Library/Application Support/Mozilla/NativeMessagingHosts"),
        Os::Windows => Location::RegistryKey(format!(r"{MOZILLA_KEY}\NativeMessagingHosts\{}", host::NAME)),
    };
    Target { browser: "Firefox", location }
}

fn select(machine: &Machine, is_present: impl Fn(&Browser, &PathBuf) -> bool) -> Vec<Target> {
    let mut targets: Vec<Target> = Vec::new();
    let chosen = CHROME.iter().map(|browser| (browser, true)).chain(OTHERS.iter().map(|browser| (browser, false)));
    let folders = chosen.flat_map(|(browser, always)| {
        user_folders(machine, browser).into_iter().map(move |folder| (browser, always, folder))
    });
    for (browser, _, folder) in folders.filter(|(browser, always, folder)| *always || is_present(browser, folder)) {
        let location = match machine.os {
            Os::Windows => {
                Location::RegistryKey(format!(r"Software\{}\NativeMessagingHosts\{}", browser.registry, host::NAME))
            }
            _ => Location::File(folder.join(format!("NativeMessagingHosts/{}.json", host::NAME))),
        };
        if targets.iter().all(|target| target.location != location) {
            targets.push(Target { browser: browser.name, location });
        }
    }
    targets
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
