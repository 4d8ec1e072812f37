//! Whether the user has a browser running.

use super::commands::program_name;

/// In lower case. macOS adds a channel after a space, as in `Google Chrome Beta`.
#[rustfmt::skip]
const BROWSERS: &[&str] = &[
    "arc", "brave", "brave-browser", "chrome", "chromium", "chromium-browser", "firefox", "firefox-bin", "firefox-esr",
    "google chrome", "google-chrome", "librewolf", "microsoft edge", "msedge", "opera", "vivaldi", "vivaldi-bin", "zen",
];

pub fn is_browser_running() -> bool {
    users_programs().iter().any(|program| is_browser(program))
}

/// On Linux, Chromium joins its options to its first argument.
fn is_browser(first_argument: &str) -> bool {
    let path = first_argument.split(" -").next().unwrap_or_default();
    let name = program_name(path).to_lowercase();
    BROWSERS
        .iter()
        .filter_map(|browser| name.strip_prefix(browser))
        .any(|rest| rest.is_empty() || rest.starts_with(' '))
}

/// The first argument of each of the user's processes.
#[cfg(unix)]
fn users_programs() -> Vec<String> {
    // SAFETY: `kill` takes no pointers. With 0 it sends nothing, and only says whether the process is ours.
    let is_ours = |pid: &libc::pid_t| unsafe { libc::kill(*pid, 0) } == 0;
    let pids = super::system::processes().into_iter().map(|process| process.pid).filter(is_ours);
    pids.filter_map(|pid| super::system::arguments(pid).into_iter().next()).collect()
}

#[cfg(windows)]
use super::windows_members::users_programs;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browser_is_known_on_each_system() {
        for program in [
            "/usr/lib/chromium/chromium --type=zygote --user-data-dir=/a/b",
            "/usr/lib/firefox-esr/firefox-esr",
            "/Applications/Google Chrome Beta.app/Contents/MacOS/Google Chrome Beta",
            r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
        ] {
            assert!(is_browser(program), "{program}");
        }
    }

    #[test]
    fn a_program_with_a_similar_name_is_no_browser() {
        for program in
            ["chromedriver", "chrome-devtools-mcp", "/opt/chrome/chrome_crashpad_handler", "msedgewebview2.exe"]
        {
            assert!(!is_browser(program), "{program}");
        }
    }
}
