//! Finds the fields of a valid value that its schema does not mention.

use serde_json::Value;

pub fn find(definitions: &Value, schema: &Value, value: &Value) -> Vec<String> {
    let mut unknown = Vec::new();
    visit(definitions, &[schema], value, &mut String::new(), &mut unknown);
    unknown
}

fn visit(definitions: &Value, schemas: &[&Value], value: &Value, pointer: &mut String, unknown: &mut Vec<String>) {
    if !(value.is_object() || value.is_array()) {
        return;
    }
    let mut parts = Vec::new();
    schemas.iter().for_each(|schema| collect(definitions, schema, value, &mut parts));
    let length = pointer.len();
    if let Some(items) = value.as_array() {
        let inner: Vec<_> = parts.iter().filter_map(|part| part.get("items")).collect();
        for (index, item) in items.iter().enumerate() {
            *pointer += &format!("/{index}");
            visit(definitions, &inner, item, pointer, unknown);
            pointer.truncate(length);
        }
    }
    let lists_its_fields =
        parts.iter().any(|part| part.get("properties").is_some_and(|fields| *fields != serde_json::json!({})));
    for (name, field) in value.as_object().into_iter().flatten() {
        let declared = parts.iter().filter_map(|part| {
            part["properties"].get(name).or(part.get("additionalProperties").filter(|any| **any != false))
        });
        let declared: Vec<_> = declared.collect();
        *pointer += &format!("/{}", name.replace('~', "~0").replace('/', "~1"));
        if declared.is_empty() && lists_its_fields {
            unknown.push(pointer.clone());
        } else {
            visit(definitions, &declared, field, pointer, unknown);
        }
        pointer.truncate(length);
    }
}

/// Every part of `schema` that applies to `value`: through references, and into the variants whose tags it has.
fn collect<'a>(definitions: &'a Value, schema: &'a Value, value: &Value, parts: &mut Vec<&'a Value>) {
    let has_other_tag = schema["properties"].as_object().into_iter().flatten().any(|(name, property)| {
        let tag = property
            .get("const")
            .or(property["enum"].as_array().filter(|values| values.len() == 1).map(|values| &values[0]));
        tag.is_some_and(|tag| value.get(name) != Some(tag))
    });
    if has_other_tag {
        return;
    }
    parts.push(schema);
    let target = schema["$ref"].as_str().and_then(|reference| definitions.get(reference.rsplit('/').next()?));
    let inner = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    inner.chain(target).for_each(|inner| collect(definitions, inner, value, parts));
}
