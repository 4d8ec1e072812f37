//! Codex's catalog of models for the `web-readonly` profile. A model's entry brings tools whatever the config says.

use std::time::Duration;

use anyhow::{Context, Result};
use dexly_agents::program::Program;
use dexly_base::{machine::Machine, process};
use serde_json::Value;

const LISTING_LIMIT: Duration = Duration::from_secs(30);
/// In Codex 0.177.4 this effort brings a clock tool, and 7 KB of instructions to keep working for a day.
pub const PERSISTENT_EFFORT: &str = "persistent";

/// The catalog that the user's own Codex has, less those tools.
pub fn without_tools(machine: &Machine, program: &Program) -> Result<Value> {
    let listing = process::run(&program.launch(machine).args(["debug", "models"]), LISTING_LIMIT)?;
    let mut catalog: Value = serde_json::from_str(&listing.success("`codex debug models`")?).unwrap_or_default();
    let models = catalog.get_mut("models").and_then(Value::as_array_mut);
    for model in models.context("`codex debug models` listed no models")?.iter_mut().filter_map(Value::as_object_mut) {
        for (field, none) in [
            ("apply_patch_tool_type", Value::Null),
            ("experimental_supported_tools", Value::Array(Vec::new())),
            ("multi_agent_version", Value::Null),
            ("supports_search_tool", Value::Bool(false)),
            ("tool_mode", Value::Null),
        ] {
            model.insert(field.to_owned(), none);
        }
        if let Some(levels) = model.get_mut("supported_reasoning_levels").and_then(Value::as_array_mut) {
            levels.retain(|level| level["effort"] != PERSISTENT_EFFORT);
        }
    }
    Ok(catalog)
}
