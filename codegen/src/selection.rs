//! The fields, values and variants that get Rust types, as `typed.json` lists them.
//!
//! What a newer schema adds is not on the list, so it changes no type that our code uses.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bundle::{reference, remove_keyword};

/// The names to keep, by place. A place is a definition, or `Definition.name` for a variant or an inline object.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Selection(pub BTreeMap<String, Vec<String>>);

impl Selection {
    /// Removes from `schema` what is not listed. A place that has no list keeps everything, and gets one.
    /// Returns a sentence for each name on which the lists and the schema disagree.
    #[must_use]
    pub fn apply(&mut self, place: &str, schema: &mut Value, is_sent: bool) -> Vec<String> {
        let mut problems = Vec::new();
        let offered = names_in(schema);
        if offered.is_empty() && !self.0.contains_key(place) {
            return problems;
        }
        let listed = self.0.entry(place.to_owned()).or_insert_with(|| offered.clone()).clone();
        for gone in listed.iter().filter(|name| !offered.contains(name)) {
            problems.push(format!("typed.json lists {place}.{gone}, which this schema does not have"));
        }
        let is_dropped = |name: &str| offered.iter().any(|it| it == name) && !listed.iter().any(|it| it == name);
        for needed in strings(&schema["required"]).filter(|name| is_sent && is_dropped(name)) {
            problems.push(format!("we send {place}, which requires {needed}; list that in typed.json"));
        }

        for keyword in ["required", "enum"] {
            drop_strings(schema, keyword, is_dropped);
        }
        if let Some(fields) = schema.get_mut("properties").and_then(Value::as_object_mut) {
            fields.retain(|name, _| !is_dropped(name));
            for (name, field) in fields.iter_mut().filter(|(_, field)| field.get("properties").is_some()) {
                problems.extend(self.apply(&format!("{place}.{name}"), field, is_sent));
            }
        }
        for keyword in ["oneOf", "anyOf"] {
            let Some(variants) = schema.get_mut(keyword).and_then(Value::as_array_mut) else { continue };
            variants.retain(|variant| !variant_names(variant).iter().all(|name| is_dropped(name)));
            if variants.is_empty() {
                remove_keyword(schema, keyword);
                continue;
            }
            for variant in variants {
                drop_strings(variant, "enum", is_dropped);
                let place = format!("{place}.{}", variant_names(variant)[0]);
                let body = match only_key(variant).map(str::to_owned) {
                    Some(key) => &mut variant["properties"][key],
                    None => variant,
                };
                if body.get("properties").is_some() {
                    problems.extend(self.apply(&place, body, is_sent));
                }
            }
        }
        problems
    }
}

/// Its fields, values and variants. A variant's tag is none of them, since it cannot be left out.
fn names_in(schema: &Value) -> Vec<String> {
    let tag = tag_of(schema).map(|(field, _)| field);
    let fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
    let mut names: Vec<_> = fields.filter(|name| Some(name.as_str()) != tag).cloned().collect();
    names.extend(strings(&schema["enum"]).map(str::to_owned));
    for variant in [&schema["oneOf"], &schema["anyOf"]].into_iter().filter_map(Value::as_array).flatten() {
        names.extend(variant_names(variant));
    }
    names
}

/// One name, or one for each value if the variant is a choice of strings.
fn variant_names(variant: &Value) -> Vec<String> {
    let values: Vec<_> = strings(&variant["enum"]).map(str::to_owned).collect();
    if !values.is_empty() {
        return values;
    }
    let name = variant["const"]
        .as_str()
        .or(tag_of(variant).map(|(_, value)| value))
        .or(only_key(variant))
        .or(variant["title"].as_str())
        .or(reference(variant))
        .or(reference(&variant["allOf"][0]))
        .or(variant["type"].as_str());
    vec![name.unwrap_or("any").to_owned()]
}

/// The required field that has one fixed value, and that value.
fn tag_of(schema: &Value) -> Option<(&str, &str)> {
    strings(&schema["required"]).find_map(|name| {
        let field = &schema["properties"][name];
        let only_value = field["enum"].as_array().filter(|values| values.len() == 1).map(|values| &values[0]);
        Some((name, only_value.unwrap_or(&field["const"]).as_str()?))
    })
}

/// serde may also tag a variant by wrapping it in an object with one key.
fn only_key(variant: &Value) -> Option<&str> {
    let fields = variant["properties"].as_object()?;
    let is_wrapper = fields.len() == 1 && variant["additionalProperties"] == false;
    fields.keys().next().filter(|_| is_wrapper).map(String::as_str)
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn drop_strings(schema: &mut Value, keyword: &str, is_dropped: impl Fn(&str) -> bool) {
    if let Some(values) = schema.get_mut(keyword).and_then(Value::as_array_mut) {
        values.retain(|value| !value.as_str().is_some_and(&is_dropped));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn select(lists: Value, mut schema: Value, is_sent: bool) -> Result<Value, String> {
        let problems = Selection::deserialize(lists).unwrap().apply("A", &mut schema, is_sent);
        if problems.is_empty() { Ok(schema) } else { Err(problems.join("\n")) }
    }

    fn variant(tag: &str, field: &str) -> Value {
        json!({"properties": {"type": {"const": tag}, field: {}}, "required": ["type"]})
    }

    #[test]
    fn an_unlisted_field_is_dropped() {
        let schema = json!({"properties": {"a": {}, "b": {}}, "required": ["a", "b"]});
        let selected = select(json!({"A": ["a"]}), schema, false).unwrap();
        assert_eq!(selected, json!({"properties": {"a": {}}, "required": ["a"]}));
    }

    #[test]
    fn unlisted_values_and_variants_are_dropped() {
        let schema = json!({"oneOf": [{"enum": ["x", "y"]}, {"const": "z"}, variant("v", "a"), variant("w", "a")]});
        let selected = select(json!({"A": ["x", "v"]}), schema, false).unwrap();
        assert_eq!(selected, json!({"oneOf": [{"enum": ["x"]}, variant("v", "a")]}));
    }

    #[test]
    fn a_variant_keeps_its_tag_with_no_field_listed() {
        let selected = select(json!({"A.v": []}), json!({"oneOf": [variant("v", "a")]}), true).unwrap();
        assert_eq!(selected, json!({"oneOf": [{"properties": {"type": {"const": "v"}}, "required": ["type"]}]}));
    }

    #[test]
    fn a_place_with_no_list_gets_a_full_one() {
        let mut selection = Selection::default();
        let mut schema = json!({"properties": {"id": {}}, "oneOf": [variant("v", "a")]});
        assert_eq!(selection.apply("A", &mut schema, true), [""; 0]);
        assert_eq!(json!(selection), json!({"A": ["id", "v"], "A.v": ["a"]}));
    }

    #[test]
    fn a_listed_name_that_is_gone_is_an_error() {
        let error = select(json!({"A": ["gone"]}), json!({"properties": {"a": {}}}), false).unwrap_err();
        assert_eq!(error, "typed.json lists A.gone, which this schema does not have");
    }

    #[test]
    fn what_we_send_cannot_leave_out_a_required_field() {
        let error = select(json!({"A": []}), json!({"properties": {"a": {}}, "required": ["a"]}), true).unwrap_err();
        assert_eq!(error, "we send A, which requires a; list that in typed.json");
    }
}
