//! DeepSeek Harness in the `web-readonly` profile. Its read-only mode still runs bash with network access.
//!
//! Row ids differ between versions and users add their own, so the rows to disable are read from the harness itself.

mod allowed;
mod confined;
mod erase;
mod keys;
pub mod log;
mod rows;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use dexly_agents::{
    deepseek::{keys::FILE as KEY_FILE, start},
    program::Program,
};
use dexly_base::{
    machine::Machine,
    process::{self, Launch},
};
use dexly_schema::compatibility::deepseek as pin;
use serde_json::{Value, json};

use self::{erase::LogEraser, keys::keys_as_variables, rows::Row};
use crate::{
    folder::WebFolder,
    kernel::{Confinement, program},
    profile::{WebLaunch, WebRules},
};

const KEY_STORE: &str = "@deepseek-ai/dsh-credentials-local";
const IMAGE_STORE: &str = "@deepseek-ai/dsh-attachment-local";
const DUMP_LIMIT: Duration = Duration::from_secs(30);

pub fn launch(machine: &Machine, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
    let program = &past_any_wrapper(machine, program)?;
    let mut launch = Launch { cwd: folder.workspace(), ..start::server(machine, program, "read-only") };
    let dump = process::run(&launch.clone().args(["--dump-config"]), DUMP_LIMIT)?.success("`dsh --dump-config`")?;
    let rows = rows::parse(&dump)?;
    let home = users_home(machine);
    let own_home = folder.home();
    if Confinement::of_this_system() != Confinement::None {
        confined::mirror_home(&home, &own_home)?;
        launch = launch.env("DSH_HOME", &own_home);
    }
    folder.write_forwarder()?;
    let tools_plugin = write_plugin(folder, "read-only.mjs", include_str!("read-only.mjs"))?;
    let images_plugin = write_plugin(folder, "images.mjs", include_str!("images.mjs"))?;

    let disable = |id| json!({ "id": id, "disabled": true });
    let mut patch: Vec<_> = allowed::unsafe_rows(&rows)?.into_iter().map(disable).collect();
    if let Some(store) = rows.iter().find(|row| row.loads(KEY_STORE) && uses_the_usual_file(row))
        && let Some(keys) = keys_as_variables(machine, program, &home.join(KEY_FILE))?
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
    patch.extend([
        json!({ "id": "sandbox-policy", "config": { "mode": "read-only", "workspaceRoot": folder.workspace().to_string_lossy() } }),
        json!({ "id": "session-persistence-jsonl", "config": { "root": folder.sessions().to_string_lossy() } }),
        json!({ "insert": [{ "id": "dexly-read-only", "name": tools_plugin }] }),
        json!({ "insert": [{ "id": "dexly-images", "name": images_plugin, "config": { "home": own_home.to_string_lossy() } }] }),
    ]);
    // JSON is YAML, and keeps each path a plain string.
    let patch = folder.write("read-only.patch.yml", &Value::from(patch).to_string())?;
    Ok(WebLaunch {
        launch: launch.args(["--patch".as_ref(), patch.as_os_str()]),
        rules: WebRules {
            session_folder: Some(folder.empty()),
            eraser: Some(Arc::new(LogEraser(folder.clone()))),
            ..WebRules::default()
        },
        rights: Some(confined::rights(&home, program, folder)?),
    })
}

pub fn users_home(machine: &Machine) -> PathBuf {
    machine.folder("DSH_HOME", ".dsh")
}

/// Returns the URL by which the harness loads the plugin.
fn write_plugin(folder: &WebFolder, name: &str, source: &str) -> Result<String> {
    let path = folder.write(&format!("deepseek/{name}"), source)?;
    Ok(url::Url::from_file_path(path).ok().context("our folder has no file URL")?.into())
}

fn uses_the_usual_file(key_store: &Row) -> bool {
    key_store.config["path"].is_null() && key_store.config["dshHome"].is_null()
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
