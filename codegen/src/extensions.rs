//! What we add to ACP, loaded from `extensions.schema.json`.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    bundle::{Bundle, read_json, reference, walk},
    methods,
    protocols::{Family, Protocol, Protocols},
    typed::Typed,
};

/// The key in `_meta` that is ours alone. The others are conventions that we share with other programs.
pub const OWN_KEY: &str = "dexly";

pub struct Extensions {
    /// The file's own definitions.
    pub own: Bundle,
    /// The vendored definitions that those refer to, each with `acp` or `codex`.
    pub imports: BTreeMap<String, &'static str>,
    /// Its bundle has all that the own definitions reach, so that it can be used alone.
    pub protocol: Protocol,
}

/// A definition's `x-meta`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MetaKey {
    pub key: String,
    /// The definitions in whose `_meta` it stands.
    #[serde(rename = "of")]
    pub holders: Vec<String>,
}

impl MetaKey {
    pub fn of(definition: &Value) -> Option<Self> {
        Self::deserialize(definition.get("x-meta")?).ok()
    }
}

impl Extensions {
    pub fn load(schemas: &Path, protocols: &Protocols) -> Result<Self> {
        let path = schemas.join("extensions.schema.json");
        Self::read(&path.display().to_string(), read_json(&path)?, schemas, protocols)
    }

    fn read(file: &str, mut root: Value, schemas: &Path, protocols: &Protocols) -> Result<Self> {
        let own = Bundle::flatten(file, &root)?;
        check_meta_keys(&own, &protocols.acp.bundle)?;

        let mut imports = BTreeMap::new();
        let mut whole = own.clone();
        for family in [Family::Acp, Family::Codex] {
            let module = family.name();
            let names = references_into(&mut root, &format!("vendor/{module}/"));
            // We read and write them as Rust types, which have only what `typed.json` lists.
            let imported = Typed::load(schemas, family, protocols.of(family))?.reached_by(&names)?;
            for (name, schema) in imported.definitions {
                ensure!(!whole.definitions.contains_key(&name), "{file}: {name} is also a definition of {module}");
                whole.definitions.insert(name, schema);
            }
            imports.extend(names.into_iter().map(|name| (name, module)));
        }
        // This fails on a reference to nothing.
        let whole = whole.prune(own.definitions.keys().map(String::as_str))?;
        let protocol = Protocol::own(methods::extensions(&own), whole);
        Ok(Self { own, imports, protocol })
    }
}

/// The names of the definitions that `root` takes from a file in `folder`.
fn references_into(root: &mut Value, folder: &str) -> Vec<String> {
    let mut names = Vec::new();
    for definition in root["$defs"].as_object_mut().into_iter().flat_map(|definitions| definitions.values_mut()) {
        walk(definition, &mut |schema| {
            if schema["$ref"].as_str().is_some_and(|address| address.starts_with(folder)) {
                names.extend(reference(schema).map(str::to_owned));
            }
        });
    }
    names
}

/// A mistake here would leave a field unchecked in silence.
fn check_meta_keys(own: &Bundle, acp: &Bundle) -> Result<()> {
    let mut taken = BTreeMap::new();
    for (name, definition) in own.definitions.iter().filter(|(_, definition)| definition.get("x-meta").is_some()) {
        let place = format!("{}: the x-meta of {name}", own.file);
        let Some(MetaKey { key, holders }) = MetaKey::of(definition) else {
            bail!("{place} must have `key` and `of`, and nothing else");
        };
        for holder in holders {
            let schema = own.definitions.get(&holder).or(acp.definitions.get(&holder));
            let has_meta = schema.is_some_and(|schema| schema["properties"].get("_meta").is_some());
            ensure!(has_meta, "{place} names {holder}, which is no definition with a `_meta`");
            if let Some(other) = taken.insert(format!("{holder}.{key}"), name) {
                bail!("{place} takes `{key}` in {holder}, which {other} has; add the fields there");
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn error_for(definitions: Value) -> String {
        let schemas = Path::new(env!("CARGO_MANIFEST_DIR")).join("../schema");
        let protocols = Protocols::load(&schemas).unwrap();
        let outcome = Extensions::read("x.json", json!({ "$defs": definitions }), &schemas, &protocols);
        outcome.err().expect("it was accepted").to_string()
    }

    #[test]
    fn a_place_that_acp_lacks_is_an_error() {
        let error = error_for(json!({"A": {"x-meta": {"key": "dexly", "of": ["ToolCal"]}}}));
        assert_eq!(error, "x.json: the x-meta of A names ToolCal, which is no definition with a `_meta`");
    }

    #[test]
    fn a_misspelled_x_meta_is_an_error() {
        let error = error_for(json!({"A": {"x-meta": {"key": "dexly", "in": ["Diff"]}}}));
        assert_eq!(error, "x.json: the x-meta of A must have `key` and `of`, and nothing else");
    }

    #[test]
    fn two_definitions_for_one_key_in_one_place_are_an_error() {
        let definition = json!({"x-meta": {"key": "dexly", "of": ["Diff"]}});
        let error = error_for(json!({"A": definition, "B": definition}));
        assert_eq!(error, "x.json: the x-meta of B takes `dexly` in Diff, which A has; add the fields there");
    }
}
