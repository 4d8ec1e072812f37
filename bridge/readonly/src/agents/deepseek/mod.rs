//! DeepSeek Harness in the `web-readonly` profile. Its read-only mode still runs bash with network access.
//!
//! Row ids differ between versions and users add their own, so the rows to disable are read from the harness itself.

mod erase;
mod rows;

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use dexly_agents::{
    deepseek::{
        keys::{self, KeyFile},
        start,
    },
    probe,
    program::Program,
};
use dexly_base::{
    machine::{Machine, files},
    process::{self, Launch},
};
use dexly_schema::compatibility::deepseek as pin;
use semver::Version;
use serde_json::{Value, json};

use self::{erase::LogEraser, rows::Row};
use crate::{
    kernel::{Confinement, Rights, program},
    profile::{WebFolder, WebLaunch, WebRules},
};

/// In the harness's home.
const PROFILE: &str = "profiles/acp";
const REWRITTEN: &str = "profiles/acp/cordis.yml";
const SETTINGS: [&str; 4] = ["cordis.patch.yml", "settings.yaml", keys::FILE, ".env"];
/// Where it keeps images, and its list of those that it has uploaded.
const IMAGE_FOLDERS: [&str; 2] = ["attachments", "llm-deepseek"];
const KEY_STORE: &str = "@deepseek-ai/dsh-credentials-local";
const IMAGE_STORE: &str = "@deepseek-ai/dsh-attachment-local";
/// A variable whose name starts so would configure the harness, Node or the loader.
const RESERVED_PREFIXES: [&str; 4] = ["DSH_", "NODE_", "LD_", "DYLD_"];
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
    let dump = process::run(&launch.clone().args(["--dump-config"]), DUMP_LIMIT)?.success("`dsh --dump-config`")?;
    let rows = rows::parse(&dump)?;
    let home = machine.folder("DSH_HOME", ".dsh");
    let own_home = folder.root.join("home");
    if Confinement::of_this_system() != Confinement::None {
        mirror(&home, &own_home)?;
        launch = launch.env("DSH_HOME", &own_home);
    }
    folder.write_forwarder()?;
    let tools_plugin = write_plugin(folder, "read-only.mjs", include_str!("read-only.mjs"))?;
    let images_plugin = write_plugin(folder, "images.mjs", include_str!("images.mjs"))?;

    let mut patch = disable_unsafe(&rows)?;
    if let Some(store) = rows.iter().find(|row| row.loads(KEY_STORE) && uses_the_usual_file(row))
        && let Some(keys) = keys_as_variables(machine, program, &home.join(keys::FILE))?
    {
        for (name, key) in keys {
            launch = launch.env(&name, key);
        }
        let no_file = folder.root.join("no-keys.yaml");
        patch.push(json!({ "id": store.id, "config": { "path": no_file.to_string_lossy(), "watch": false } }));
    }
    for store in rows.iter().filter(|row| row.loads(IMAGE_STORE)) {
        // A patch replaces a row's whole config, which may have the user's limits.
        let mut config = store.config.as_object().cloned().unwrap_or_default();
        config.insert("dshHome".into(), own_home.to_string_lossy().into());
        patch.push(json!({ "id": store.id, "config": config }));
    }
    let homes = json!({ "home": own_home.to_string_lossy(), "usersHome": home.to_string_lossy() });
    patch.extend([
        json!({ "id": "sandbox-policy", "config": { "mode": "read-only", "workspaceRoot": folder.workspace().to_string_lossy() } }),
        json!({ "id": "session-persistence-jsonl", "config": { "root": folder.root.join("sessions").to_string_lossy() } }),
        json!({ "insert": [{ "id": "dexly-read-only", "name": tools_plugin }] }),
        json!({ "insert": [{ "id": "dexly-images", "name": images_plugin, "config": homes }] }),
    ]);
    // JSON is YAML, and keeps each path a plain string.
    let patch = folder.write(("read-only.patch.yml", &Value::from(patch).to_string()))?;
    let eraser = LogEraser { sessions: folder.root.join("sessions"), attachments: own_home.join("attachments") };
    Ok(WebLaunch {
        launch: launch.args(["--patch".as_ref(), patch.as_os_str()]),
        rules: WebRules {
            session_folder: Some(folder.empty()),
            has_unbound_sessions: true,
            eraser: Some(Arc::new(eraser)),
            ..WebRules::default()
        },
        rights: Some(own_rights(&home, program, folder)?),
    })
}

