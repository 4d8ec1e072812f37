//! The file that gives OpenCode the user's providers and models, with no key in it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use dexly_base::machine::files;
use serde_json::Value;

use super::config;
use crate::folder::WebFolder;

/// Stands for our own `{env:` while those in the user's text are escaped.
const REFERENCE: &str = "<dexly-variable:";
/// A file of models that no port has started with for this long is removed.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub struct ModelsFile {
    pub path: PathBuf,
    /// For each value that may be a key, the variable that the file names in its place.
    pub variables_by_value: BTreeMap<String, String>,
}

/// A variable cannot hold a long list of models, and a file must hold no key. So the list goes into a file, and each
/// value that may be a key into a variable.
pub fn write(folder: &WebFolder, mut models: Value) -> Result<ModelsFile> {
    let mut variables_by_value = BTreeMap::new();
    move_private_values(&mut models, false, &mut variables_by_value);
    // Without it, OpenCode rewrites the file.
    models["$schema"] = "https://opencode.ai/config.json".into();
    let text = config::settled(&models.to_string()).replace(REFERENCE, "{env:");

    for file in files::entries(&folder.root.join("models")) {
        if is_stale(&file) {
            files::remove(&file)?;
        }
    }
    // Named by content, since a port that is already open may have another config.
    let path = folder.write(&format!("models/{}.json", files::short_digest(text.as_bytes())), &text)?;
    Ok(ModelsFile { path, variables_by_value })
}

fn is_stale(file: &Path) -> bool {
    let written_at = file.metadata().and_then(|file| file.modified());
    written_at.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
}

fn move_private_values(value: &mut Value, is_private: bool, variables: &mut BTreeMap<String, String>) {
    match value {
        Value::String(text) if is_private => {
            let next = format!("DEXLY_OPENCODE_SECRET_{}", variables.len());
            let variable = variables.entry(config::settled(&config::escaped(text))).or_insert(next);
            *text = format!("{REFERENCE}{variable}}}");
        }
        Value::Array(items) => {
            for item in items {
                move_private_values(item, is_private, variables);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let may_hold_keys = matches!(name.as_str(), "options" | "headers" | "api" | "variants");
                move_private_values(field, is_private || may_hold_keys, variables);
            }
        }
        _ => {}
    }
}
