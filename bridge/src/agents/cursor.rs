//! Cursor Agent: the user's own `cursor-agent`. A program named `agent` could be anything, and is never tried.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
    time::Duration,
};

use anyhow::{Context, Result};
use dexly_schema::{AgentFacts, bridge::AuthenticationStatus, compatibility::cursor as pin};
use globset::GlobSet;
use serde_json::{Value, json};

use super::{
    pinned::{Pinned, SignIn},
    probe,
    program::Program,
    web_profile::{SessionEraser, WebFolder, WebLaunch, WebRules},
};
use crate::{
    machine::{Machine, Probing, files, os::Os},
    privacy,
    process::lock,
    workspace::{DenialSource, Denials, DeniedGlobs, Repository, RuleFiles},
};

const STATUS_LIMIT: Duration = Duration::from_secs(5);
const CREDENTIAL_VARIABLES: [&str; 2] = ["CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"];
const CONFIG_FILE: &str = "cli-config.json";
/// What `web-readonly` keeps of that file: the model, the account and the way to the network.
const CARRIED_SETTINGS: [&str; 8] = [
    "model",
    "selectedModel",
    "modelParameters",
    "hasChangedDefaultModel",
    "maxMode",
    "authInfo",
    "privacyCache",
    "network",
];

/// All that is kept of `cursor-agent status`, which also prints who the user is.
static LAST_STATUS: Mutex<AuthenticationStatus> = Mutex::new(AuthenticationStatus::Unknown);

pub struct Cursor;

impl Pinned for Cursor {
    fn facts(&self) -> &'static AgentFacts {
        &pin::FACTS
    }

    fn candidates(&self, machine: &Machine) -> Vec<PathBuf> {
        let (file, default) = match machine.os {
            Os::Windows => (
                format!("{}.cmd", pin::EXECUTABLE),
                machine.folder("LOCALAPPDATA", "AppData/Local").join(pin::EXECUTABLE),
            ),
            _ => (pin::EXECUTABLE.to_owned(), machine.in_home(".local/bin")),
        };
        machine
            .search_path()
            .into_iter()
            .chain([default])
            .map(|folder| folder.join(&file))
            .filter(|path| files::is_executable(path))
            .collect()
    }

    /// On Windows the command is a shim that runs the newest version's own Node.
    fn program(&self, _machine: &Machine, executable: &Path) -> Result<Program> {
        Program::direct(executable).or_else(|_| {
            let versions = files::entries(&executable.with_file_name("versions")).into_iter();
            let complete =
                versions.filter(|folder| folder.join("node.exe").is_file() && folder.join("index.js").is_file());
            let dated = complete.filter_map(|folder| Some((release_date(folder.file_name()?.to_str()?)?, folder)));
            let (_, newest) = dated
                .max()
                .with_context(|| format!("{} has no version to start. {}", executable.display(), self.remedy()))?;
            Ok(Program {
                path: newest.join("index.js"),
                interpreter: Some(newest.join("node.exe")),
                variables: Vec::new(),
            })
        })
    }

    fn supports(&self, version: &str) -> bool {
        release_date(version) >= release_date(pin::VERSION)
    }

    /// The default mode writes without asking.
    fn web_server(&self, machine: &Machine, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
        let rules = WebRules {
            modes: &["ask"],
            required_mode: Some("ask"),
            code_files: &[
                ".cursor/mcp.json",
                ".cursor/hooks.json",
                ".cursor/cli.json",
                ".claude/settings.json",
                ".claude/settings.local.json",
            ],
            extensions: &["cursor/ask_question", "cursor/update_todos", "cursor/list_available_models"],
            eraser: Some(Arc::new(SessionFolders(folder.root.join("config")))),
            denials: Some(Arc::new(ReadDenials(machine.clone()))),
            ..WebRules::default()
        };
        let config = folder.write((&format!("config/{CONFIG_FILE}"), &read_only_config(machine)?.to_string()))?;
        let launch = self.server(machine, program).env("CURSOR_CONFIG_DIR", config.with_file_name(""));
        Ok(WebLaunch { launch, rules, rights: None })
    }

    fn install_command(&self) -> Option<String> {
        None
    }

    fn remedy(&self) -> String {
        format!("Install {} or later from {}, or run `{} update`.", pin::VERSION, pin::INSTALL_PAGE, pin::EXECUTABLE)
    }

    fn login_arguments(&self) -> Option<&'static [&'static str]> {
        Some(&["login"])
    }

    fn sign_in(&self, machine: &Machine, program: &Program) -> SignIn {
        // `status` ignores these, though ACP accepts them.
        if CREDENTIAL_VARIABLES.iter().any(|name| machine.variable(name).is_some()) {
            return SignIn { status: AuthenticationStatus::Authenticated, advice: None };
        }
        let is_asked = machine.probing != Probing::Never;
        if is_asked {
            // Its exit code is 0 when signed out too.
            let output = probe::run(machine, program, "status", STATUS_LIMIT);
            *lock(&LAST_STATUS) =
                output.map_or(AuthenticationStatus::Unknown, |output| read_status(&(output.stdout + &output.stderr)));
        } else {
            machine.has_spared_a_probe.store(true, Relaxed);
        }
        let status = *lock(&LAST_STATUS);
        let advice = match (status, is_asked) {
            (AuthenticationStatus::Required, _) => Some("Cursor Agent is not signed in."),
            (AuthenticationStatus::Unknown, true) => Some("Cursor Agent could not confirm its sign-in."),
            _ => None,
        };
        SignIn { status, advice: advice.map(|state| format!("{state} Run `{}`.", pin::AUTH_COMMAND)) }
    }
}

