//! Browsers that cannot start a correctly registered host, or that need a further step.

use dexly_base::machine::{Machine, os::Os};

use super::report::{Check, Subject};
use crate::{browsers, panel};

/// The user folder of each sandboxed browser, and what to say of it.
const SANDBOXED: [(&str, &str); 12] = [
    (".var/app/org.mozilla.firefox", "Firefox is a Flatpak"),
    ("snap/chromium", "Chromium is a Snap"),
    ("snap/brave", "Brave is a Snap"),
    ("snap/opera", "Opera is a Snap"),
    ("snap/vivaldi", "Vivaldi is a Snap"),
    (".var/app/com.google.Chrome", "Chrome is a Flatpak"),
    (".var/app/com.google.ChromeDev", "Chrome Dev is a Flatpak"),
    (".var/app/org.chromium.Chromium", "Chromium is a Flatpak"),
    (".var/app/com.brave.Browser", "Brave is a Flatpak"),
    (".var/app/com.microsoft.Edge", "Edge is a Flatpak"),
    (".var/app/com.opera.Opera", "Opera is a Flatpak"),
    (".var/app/com.vivaldi.Vivaldi", "Vivaldi is a Flatpak"),
];

pub fn check(machine: &Machine, checks: &mut Vec<Check>) {
    if browsers::targets(machine).iter().all(|target| !target.is_present) {
        checks.push(Subject::Browser.note(
            "No browser that can start the host was found",
            "Install one, start it once, and run `dexly install`.",
        ));
    }
    if machine.os != Os::Linux {
        return;
    }
    if machine.in_home(browsers::SNAP_FIREFOX_FOLDER).is_dir() {
        checks.push(Subject::Browser.note(
            "Firefox is a Snap, which can load the side panel only as one file",
            format!(
                "Load {}, and agree when the desktop asks whether Firefox may start the host.",
                panel::firefox_zip(&machine.layout).display()
            ),
        ));
    }
    for (folder, what) in SANDBOXED {
        if machine.in_home(folder).is_dir() {
            let fix = "Use the browser's own .deb or .rpm package for Dexly.";
            checks.push(Subject::Browser.note(format!("{what}, whose sandbox hides the host and the agents"), fix));
        }
    }
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].iter().find_map(|name| machine.variable(name)).unwrap_or_default();
    let is_utf8 = locale.to_string_lossy().to_lowercase().contains("utf");
    if !machine.layout.root.as_os_str().is_ascii() && !is_utf8 {
        checks.push(Subject::Browser.note(
            "The host's path is not ASCII and no UTF-8 locale is set; a browser started like this refuses the path",
            "Start the browser with LANG=C.UTF-8, or install with DEXLY_COMPANION_HOME set to an ASCII path.",
        ));
    }
}
