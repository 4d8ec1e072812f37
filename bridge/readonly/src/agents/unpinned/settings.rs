//! The user's and an administrator's settings, and the private ones that are made from them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};
use dexly_base::{
    machine::{Machine, files},
    wire::tables::merge,
};
use jsonc_parser::ParseOptions;
use serde_json::{Map, Value};

use super::{places::UsersPlaces, row::Row};
use crate::workspace::{RuleFiles, managed_preferences};

/// One file of settings.
pub struct Layer {
    pub file: PathBuf,
    pub settings: Value,
}

/// The weakest first.
pub fn users_layers(machine: &Machine, row: &Row) -> Result<Vec<Layer>> {
    let places = UsersPlaces::find(machine, row);
    let mut layers = Vec::new();
    for source in &row.settings.files {
        let named = source.variable.as_deref().and_then(|name| machine.path_variable(name));
        let path = named.unwrap_or_else(|| places.path(&source.path));
        let paths = if path.is_dir() { files_in(&path, "json")? } else { vec![path] };
        for path in paths {
            layers.extend(read(&path, RuleFiles::USERS)?);
        }
    }
    if let Some(domain) = &row.settings.mac_os_domain {
        layers.push(Layer { file: places.system.join(domain), settings: managed_preferences(machine, domain)?.into() });
    }
    Ok(layers)
}

pub fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths = files::all_entries(folder)?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    Ok(paths)
}

/// No error quotes the file, which may hold a key.
pub fn read(file: &Path, opener: RuleFiles<'_>) -> Result<Option<Layer>> {
    let Some(text) = opener.read(file)? else { return Ok(None) };
    let parsed: Option<Value> = jsonc_parser::parse_to_serde_value(&text, &ParseOptions::default())
        .map_err(|error| anyhow!("{} line {} is not valid JSON; correct it", file.display(), error.line_display()))?;
    match parsed {
        None => Ok(None),
        Some(settings @ Value::Object(_)) => Ok(Some(Layer { file: file.to_owned(), settings })),
        Some(_) => bail!("{} must hold one JSON object; correct it", file.display()),
    }
}

pub fn merged(layers: &[Layer]) -> Value {
    let mut all = Map::new();
    for settings in layers.iter().filter_map(|layer| layer.settings.as_object()) {
        merge(&mut all, settings.clone());
    }
    all.into()
}

pub struct PrivateSettings {
    pub settings: Value,
    /// The variables that stand for its secrets.
    pub secrets: BTreeMap<String, String>,
}

pub fn private(users: &Value, row: &Row) -> PrivateSettings {
    let mut settings = Value::Object(Map::new());
    for pointer in &row.settings.carried {
        let Some(value) = users.pointer(pointer) else { continue };
        let place = pointer.split('/').skip(1).fold(&mut settings, |parent, key| &mut parent[key]);
        *place = value.clone();
    }
    // Qwen Code's first format has the model's name here, which the fixed settings would replace.
    if row.settings.fixed.contains_key("model")
        && let Some(name @ Value::String(_)) = settings.get_mut("model")
    {
        *name = Value::from_iter([("name", name.take())]);
    }
    if let Value::Object(carried) = &mut settings {
        merge(carried, row.settings.fixed.clone());
    }
    let mut secrets = BTreeMap::new();
    take_secrets(&mut settings, false, row, &mut secrets);
    PrivateSettings { settings, secrets }
}

fn take_secrets(value: &mut Value, is_secret: bool, row: &Row, secrets: &mut BTreeMap<String, String>) {
    match value {
        // One that refers to a variable is left for the agent to fill.
        Value::String(text) if is_secret && !text.contains('$') => {
            let name = format!("DEXLY_SECRET_{}", secrets.len());
            let secret = std::mem::replace(text, format!("${{{name}}}"));
            secrets.insert(name, secret);
        }
        Value::Array(items) => {
            for item in items {
                take_secrets(item, is_secret, row, secrets);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                take_secrets(field, is_secret || row.settings.secrets.contains(key), row, secrets);
            }
        }
        _ => {}
    }
}
