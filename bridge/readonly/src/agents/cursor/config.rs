//! The user's config of Cursor Agent, and the private one that is made from it.

use anyhow::Result;
use dexly_base::machine::{Machine, files};
use serde_json::{Value, json};

pub const CONFIG_FILE: &str = "cli-config.json";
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

pub fn users_config(machine: &Machine) -> Result<Value> {
    let in_xdg = machine.path_variable("XDG_CONFIG_HOME").map(|folder| folder.join("cursor"));
    let folders =
        machine.path_variable("CURSOR_CONFIG_DIR").into_iter().chain(in_xdg).chain([machine.in_home(".cursor")]);
    let found = folders.map(|folder| folder.join(CONFIG_FILE)).find(|file| file.symlink_metadata().is_ok());
    found.map_or(Ok(Value::Null), |file| files::read_json(&file))
}

/// The user's `approvalMode` and allowances would let Cursor act without the requests that the guard rejects.
pub fn read_only_config(machine: &Machine) -> Result<Value> {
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
