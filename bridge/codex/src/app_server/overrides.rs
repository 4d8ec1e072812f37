//! Settings that a thread has in place of those in Codex's config.toml. Pure.

use dexly_base::wire::tables::merge;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const LIMITING_KEYS: [&str; 8] = [
    "apps",
    "default_permissions",
    "features",
    "mcp_servers",
    "permissions",
    "shell_environment_policy",
    "tools",
    "web_search",
];
const SERVER_SWITCHES: [&str; 4] = ["enabled", "enabled_tools", "disabled_tools", "default_tools_approval_mode"];

/// As nested tables.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Overrides(pub Map<String, Value>);

impl Overrides {
    /// Sets `a.b.c` as Codex's `-c` does. Tables merge.
    pub fn set(&mut self, key: &str, value: Value) {
        let mut nested = value;
        for name in key.rsplit('.') {
            nested = Value::Object(Map::from_iter([(name.to_owned(), nested)]));
        }
        if let Value::Object(table) = nested {
            merge(&mut self.0, table);
        }
    }

    /// With dotted keys, because Codex lets a whole table replace the one that `-c` has set. A table whose own keys
    /// have dots stays whole.
    pub fn dotted(&self) -> Map<String, Value> {
        let mut dotted = Map::new();
        for (key, value) in &self.0 {
            add_dotted(key.clone(), value, &mut dotted);
        }
        dotted
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// The settings that can limit a thread, without any that can hold a secret.
    pub fn limits(&self) -> Self {
        let mut limits = self.0.clone();
        limits.retain(|key, _| LIMITING_KEYS.contains(&key.as_str()));
        if let Some(Value::Object(policy)) = limits.get_mut("shell_environment_policy") {
            policy.remove("set");
        }
        // A server that these settings define is left out whole, since half of one would fail the thread.
        if let Some(Value::Object(servers)) = limits.get_mut("mcp_servers") {
            servers.retain(|_, server| has_only_switches(server));
        }
        limits.retain(|_, value| !value.as_object().is_some_and(Map::is_empty));
        Self(limits)
    }
}

impl FromIterator<(String, Value)> for Overrides {
    fn from_iter<T: IntoIterator<Item = (String, Value)>>(settings: T) -> Self {
        let mut overrides = Self::default();
        for (key, value) in settings {
            overrides.set(&key, value);
        }
        overrides
    }
}

fn add_dotted(key: String, value: &Value, dotted: &mut Map<String, Value>) {
    match value {
        Value::Object(table) if !table.is_empty() && table.keys().all(|name| !name.contains('.')) => {
            for (name, inner) in table {
                add_dotted(format!("{key}.{name}"), inner, dotted);
            }
        }
        _ => {
            dotted.insert(key, value.clone());
        }
    }
}

fn has_only_switches(server: &Value) -> bool {
    server.as_object().is_some_and(|server| server.keys().all(|key| SERVER_SWITCHES.contains(&key.as_str())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_limits_of_overrides_hold_no_secret() {
        let overrides = Overrides::from_iter([
            ("web_search".into(), json!("disabled")),
            ("model_providers.own.experimental_bearer_token".into(), json!("secret")),
            ("shell_environment_policy".into(), json!({"inherit": "none", "set": {"TOKEN": "secret"}})),
            ("mcp_servers.theirs.enabled".into(), json!(false)),
            ("mcp_servers.own".into(), json!({"enabled": true, "command": "run", "env": {"TOKEN": "secret"}})),
        ]);
        let expected = json!({
            "web_search": "disabled",
            "shell_environment_policy": {"inherit": "none"},
            "mcp_servers": {"theirs": {"enabled": false}},
        });
        assert_eq!(json!(overrides.limits()), expected);
    }

    #[test]
    fn dotted_and_nested_overrides_merge() {
        let overrides = Overrides::from_iter([("a".into(), json!({"b": 1, "c": 2})), ("a.c".into(), json!(3))]);
        assert_eq!(json!(overrides.0), json!({"a": {"b": 1, "c": 3}}));
    }

    #[test]
    fn only_an_empty_table_or_one_with_dotted_keys_is_sent_whole() {
        let overrides = Overrides::from_iter([("a".into(), json!({"b": {"c": 1}, "d": {"e.f": 2}, "g": {}}))]);
        assert_eq!(json!(overrides.dotted()), json!({"a.b.c": 1, "a.d": {"e.f": 2}, "a.g": {}}));
    }
}
