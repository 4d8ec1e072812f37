//! Makes an MCP server with a relative `cwd` start in its thread's folder. Codex would take its own folder. Pure.

use std::path::Path;

use dexly_base::wire::tables::merge;
use serde_json::{Map, Value};

use super::{config_values::ConfigValues, overrides::Overrides};

const SERVERS: &str = "mcp_servers";

/// `overrides`, with each such `cwd` made absolute. `answer` is that to `config/read` in `folder`, which has no server
/// of a project that is not trusted.
pub fn anchored(overrides: &Overrides, answer: &Value, folder: &Path) -> Overrides {
    let mut servers = Map::new();
    for (name, server) in ConfigValues::read(answer, overrides).mcp_servers {
        let is_local = server["environment_id"].as_str().is_none_or(|id| id == "local");
        if let Some(cwd) = server["cwd"].as_str().filter(|cwd| is_local && Path::new(cwd).is_relative()) {
            servers.insert(name, Value::from_iter([("cwd", folder.join(cwd).to_string_lossy())]));
        }
    }
    let mut anchored = Overrides::default();
    // With a dot in a name the table is sent whole, and takes the place of the one that `-c` has set.
    if servers.keys().any(|name| name.contains('.')) {
        for layer in answer["layers"].as_array().into_iter().flatten() {
            if layer["name"]["type"] == "sessionFlags" && layer["config"][SERVERS].is_object() {
                anchored.set(SERVERS, layer["config"][SERVERS].clone());
            }
        }
    }
    merge(&mut anchored.0, overrides.0.clone());
    if !servers.is_empty() {
        anchored.set(SERVERS, servers.into());
    }
    anchored
}
