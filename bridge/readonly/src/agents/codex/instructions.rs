//! What the model is told in place of Codex's own instructions, which are up to 26 KB on shells, patches and plans.
//!
//! Codex sends other instructions with any login: its own automatic review replaces them in the same way.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use crate::folder::WebFolder;

const INSTRUCTIONS: &str = include_str!("instructions.md");

/// Writes the file for `model_instructions_file`. A stored session gets these too.
pub fn write(folder: &WebFolder, catalog: &Value, personality: Option<&str>) -> Result<PathBuf> {
    folder.write("home/instructions.md", &text(catalog, personality))
}

/// Codex leaves the personality out once its instructions are replaced, so the one that the user chose is added here.
fn text(catalog: &Value, personality: Option<&str>) -> String {
    match personality.and_then(|name| personality_text(catalog, name)) {
        Some(personality) => format!("{INSTRUCTIONS}\n{personality}"),
        None => INSTRUCTIONS.to_owned(),
    }
}

/// From the first model that has one, since a session may change its model and keeps its instructions.
fn personality_text<'a>(catalog: &'a Value, name: &str) -> Option<&'a str> {
    let variable = format!("personality_{name}");
    let models = catalog["models"].as_array()?;
    models
        .iter()
        .filter_map(|model| model["model_messages"]["instructions_variables"][&variable].as_str())
        .find(|text| !text.is_empty())
}