/// Cursor's private config folder, in which each session has a folder.
#[derive(Debug)]
struct SessionFolders(PathBuf);

impl SessionEraser for SessionFolders {
    fn erase(&self, session: &str) -> Result<()> {
        files::remove(&self.0.join("acp-sessions").join(session))?;
        // Earlier versions keep them by workspace.
        files::entries(&self.0.join("chats")).iter().try_for_each(|workspace| files::remove(&workspace.join(session)))
    }
}

/// The `Read(…)` denials in the user's config, for the files that a prompt links to. Cursor does its other reading itself.
#[derive(Debug)]
struct ReadDenials(Machine);

struct DeniedReads(GlobSet);

impl DenialSource for ReadDenials {
    fn load(&self, workspace: &Path) -> Result<Box<dyn Denials>> {
        let machine = &self.0;
        let files = RuleFiles::of_workspace(machine.os, workspace);
        // What is denied from the top of a project stays denied when a folder in it is the workspace.
        let top = Repository::around(workspace, files)?.map(|repository| repository.top);
        let denied: Option<Vec<String>> = serde_json::from_value(users_config(machine)?["permissions"]["deny"].clone())
            .ok()
            .with_context(|| format!("`permissions.deny` in Cursor's {CONFIG_FILE} is no list of rules"))?;
        let mut globs = DeniedGlobs::new(machine.os);
        for rule in denied.unwrap_or_default() {
            let Some(pattern) = rule.trim().strip_prefix("Read(") else { continue };
            let pattern = pattern.strip_suffix(')').unwrap_or(pattern).trim();
            let in_home = pattern.strip_prefix("~/");
            let starts = if in_home.is_some() {
                vec![&*machine.user_home]
            } else {
                top.as_deref().into_iter().chain([workspace]).collect()
            };
            let pattern = in_home.unwrap_or(pattern);
            // Cursor does not document whether a bare name holds at any depth.
            let pattern = if pattern.contains(['/', '\\']) || in_home.is_some() {
                pattern.to_owned()
            } else {
                format!("**/{pattern}")
            };
            for start in starts {
                globs.add(start, &pattern, files).with_context(|| format!("Cursor's {CONFIG_FILE}"))?;
            }
        }
        Ok(Box::new(DeniedReads(globs.build()?)))
    }
}

impl Denials for DeniedReads {
    fn name(&self) -> &str {
        "Cursor's `permissions.deny`"
    }

    fn denies_path(&self, path: &Path) -> bool {
        self.0.is_match(path)
    }
}

fn users_config(machine: &Machine) -> Result<Value> {
    let in_xdg = machine.path_variable("XDG_CONFIG_HOME").map(|folder| folder.join("cursor"));
    let folders =
        machine.path_variable("CURSOR_CONFIG_DIR").into_iter().chain(in_xdg).chain([machine.in_home(".cursor")]);
    let found = folders.map(|folder| folder.join(CONFIG_FILE)).find(|file| file.symlink_metadata().is_ok());
    found.map_or(Ok(Value::Null), |file| files::read_json(&file))
}

/// The user's `approvalMode` and allowances would let Cursor act without the requests that the guard rejects.
fn read_only_config(machine: &Machine) -> Result<Value> {
    let own = users_config(machine)?;
    let mut deny = own["permissions"]["deny"].as_array().cloned().unwrap_or_default();
    deny.extend(["Shell(*)", "Write(**)", "Mcp(*:*)", "WebFetch(*)"].map(Value::from));
    let mut config = json!({
        "version": 1, "approvalMode": "allowlist", "autoAcceptWebSearch": false,
        "permissions": { "allow": [], "deny": deny },
    });
    for (key, value) in CARRIED_SETTINGS.iter().filter_map(|key| Some((key, own.get(key)?))) {
        config[key] = value.clone();
    }
    Ok(config)
}

/// `2026.05.24-abc1234` is not semver: its month has a leading zero.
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
    use std::fs;

    use super::*;
    use crate::workspace::fake::Scratch;

    #[test]
    fn each_form_of_a_read_denial_holds() {
        let files = ["open/a", "shut/b.db"];
        for (rule, expected) in [
            ("Write(shut/**)", &files[..]),
            ("Read(shut/**)", &["open/a"]),
            ("Read(./shut/)", &["open/a"]),
            ("Read(*.db)", &["open/a"]),
            ("Read(b.db)", &["open/a"]),
            ("Read(ROOT/w/shut/b.db)", &["open/a"]),
            ("Read(~/../w/shut)", &["open/a"]),
            ("Read(**)", &[]),
        ] {
            let config = json!({ "permissions": { "deny": [rule] } }).to_string();
            let mut scratch = Scratch::new(&[("home/.cursor/cli-config.json", &config)]);
            scratch.denials = |machine| Some(Arc::new(ReadDenials(machine.clone())));
            scratch.fill(&files);
            assert_eq!(scratch.readable(&files), expected, "{rule}");
        }
    }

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
        for (version, files) in [("2026.9.30-b", 2), ("2026.10.01-09-00-00-a", 2), ("2026.11.01-partial", 1)] {
            let folder = home.path().join("versions").join(version);
            fs::create_dir_all(&folder).unwrap();
            ["node.exe", "index.js"][..files].iter().for_each(|file| fs::write(folder.join(file), "").unwrap());
        }
        let machine = Machine::new(Os::Windows, home.path().into(), [("PATH", "")]);
        let program = Cursor.program(&machine, &home.path().join("cursor-agent.cmd")).unwrap();
        let newest = home.path().join("versions/2026.10.01-09-00-00-a");
        assert_eq!((program.interpreter, program.path), (Some(newest.join("node.exe")), newest.join("index.js")));
    }
}
