//! Cursor Agent in the `web-readonly` profile. It is not confined, and does its own reading.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use dexly_agents::{Pinned, cursor::Cursor, program::Program};
use dexly_base::machine::{Machine, files};
use globset::GlobSet;
use serde_json::{Value, json};

use crate::{
    profile::{SessionEraser, WebFolder, WebLaunch, WebRules},
    workspace::{DenialSource, Denials, DeniedGlobs, Repository, RuleFiles},
};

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

/// The default mode writes without asking.
pub fn launch(machine: &Machine, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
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
    let launch = Cursor.server(machine, program).env("CURSOR_CONFIG_DIR", config.with_file_name(""));
    Ok(WebLaunch { launch, rules, rights: None })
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

#[cfg(test)]
mod tests {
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
}
