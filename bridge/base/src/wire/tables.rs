//! Layers of settings, as JSON objects.

use serde_json::{Map, Value};

/// Objects merge. Any other value of `later` replaces the earlier one.
pub fn merge(into: &mut Map<String, Value>, later: Map<String, Value>) {
    for (key, value) in later {
        match (into.get_mut(&key), value) {
            (Some(Value::Object(earlier)), Value::Object(value)) => merge(earlier, value),
            (_, value) => {
                into.insert(key, value);
            }
        }
    }
}
