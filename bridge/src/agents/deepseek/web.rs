//! DeepSeek Harness in the `web-readonly` profile. Its read-only mode still runs bash with network access.
//!
//! Row ids differ between versions and users add their own, so the rows to disable are read from the harness itself.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use dexly_schema::compatibility::deepseek as pin;
use serde_json::{Value, json};

use super::start;
use crate::{
    agents::{
        program::Program,
        rights,
        web_profile::{WebFolder, WebLaunch, WebRules},
    },
    machine::{Machine, files},
    process::{self, Confinement, Launch, Rights},
};

/// In the harness's home.
const PROFILE: &str = "profiles/acp";
const REWRITTEN: &str = "profiles/acp/cordis.yml";
const SETTINGS: [&str; 4] = ["cordis.patch.yml", "settings.yaml", ".credentials.yaml", ".env"];
const DUMP_LIMIT: Duration = Duration::from_secs(30);
/// The harness's own packages that a read-only session needs. Any other is disabled, also one that a later version adds.
/// Not `agent-instructions`, which sends the model any file that AGENTS.md links to, nor `permission-presets`, which
/// lets a saved default override the mode.
#[rustfmt::skip]
const KEPT: &[&str] = &[
    // The loop and its sessions.
    "acp", "acp-app", "agent", "agent-default-model", "agent-loop", "attachment-local", "session",
    "session-checkpoint-policy", "session-persistence-jsonl", "session-projection", "session-query-sqlite",
    "session-title", "system-prompt", "typert-loader", "typert-registry",
    // The model, and the settings and key that reach it.
    "compaction-basic", "compaction-tool-result-pruner", "credentials-local", "deepseek-llm-api-extensions", "llm",
    "llm-deepseek", "llm-pi-ai", "llm-retry", "settings-file", "token-meter",
    // Tools, and their policies. Our plugin brings the ones that read.
    "fs-observation-policy", "fs-sandbox", "sandbox-local", "sandbox-policy", "subprocess-local",
    "tool-call-timeout-policy", "tool-todo", "tools", "user-approval",
];

pub fn launch(machine: &Machine, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
    let program = &past_any_wrapper(machine, program)?;
    let mut launch = Launch { cwd: folder.workspace(), ..start::server(machine, program, "read-only") };
    let rows = process::run(&launch.clone().args(["--dump-config"]), DUMP_LIMIT)?.success("`dsh --dump-config`")?;
    let home = machine.folder("DSH_HOME", ".dsh");
    if Confinement::of_this_system() != Confinement::None {
        mirror(&home, &folder.root.join("home"))?;
        launch = launch.env("DSH_HOME", folder.root.join("home"));
    }
    folder.write_forwarder()?;
    let plugin = folder.write(("deepseek/read-only.mjs", include_str!("read-only.mjs")))?;
    let plugin = url::Url::from_file_path(plugin).ok().context("our folder has no file URL")?;

    let mut patch = disable_unsafe(&rows)?;
    patch.extend([
        json!({ "id": "sandbox-policy", "config": { "mode": "read-only", "workspaceRoot": folder.workspace().to_string_lossy() } }),
        json!({ "id": "session-persistence-jsonl", "config": { "root": folder.root.join("sessions").to_string_lossy() } }),
        json!({ "insert": [{ "id": "dexly-read-only", "name": plugin.as_str() }] }),
    ]);
    // JSON is YAML, and keeps each path a plain string.
    let patch = folder.write(("read-only.patch.yml", &Value::from(patch).to_string()))?;
    Ok(WebLaunch {
        launch: launch.args(["--patch".as_ref(), patch.as_os_str()]),
        rules: WebRules { session_folder: Some(folder.empty()), has_unbound_sessions: true, ..WebRules::default() },
        rights: Some(own_rights(&home, program, folder)?),
    })
}

fn past_any_wrapper(machine: &Machine, program: &Program) -> Result<Program> {
    let Some(node) = &program.interpreter else {
        ensure!(
            !rights::is_wrapper(&program.path, pin::EXECUTABLE),
            "{} only starts the harness, and cannot be confined. Name the harness's own lib/bin.js",
            program.path.display()
        );
        return Ok(program.clone());
    };
    let real = rights::is_wrapper(node, "node").then(|| rights::runtime_behind(machine.launch(node))).flatten();
    Ok(Program { interpreter: real.or_else(|| Some(node.clone())), ..program.clone() })
}

