//! Holds a model's arguments to a tool's schema, with errors from which it can mend its call.

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value};

/// The most of an unknown field's name that an error repeats.
const QUOTED_NAME_LIMIT: usize = 40;

/// Returns the arguments without their null fields, which models send for what they leave out. A number or a boolean in
/// the place of a string becomes its text.
pub fn check(schema: &Value, arguments: Value) -> Result<Value> {
    let arguments = if arguments.is_null() { Map::new().into() } else { arguments };
    check_value(schema, arguments, "arguments")
}

fn check_value(schema: &Value, value: Value, place: &str) -> Result<Value> {
    let expected = schema["type"].as_str().unwrap_or_default();
    match (expected, value) {
        ("object", Value::Object(fields)) => check_object(schema, fields, place),
        ("array", Value::Array(items)) => check_array(schema, items, place),
        ("string", Value::String(text)) => check_string(schema, text, place),
        ("string", scalar @ (Value::Number(_) | Value::Bool(_))) => check_string(schema, scalar.to_string(), place),
        ("boolean", flag @ Value::Bool(_)) => Ok(flag),
        ("integer", Value::Number(number)) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => {
            let minimum = &schema["minimum"];
            ensure!(number.as_f64() >= minimum.as_f64(), "{place} must be at least {minimum}");
            Ok(number.into())
        }
        _ => bail!("{place} must be of type {expected}"),
    }
}

fn check_object(schema: &Value, fields: Map<String, Value>, place: &str) -> Result<Value> {
    let properties = &schema["properties"];
    let mut checked = Map::new();
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        let Some(property) = properties.get(&name) else {
            let known: Vec<_> = properties.as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect();
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            bail!("{place} has no field `{}`; it takes {known}", &name[..name.floor_char_boundary(QUOTED_NAME_LIMIT)]);
        };
        let value = check_value(property, value, &format!("{place}.{name}"))?;
        checked.insert(name, value);
    }
    for name in words(&schema["required"]) {
        ensure!(checked.contains_key(name), "{place}.{name} is required");
    }
    Ok(checked.into())
}

fn check_array(schema: &Value, items: Vec<Value>, place: &str) -> Result<Value> {
    let least = schema["minItems"].as_u64().unwrap_or(0);
    let most = schema["maxItems"].as_u64().unwrap_or(u64::MAX);
    ensure!((least..=most).contains(&(items.len() as u64)), "{place} must have {least} to {most} items");
    let check_item = |(index, item)| check_value(&schema["items"], item, &format!("{place}[{index}]"));
    items.into_iter().enumerate().map(check_item).collect()
}

fn check_string(schema: &Value, text: String, place: &str) -> Result<Value> {
    let choices = words(&schema["enum"]);
    ensure!(choices.is_empty() || choices.contains(&text.as_str()), "{place} must be one of {}", choices.join(", "));
    Ok(text.into())
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}
