//! A schema file as one flat map of definitions.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{draft7, names::PlainNames};

#[derive(Clone, Debug)]
pub struct Bundle {
    /// Where the definitions came from, for errors.
    pub file: String,
    pub definitions: BTreeMap<String, Value>,
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse_json(&path.display().to_string(), &text)
}

fn parse_json<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).with_context(|| format!("cannot use {file}"))
}

/// The name of the definition that `schema` refers to.
pub fn reference(schema: &Value) -> Option<&str> {
    schema.get("$ref")?.as_str()?.rsplit('/').next()
}

/// The `$ref` of a definition in a flattened schema.
pub fn address_of(name: &str) -> String {
    format!("#/$defs/{name}")
}

pub fn remove_keyword(schema: &mut Value, keyword: &str) -> Option<Value> {
    schema.as_object_mut()?.shift_remove(keyword)
}

/// Calls `visit` on every schema in `schema`, innermost first. Property names and sample values are not schemas.
pub fn walk(schema: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    let Some(keywords) = schema.as_object_mut() else { return };
    for (keyword, inner) in keywords {
        match (keyword.as_str(), inner) {
            ("properties" | "patternProperties" | "dependencies" | "dependentSchemas", Value::Object(map)) => {
                map.values_mut().for_each(|inner| walk(inner, visit))
            }
            ("oneOf" | "anyOf" | "allOf" | "items" | "prefixItems", Value::Array(list)) => {
                list.iter_mut().for_each(|inner| walk(inner, visit))
            }
            ("items" | "additionalItems" | "unevaluatedItems" | "contains", inner)
            | ("additionalProperties" | "unevaluatedProperties" | "propertyNames", inner)
            | ("not" | "if" | "then" | "else", inner) => walk(inner, visit),
            _ => {}
        }
    }
    visit(schema);
}

impl Bundle {
    pub fn load(path: &Path) -> Result<Self> {
        Self::flatten(&path.display().to_string(), &read_json(path)?)
    }

    pub fn parse(file: &str, text: &str) -> Result<Self> {
        Self::flatten(file, &parse_json(file, text)?)
    }

    /// Lifts `definitions`, Codex's nested `definitions/v2` and `$defs` into one map, and rewrites the references.
    /// The result is of JSON Schema 2020-12, and each of its names is an identifier.
    pub fn flatten(file: &str, root: &Value) -> Result<Self> {
        let mut definitions = BTreeMap::new();
        let groups = [&root["definitions"], &root["definitions"]["v2"], &root["$defs"]];
        let published = || groups.into_iter().filter_map(Value::as_object).flatten().filter(|(name, _)| *name != "v2");
        let names = PlainNames::new(&published().map(|(name, _)| name.as_str()).collect());
        let is_draft7 = draft7::is_declared_by(root);
        for (name, schema) in published() {
            let mut schema = schema.clone();
            if let Some(keywords) = schema.as_object_mut() {
                keywords.shift_remove("$schema");
                keywords.shift_remove("title");
            }
            walk(&mut schema, &mut |inner| {
                if is_draft7 {
                    draft7::upgrade(inner);
                }
                if let Some(target) = reference(inner) {
                    inner["$ref"] = address_of(&names.of_segment(target)).into();
                }
            });
            if definitions.insert(names.of(name), schema.clone()).is_some_and(|earlier| earlier != schema) {
                bail!("{file}: definition {name} appears twice with different bodies");
            }
        }
        Ok(Self { file: file.to_owned(), definitions })
    }

    pub fn get(&self, name: &str) -> Result<&Value> {
        self.definitions.get(name).with_context(|| format!("{}: there is no definition {name}", self.file))
    }

    /// Keeps `roots` and what they reach.
    pub fn prune<'a>(&self, roots: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut definitions = BTreeMap::new();
        let mut waiting: Vec<_> =
            roots.into_iter().map(|root| (root.to_owned(), "the method list".to_owned())).collect();
        while let Some((name, user)) = waiting.pop() {
            if definitions.contains_key(&name) {
                continue;
            }
            let mut schema =
                self.get(&name).with_context(|| format!("{}: {user} refers to {name}", self.file))?.clone();
            walk(&mut schema, &mut |inner| {
                waiting.extend(reference(inner).map(|target| (target.to_owned(), format!("definition {name}"))));
            });
            definitions.insert(name, schema);
        }
        Ok(Self { file: self.file.clone(), definitions })
    }

    pub fn without_descriptions(&self) -> Self {
        let mut bare = self.clone();
        for definition in bare.definitions.values_mut() {
            walk(definition, &mut |schema| {
                remove_keyword(schema, "description");
            });
        }
        bare
    }

    /// A self-contained schema for one definition.
    pub fn standalone(&self, root: &str) -> Result<Value> {
        Ok(json!({ "$ref": address_of(root), "$defs": self.prune([root])?.definitions }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flattening_lifts_nested_definitions_and_leaves_sample_values_alone() {
        let root = json!({"definitions": {
            "A": {"properties": {"b": {"$ref": "#/definitions/v2/B"}}, "default": {"$ref": "kept"}},
            "v2": {"B": {"type": "string", "title": "B"}},
        }});
        assert_eq!(
            json!(Bundle::flatten("x.json", &root).unwrap().definitions),
            json!({"A": {"properties": {"b": {"$ref": "#/$defs/B"}}, "default": {"$ref": "kept"}}, "B": {"type": "string"}})
        );
    }

    #[test]
    fn a_name_with_two_bodies_is_an_error() {
        let root = json!({"definitions": {"A": {"type": "string"}, "v2": {"A": {"type": "integer"}}}});
        let error = Bundle::flatten("x.json", &root).unwrap_err();
        assert_eq!(error.to_string(), "x.json: definition A appears twice with different bodies");
    }

    #[test]
    fn pruning_follows_cycles_and_names_a_broken_reference() {
        let root = json!({"$defs": {
            "A": {"items": {"$ref": "#/$defs/B"}}, "B": {"anyOf": [{"$ref": "#/$defs/A"}]}, "C": {"$ref": "#/$defs/Gone"},
        }});
        let bundle = Bundle::flatten("x.json", &root).unwrap();
        assert_eq!(bundle.prune(["A"]).unwrap().definitions.keys().collect::<Vec<_>>(), ["A", "B"]);
        assert_eq!(bundle.prune(["C"]).unwrap_err().to_string(), "x.json: definition C refers to Gone");
    }

    #[test]
    fn a_name_that_is_no_identifier_gets_a_free_one_also_in_references() {
        let references = ["A.b", "A%20b", "A~1b", "A_b", "3d"].map(|name| json!({"$ref": format!("#/$defs/{name}")}));
        let root = json!({"$defs": {
            "All": {"prefixItems": references},
            "A.b": {"const": 0}, "A b": {"const": 1}, "A/b": {"const": 2}, "A_b": {"const": 3}, "3d": {"const": 4},
        }});
        let bundle = Bundle::flatten("x.json", &root).unwrap().prune(["All"]).unwrap();
        let references = bundle.definitions["All"]["prefixItems"].as_array().unwrap();
        let names: Vec<_> = references.iter().filter_map(reference).collect();
        assert_eq!(names, ["__A_b", "_A_b", "___A_b", "A_b", "_3d"]);
        for (index, name) in names.into_iter().enumerate() {
            assert_eq!(bundle.definitions[name]["const"], index);
        }
    }
}
