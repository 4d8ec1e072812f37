//! Cursor Agent: the user's own `cursor-agent`. A program named `agent` could be anything, and is never tried.

use std::{
    path::{Path, PathBuf},
    sync::Mutex,
    time::Duration,
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{Machine, Probing, files, os::Os},
    privacy,
    process::lock,
};
use dexly_schema::{AgentFacts, bridge::AuthenticationStatus, compatibility::cursor as pin};

use super::{
    pinned::{Pinned, SignIn},
    probe,
    program::Program,
};

const STATUS_LIMIT: Duration = Duration::from_secs(5);
const CREDENTIAL_VARIABLES: [&str; 2] = ["CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"];

/// All that is kept of `cursor-agent status`, which also prints who the user is.
static LAST_STATUS: Mutex<AuthenticationStatus> = Mutex::new(AuthenticationStatus::Unknown);

pub struct Cursor;

impl Pinned for Cursor {
    fn facts(&self) -> &'static AgentFacts {
        &pin::FACTS
    }

    fn candidates(&self, machine: &Machine) -> Vec<PathBuf> {
        let mut folders = machine.search_path();
        let file = if machine.os == Os::Windows {
            folders.push(machine.folder("LOCALAPPDATA", "AppData/Local").join(pin::EXECUTABLE));
            format!("{}.cmd", pin::EXECUTABLE)
        } else {
            folders.push(machine.in_home(".local/bin"));
            pin::EXECUTABLE.to_owned()
        };
        folders.into_iter().map(|folder| folder.join(&file)).filter(|path| files::is_executable(path)).collect()
    }

    /// On Windows the command is a shim that runs the newest version's own Node.
    fn program(&self, _machine: &Machine, executable: &Path) -> Result<Program> {
        if let Ok(program) = Program::direct(executable) {
            return Ok(program);
        }
        let newest = newest_complete_version(&executable.with_file_name("versions"))
            .with_context(|| format!("{} has no version to start. {}", executable.display(), self.remedy()))?;
        Ok(Program { path: newest.join("index.js"), interpreter: Some(newest.join("node.exe")), ..Program::default() })
    }

    fn supports(&self, version: &str) -> bool {
        release_date(version) >= release_date(pin::VERSION)
    }

    fn install_command(&self) -> Option<String> {
        None
    }

    fn remedy(&self) -> String {
        format!(
            "Install {} or later from {}. `{} update` updates an older one.",
            pin::VERSION,
            pin::INSTALL_PAGE,
            pin::EXECUTABLE
        )
    }

    fn login_arguments(&self) -> Option<&'static [&'static str]> {
        Some(&["login"])
    }

    fn sign_in(&self, machine: &Machine, program: &Program) -> SignIn {
        // `status` ignores these, though ACP accepts them.
        if CREDENTIAL_VARIABLES.iter().any(|name| machine.variable(name).is_some()) {
            return SignIn::authenticated();
        }
        let may_ask = machine.probing != Probing::Never;
        if may_ask {
            // Its exit code is 0 when signed out too.
            let status = match probe::run(machine, program, "status", STATUS_LIMIT) {
                Ok(output) => read_status(&(output.stdout + &output.stderr)),
                Err(_) => AuthenticationStatus::Unknown,
            };
            *lock(&LAST_STATUS) = status;
        }
        let status = *lock(&LAST_STATUS);
        let problem = match status {
            AuthenticationStatus::Required => Some("Cursor Agent is not signed in."),
            AuthenticationStatus::Unknown if may_ask => Some("Cursor Agent could not confirm its sign-in."),
            _ => None,
        };
        let advice = problem.map(|problem| format!("{problem} Run `{}`.", pin::AUTH_COMMAND));
        SignIn { status, advice, is_from_memory: !may_ask }
    }
}

fn newest_complete_version(versions: &Path) -> Option<PathBuf> {
    let date_of = |folder: &PathBuf| release_date(folder.file_name()?.to_str()?);
    let is_complete = |folder: &PathBuf| folder.join("node.exe").is_file() && folder.join("index.js").is_file();
    let dated = files::entries(versions).into_iter().filter(|folder| date_of(folder).is_some());
    dated.filter(is_complete).max_by_key(date_of)
}

/// The year, month and day. `2026.05.24-abc1234` is not semver: its month has a leading zero.
fn release_date(version: &str) -> Option<[u32; 3]> {
    let numbers: Option<Vec<_>> = version.split('-').next()?.split('.').map(|number| number.parse().ok()).collect();
    numbers?.try_into().ok()
}

fn read_status(output: &str) -> AuthenticationStatus {
    let output = privacy::without_escapes(output).to_lowercase();
    if output.contains("not logged in") {
        AuthenticationStatus::Required
    } else if output.contains("logged in") && !output.contains("unable to fetch") {
        AuthenticationStatus::Authenticated
    } else {
        // "Logged in (unable to fetch user details)" is also what an expired token gives.
        AuthenticationStatus::Unknown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dated_releases_from_the_minimum_on_are_supported() {
        for (version, expected) in [
            ("2026.05.24-abc", true),
            ("2026.10.1-10-11-12-abc", true),
            ("2026.05.23-fff", false),
            ("2025.12.31", false),
            ("1.2.3", false),
        ] {
            assert_eq!(Cursor.supports(version), expected, "{version}");
        }
    }

    #[test]
    fn a_windows_shim_is_replaced_by_what_it_starts() {
        let home = tempfile::tempdir().unwrap();
        for file in [
            "2026.9.30-b/node.exe",
            "2026.9.30-b/index.js",
            "2026.10.01-09-00-00-a/node.exe",
            "2026.10.01-09-00-00-a/index.js",
            "2026.11.01-partial/node.exe",
        ] {
            files::write(&home.path().join("versions").join(file), b"").unwrap();
        }
        let machine = Machine::new(Os::Windows, home.path().into(), [("PATH", "")]);
        let program = Cursor.program(&machine, &home.path().join("cursor-agent.cmd")).unwrap();
        let newest = home.path().join("versions/2026.10.01-09-00-00-a");
        assert_eq!(program.interpreter, Some(newest.join("node.exe")));
        assert_eq!(program.path, newest.join("index.js"));
    }
}
