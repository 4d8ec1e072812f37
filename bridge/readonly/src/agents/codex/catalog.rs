//! Codex's catalog of models for the `web-readonly` profile. A model's entry brings tools whatever the config says.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use dexly_agents::program::Program;
use dexly_base::{machine::Machine, process};
use serde_json::Value;

use crate::folder::WebFolder;

const LISTING_LIMIT: Duration = Duration::from_secs(30);

/// Writes the catalog that the user's own Codex has, less those tools.
pub fn write(machine: &Machine, program: &Program, folder: &WebFolder) -> Result<PathBuf> {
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
    }
    folder.write("home/catalog.json", &catalog.to_string())
}
