//! Completes `typed.json`: a definition that is newly reached gets a list of all that it has.

use std::path::Path;

use anyhow::Result;
use dexly_codegen::{
    protocols::{Family, Protocols},
    typed::{SELECTION_FILE, Typed, ensure_all_fit},
};
use serde_json::Value;

use super::files::DerivedFile;

pub fn file(schemas: &Path) -> Result<DerivedFile> {
    let protocols = Protocols::load(schemas)?;
    ensure_all_fit(schemas, &protocols)?;
    let mut parts = Vec::new();
    for family in [Family::Codex, Family::Acp] {
        let mut typed = Typed::load(schemas, family, protocols.of(family))?;
        let reached = typed.definitions()?.definitions;
        let mut lines = Vec::new();
        for (place, names) in &typed.selection.0 {
            let definition = place.split('.').next().unwrap_or_default();
            if reached.contains_key(definition) {
                let names: Vec<_> = names.iter().map(|name| Value::from(name.as_str()).to_string()).collect();
                lines.push(format!("    {}: [{}]", Value::from(place.as_str()), names.join(", ")));
            }
        }
        parts.push(format!("  \"{}\": {{\n{}\n  }}", family.name(), lines.join(",\n")));
    }
    Ok(DerivedFile::new(schemas.join(SELECTION_FILE), format!("{{\n{}\n}}\n", parts.join(",\n"))))
}
