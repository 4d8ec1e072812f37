//! Rewrites unions so that only the variant that a value names is tried. A failed `oneOf` keeps a copy of the value for
//! each of its variants, and does not say which one was meant.

use dexly_codegen::bundle::walk;
use serde_json::{Value, json};

pub fn by_tags(mut root: Value) -> Value {
    for definition in root["$defs"].as_object_mut().into_iter().flat_map(|definitions| definitions.values_mut()) {
        walk(definition, &mut |schema| {
            for keyword in ["oneOf", "anyOf"] {
                let variants = schema[keyword].as_array();
                let Some(rewritten) = variants.and_then(|variants| nullable(variants).or_else(|| tagged(variants)))
                else {
                    continue;
                };
                let mut parts = schema["allOf"].as_array().cloned().unwrap_or_default();
                parts.push(rewritten);
                schema["allOf"] = parts.into();
                if let Some(keywords) = schema.as_object_mut() {
                    keywords.shift_remove(keyword);
                }
            }
        });
    }
    root
}

/// The one value that a tag's schema allows.
pub fn constant(property: &Value) -> Option<&Value> {
    let only = || property.get("enum")?.as_array().filter(|values| values.len() == 1)?.first();
    property.get("const").or_else(only)
}

fn nullable(variants: &[Value]) -> Option<Value> {
    let [inner, nothing] = variants else { return None };
    (nothing["type"] == "null").then(|| json!({ "if": nothing, "else": inner }))
}

/// `None` unless one required field has another fixed value in each variant.
fn tagged(variants: &[Value]) -> Option<Value> {
    let mut fields = variants.first()?["properties"].as_object()?.keys();
    let (tag, values) = fields.find_map(|tag| Some((tag, tag_values(variants, tag)?)))?;
    let mut schema = with_tag(tag, &values);
    let branches = values.iter().zip(variants);
    schema["allOf"] =
        branches.map(|(value, variant)| json!({ "if": with_tag(tag, &[value]), "then": variant })).collect();
    Some(schema)
}

fn tag_values<'a>(variants: &'a [Value], tag: &str) -> Option<Vec<&'a str>> {
    let mut values = Vec::new();
    for variant in variants {
        let value = constant(&variant["properties"][tag])?.as_str()?;
        let is_required = variant["required"].as_array()?.contains(&tag.into());
        if !is_required || values.contains(&value) {
            return None;
        }
        values.push(value);
    }
    Some(values)
}

/// The schema of an object whose tag has one of these values.
fn with_tag(tag: &str, allowed: &[&str]) -> Value {
    json!({ "type": "object", "required": [tag], "properties": { tag: { "enum": allowed } } })
}