/// Returns its address.
fn write_plugin(folder: &WebFolder, name: &str, source: &str) -> Result<String> {
    let path = folder.write((&format!("deepseek/{name}"), source))?;
    Ok(url::Url::from_file_path(path).ok().context("our folder has no file URL")?.into())
}

fn uses_the_usual_file(key_store: &Row) -> bool {
    key_store.config["path"].is_null() && key_store.config["dshHome"].is_null()
}

/// The keys of a file that the harness would rewrite or could not read. It takes each from the variable of its name
/// too, so no copy is written. `None` if it may read the file itself.
fn keys_as_variables(machine: &Machine, program: &Program, file: &Path) -> Result<Option<BTreeMap<String, String>>> {
    let KeyFile { mut keys, is_versioned } = KeyFile::read(file)?;
    let reads_only_flat_files = || {
        let version = probe::version_or_none(machine, program).and_then(|version| Version::parse(&version).ok());
        version.is_some_and(|version| version <= Version::new(0, 1, 0))
    };
    if keys.is_empty() || is_versioned && !reads_only_flat_files() {
        return Ok(None);
    }
    for name in keys.keys() {
        ensure!(
            !RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)),
            "{name} in {} is the name of a setting. Give that key another name",
            file.display()
        );
    }
    // As in the harness, a variable wins over the file.
    keys.retain(|name, _| machine.variable(name).is_none());
    Ok(Some(keys))
}

fn past_any_wrapper(machine: &Machine, program: &Program) -> Result<Program> {
    let Some(node) = &program.interpreter else {
        ensure!(
            !program::is_wrapper(&program.path, pin::EXECUTABLE),
            "{} only starts the harness, and cannot be confined. Name the harness's own lib/bin.js",
            program.path.display()
        );
        return Ok(program.clone());
    };
    let real = program::is_wrapper(node, "node").then(|| program::runtime_behind(machine.launch(node))).flatten();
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
    let own_home = folder.root.join("home");
    let mut write = vec![folder.root.join("sessions")];
    write.extend(IMAGE_FOLDERS.map(|name| own_home.join(name)));
    write.iter().try_for_each(|store| files::create_private_folder(store))?;
    write.push(own_home.join(REWRITTEN));
    Ok(Rights { read, write, execute: Vec::new() })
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

fn disable_unsafe(rows: &[Row]) -> Result<Vec<Value>> {
    let mut patch = Vec::new();
    for row in rows.iter().filter(|row| !row.package.as_deref().is_some_and(is_safe)) {
        let id = row.id.as_ref().with_context(|| {
            let name = row.package.as_deref().unwrap_or("an unnamed package");
            format!("the row for {name} in the acp profile has no plain `id`, so it cannot be disabled. Give it one")
        })?;
        patch.push(json!({ "id": id, "disabled": true }));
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

    fn disabled(dump: &str) -> Result<Vec<Value>> {
        Ok(disable_unsafe(&rows::parse(dump)?)?.iter().map(|row| row["id"].clone()).collect())
    }

    #[test]
    fn rows_are_disabled_by_what_they_load_whatever_their_id() {
        let dump = "\
# == base
- id: llm
  name: '@deepseek-ai/dsh-llm'
  config:
    name: x
    mode: !!js process.env.MODE ?? 'a'
- id: files
  name: '@deepseek-ai/dsh-tool-fs'
  disabled: !!js >-
    process.platform ===
    'win32'
- name: '@deepseek-ai/dsh-mcp-client'
  id: my.server
- { id: extra, name: ./plugin.js }
- id: >-
    later
  name: '@deepseek-ai/dsh-plugin-manager'
";
        assert_eq!(disabled(dump).unwrap(), ["files", "my.server", "extra", "later"]);
    }

    #[test]
    fn a_dump_is_refused_unless_each_unsafe_row_can_be_named() {
        for dump in ["", "[]", "- name: ./plugin.js\n", "- id: !!js process.title\n  name: ./plugin.js\n", "- id: [\n"]
        {
            assert!(disabled(dump).is_err(), "{dump}");
        }
    }
}
