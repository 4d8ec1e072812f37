//! What each thread of a confined Codex is opened and run with. `dexly acp` takes these decisions from here.

use dexly_schema::codex::TurnEnvironmentParams;
use serde_json::{Map, Value};

/// The id of the only mode that a session may have. The guard refuses every other.
pub const MODE: &str = "read-only";

/// An environment is what gives a thread its shell and its files. This goes with a thread's start, and again with every
/// turn, since a thread that is resumed or forked gets the default one back.
pub fn environments() -> Vec<TurnEnvironmentParams> {
    Vec::new()
}

/// The config that switches off each of these MCP servers. The profile's home has none, but an administrator's config may.
pub fn mcp_servers_off(configured: impl IntoIterator<Item = String>) -> Map<String, Value> {
    let off = Value::from_iter([("enabled", false)]);
    let servers = configured.into_iter().map(|name| (name, off.clone()));
    Map::from_iter([("mcp_servers".to_owned(), servers.collect())])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_configured_server_is_switched_off_by_its_whole_name() {
        let config = mcp_servers_off(["docs".to_owned(), "with.dot".to_owned()]);
        let off = json!({ "enabled": false });
        assert_eq!(Value::from(config), json!({ "mcp_servers": { "docs": off, "with.dot": off } }));
    }
}
