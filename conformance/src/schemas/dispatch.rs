//! Rewrites unions so that only the variant that a value names is tried. A failed `oneOf` keeps a copy of the value for
//! each of its variants, and does not say which one was meant.

use std::collections::BTreeSet;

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
                schema.as_object_mut().map(|keywords| keywords.shift_remove(keyword));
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

fn tagged(variants: &[Value]) -> Option<Value> {
    let values_of = |tag: &str| {
        let of_variant = |variant: &Value| {
            variant["required"].as_array()?.contains(&tag.into()).then_some(())?;
            constant(&variant["properties"][tag])?.as_str().map(str::to_owned)
        };
        let values: Vec<_> = variants.iter().map(of_variant).collect::<Option<_>>()?;
        (BTreeSet::from_iter(&values).len() == values.len()).then_some(values)
    };
    let mut fields = variants.first()?["properties"].as_object()?.keys();
    let (tag, values) = fields.find_map(|tag| Some((tag, values_of(tag)?)))?;
    let has =
        |allowed: &[String]| json!({ "type": "object", "required": [tag], "properties": { tag: { "enum": allowed } } });
    let branches = values.chunks(1).zip(variants).map(|(value, variant)| json!({ "if": has(value), "then": variant }));
    Some(json!({ "allOf": branches.chain([has(&values)]).collect::<Vec<_>>() }))
}
