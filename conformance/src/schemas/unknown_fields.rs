//! Finds the fields of a valid value that its schema does not mention.

use std::collections::BTreeMap;

use dexly_codegen::bundle::reference;
use serde_json::Value;

use super::dispatch::constant;

/// A keyword of ours, for an object that has no known field. Without it, such an object may have any.
pub const LISTS_ITS_FIELDS: &str = "x-lists-its-fields";

type Definitions = BTreeMap<String, Value>;

/// As JSON pointers.
pub fn find(definitions: &Definitions, definition: &str, value: &Value) -> Vec<String> {
    visit(definitions, &[&definitions[definition]], value)
}

fn visit(definitions: &Definitions, schemas: &[&Value], value: &Value) -> Vec<String> {
    let mut parts = Vec::new();
    for schema in schemas {
        collect(definitions, schema, value, &mut parts);
    }
    let mut unknown = Vec::new();
    let is_container = |value: &Value| value.is_object() || value.is_array();
    if let Some(items) = value.as_array() {
        for (index, item) in items.iter().enumerate().filter(|(_, item)| is_container(item)) {
            let inner: Vec<_> =
                parts.iter().filter_map(|part| part["prefixItems"].get(index).or(part.get("items"))).collect();
            if inner.is_empty() {
                continue;
            }
            unknown.extend(visit(definitions, &inner, item).iter().map(|pointer| format!("/{index}{pointer}")));
        }
    }
    let has_fields = |part: &Value| part["properties"].as_object().is_some_and(|fields| !fields.is_empty());
    let lists_its_fields = parts.iter().any(|part| has_fields(part) || part[LISTS_ITS_FIELDS] == true);
    for (name, field) in value.as_object().into_iter().flatten() {
        let mut declared = parts.iter().filter_map(|part| {
            part["properties"].get(name).or_else(|| part.get("additionalProperties").filter(|any| **any != false))
        });
        let inner = match declared.next() {
            None if lists_its_fields => vec![String::new()],
            Some(first) if is_container(field) => {
                visit(definitions, &[first].into_iter().chain(declared).collect::<Vec<_>>(), field)
            }
            _ => continue,
        };
        unknown.extend(inner.iter().map(|pointer| format!("/{}{pointer}", name.replace('~', "~0").replace('/', "~1"))));
    }
    unknown
}

/// Every part of `schema` that applies to `value`: through references, and into the variants whose tags it has.
fn collect<'a>(definitions: &'a Definitions, schema: &'a Value, value: &Value, parts: &mut Vec<&'a Value>) {
    parts.push(schema);
    let has_its_tags = |variant: &&Value| {
        let mut properties = variant["properties"].as_object().into_iter().flatten();
        properties.all(|(name, property)| constant(property).is_none_or(|tag| value.get(name) == Some(tag)))
    };
    for (keyword, inner) in schema.as_object().into_iter().flatten() {
        if let ("allOf" | "anyOf" | "oneOf", Value::Array(variants)) = (keyword.as_str(), inner) {
            for variant in variants.iter().filter(has_its_tags) {
                collect(definitions, variant, value, parts);
            }
        }
    }
    if let Some(target) = reference(schema).and_then(|name| definitions.get(name)).filter(has_its_tags) {
        collect(definitions, target, value, parts);
    }
}
