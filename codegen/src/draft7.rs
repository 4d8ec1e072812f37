//! Rewrites a schema of draft-07, as Codex's is, into one of 2020-12 that accepts the same values.

use serde_json::Value;

/// These mean nothing in draft-07.
const LATER_KEYWORDS: [&str; 7] = [
    "dependentRequired",
    "dependentSchemas",
    "maxContains",
    "minContains",
    "prefixItems",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Draft-07 ignores all that stands beside a `$ref`. These refuse no value, so they may stay.
const KEPT_BESIDE_A_REFERENCE: [&str; 4] = ["$ref", "default", "description", "title"];

pub fn is_declared_by(root: &Value) -> bool {
    root["$schema"].as_str().is_some_and(|address| address.contains("draft-07"))
}

/// Rewrites one schema, and not those inside it.
pub fn upgrade(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if keywords.contains_key("$ref") {
        keywords.retain(|name, _| KEPT_BESIDE_A_REFERENCE.contains(&name.as_str()) || name.starts_with("x-"));
    }
    keywords.retain(|name, _| !LATER_KEYWORDS.contains(&name.as_str()));
    // It may be an anchor, which 2020-12 refuses. Our references go by name.
    keywords.shift_remove("$id");
    keywords.shift_remove("$schema");

    let further_items = keywords.shift_remove("additionalItems");
    if keywords.get("items").is_some_and(Value::is_array) {
        let positions = keywords.shift_remove("items");
        keywords.extend(positions.map(|positions| ("prefixItems".to_owned(), positions)));
        keywords.extend(further_items.map(|items| ("items".to_owned(), items)));
    }
    if let Some(Value::Object(dependencies)) = keywords.shift_remove("dependencies") {
        for (field, dependency) in dependencies {
            let keyword = if dependency.is_array() { "dependentRequired" } else { "dependentSchemas" };
            schema[keyword][field] = dependency;
        }
    }
}