/// Its packages, profile, settings and key; not its Code sessions.
fn own_rights(home: &Path, program: &Program, folder: &WebFolder) -> Result<Rights> {
    let mut read: Vec<_> = SETTINGS.iter().chain(&["profiles"]).map(|name| home.join(name)).collect();
    read.extend(files::entries(&home.join(PROFILE)));
    let packages = program.path.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    read.push(packages.unwrap_or(&program.path).to_owned());
    // A plugin that was added from a folder is a link to it.
    let plugins = files::entries(&home.join(PROFILE).join("node_modules"));
    let scoped = plugins.iter().flat_map(|scope| files::entries(scope));
    read.extend(plugins.iter().cloned().chain(scoped).filter(|path| path.is_symlink()));
    let sessions = folder.root.join("sessions");
    files::create_private_folder(&sessions)?;
    Ok(Rights { read, write: vec![sessions, folder.root.join("home").join(REWRITTEN)], execute: Vec::new() })
}

/// At each start the harness rewrites its profile's `cordis.yml`, which says what a Code session runs too. So a confined
/// one gets a home of its own, with links to all else.
fn mirror(home: &Path, own: &Path) -> Result<()> {
    files::create_private_folder(&own.join(PROFILE))?;
    files::private_file().write(true).open(own.join(REWRITTEN))?;
    let in_profile = files::entries(&home.join(PROFILE)).into_iter().filter(|file| !file.ends_with(REWRITTEN));
    let others = SETTINGS.iter().chain(&["profiles/node_modules"]).map(|name| home.join(name));
    in_profile.chain(others).try_for_each(|file| files::share(&file, &own.join(file.strip_prefix(home)?)))
}

/// Reads the harness's own normalised dump, in which each row starts a line with `- `.
fn disable_unsafe(dump: &str) -> Result<Vec<Value>> {
    let text = format!("\n{dump}");
    let rows: Vec<_> = text.split("\n- ").skip(1).map(|row| format!("  {row}")).collect();
    ensure!(!rows.is_empty(), "`dsh --dump-config` listed no rows, so the tools to remove are unknown");
    let mut patch = Vec::new();
    for row in &rows {
        let field = |key: &str| {
            row.lines().find_map(|line| line.strip_prefix(key)).map(|value| value.trim().trim_matches(['\'', '"']))
        };
        let name = field("  name:").unwrap_or_default();
        if !is_safe(name) {
            let id = field("  id:").filter(|id| !id.starts_with(['>', '|', '!']) && !id.contains(['\\', '\'']));
            let id = id.with_context(|| {
                format!(
                    "the row for {name} in the acp profile has no plain `id`, so it cannot be disabled. Give it one"
                )
            })?;
            patch.push(json!({ "id": id, "disabled": true }));
        }
    }
    Ok(patch)
}

/// Other people's plugins, and groups that may hold any, are not safe.
fn is_safe(package: &str) -> bool {
    match package.strip_prefix("@deepseek-ai/dsh-") {
        Some(name) => KEPT.contains(&name),
        None => package == "@deepseek-ai/cordis-plugin-timer",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_disabled_by_what_they_load_whatever_their_id() {
        let dump = "# == base\n- id: llm\n  name: '@deepseek-ai/dsh-llm'\n  config:\n    name: x\n\
                    - id: files\n  name: '@deepseek-ai/dsh-tool-fs'\n- name: '@deepseek-ai/dsh-mcp-client'\n  id: mine\n\
                    - id: fetch\n  name: '@deepseek-ai/dsh-web-fetch-http'\n- id: extra\n  name: ./plugin.js\n\
                    - id: later\n  name: '@deepseek-ai/dsh-plugin-manager'\n";
        let disabled: Vec<_> = disable_unsafe(dump).unwrap().iter().map(|row| row["id"].clone()).collect();
        assert_eq!(disabled, ["files", "mine", "fetch", "extra", "later"]);
        assert!(disable_unsafe("- name: ./plugin.js\n").is_err() && disable_unsafe("").is_err());
    }
}
