//! Rewrites schemas into shapes that typify 0.8 translates correctly. Validators never see these rewrites.
//!
//! Unprepared, ACP's unions become untagged enums whose tag is a free string, so every
//! permission outcome reads as the first variant: "cancelled".

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::bundle::{Bundle, reference, remove_keyword, walk};

/// For each union, the definition that carries the fields of a variant, by the variant's tag.
pub type Payloads = BTreeMap<String, BTreeMap<String, String>>;

pub fn normalise(bundle: &mut Bundle) -> Payloads {
    let published = bundle.definitions.clone();
    for schema in bundle.definitions.values_mut() {
        drop_later_variants(schema);
        merge_field_groups(schema, &published);
        walk(schema, &mut constant_to_enum);
        walk(schema, &mut drop_rejections);
        walk(schema, &mut tuple_to_draft7);
        any_of_to_one_of(schema);
    }
    let before_inlining = bundle.definitions.clone();
    let mut payloads = Payloads::new();
    for (name, schema) in &mut bundle.definitions {
        payloads.insert(name.clone(), inline_variants(schema, &before_inlining));
        name_variants(schema);
    }
    payloads
}

/// Some of ACP's unions end in a variant for the tags of later versions. It would make the whole enum untagged.
fn drop_later_variants(union: &mut Value) {
    if let Some(variants) = union.get_mut("anyOf").and_then(Value::as_array_mut) {
        variants.retain(|variant| !(variant["title"] == "other" && variant.get("not").is_some()));
    }
}

/// An object that has one of several groups of fields, with no tag to tell which, gets all of them as optional fields.
/// An elicitation is of a session or of a request in this way.
fn merge_field_groups(object: &mut Value, definitions: &BTreeMap<String, Value>) {
    let Some(variants) = object["anyOf"].as_array().filter(|_| object.get("properties").is_some()) else { return };
    let mut fields = Vec::new();
    for variant in variants {
        let group = reference(&variant["allOf"][0]).and_then(|name| definitions.get(name)?["properties"].as_object());
        match group {
            Some(group) if variant.get("properties").is_none() => fields.extend(group.clone()),
            _ => return,
        }
    }
    for (name, schema) in fields {
        object["properties"][name] = schema;
    }
    remove_keyword(object, "anyOf");
}

/// typify numbers an untagged union's variants unless each has a title. One without takes its fixed value's.
fn name_variants(union: &mut Value) {
    for variant in union.get_mut("oneOf").and_then(Value::as_array_mut).into_iter().flatten() {
        let mut fields = variant["properties"].as_object().into_iter().flat_map(|fields| fields.values());
        if variant.get("title").is_none()
            && let Some(fixed) = only_value(variant).or_else(|| fields.find_map(only_value))
        {
            variant["title"] = fixed;
        }
    }
}

fn only_value(schema: &Value) -> Option<Value> {
    match schema["enum"].as_array()?.as_slice() {
        [only] => Some(only.clone()),
        _ => None,
    }
}

/// typify recognises a tag only as a one-value `enum`.
fn constant_to_enum(schema: &mut Value) {
    if let Some(constant) = remove_keyword(schema, "const")
        && constant.is_string()
    {
        schema["enum"] = vec![constant].into();
    }
}

/// Types are for reading, so they accept more than validators do. typify panics on `not`, and turns
/// `additionalProperties: false` into a refusal of fields that a newer peer adds.
fn drop_rejections(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.shift_remove("not");
    let is_single_key_variant = keywords.get("properties").and_then(Value::as_object).is_some_and(|map| map.len() == 1)
        && keywords.contains_key("title");
    if keywords.get("additionalProperties") == Some(&Value::Bool(false)) && !is_single_key_variant {
        keywords.shift_remove("additionalProperties");
    }
}

/// typify knows a tuple only as a list in `items`.
fn tuple_to_draft7(schema: &mut Value) {
    let Some(positions) = remove_keyword(schema, "prefixItems") else { return };
    if let Some(further_items) = remove_keyword(schema, "items") {
        schema["additionalItems"] = further_items;
    }
    schema["items"] = positions;
}

/// typify makes a struct of flattened options out of `anyOf`.
fn any_of_to_one_of(schema: &mut Value) {
    if let Some(variants) = remove_keyword(schema, "anyOf") {
        schema["oneOf"] = variants;
    }
}

/// Copies each variant's `allOf: [$ref]` payload, and the properties beside the union, into the variant.
/// Returns the variants that are nothing but a tag and a payload.
fn inline_variants(union: &mut Value, definitions: &BTreeMap<String, Value>) -> BTreeMap<String, String> {
    let mut payloads = BTreeMap::new();
    let Some(keywords) = union.as_object_mut().filter(|keywords| keywords.contains_key("oneOf")) else {
        return payloads;
    };
    let shared =
        json!({"properties": keywords.shift_remove("properties"), "required": keywords.shift_remove("required")});
    for variant in keywords["oneOf"].as_array_mut().into_iter().flatten() {
        let payload = reference(&variant["allOf"][0]).and_then(|name| definitions.get_key_value(name));
        if let Some((name, payload)) = payload.filter(|(_, payload)| payload.get("properties").is_some()) {
            let own: Vec<_> = variant["properties"].as_object().into_iter().flat_map(|map| map.values()).collect();
            if let ([tag], None) = (own.as_slice(), shared["properties"].as_object())
                && let Some(tag) = tag["enum"][0].as_str()
            {
                payloads.insert(tag.to_owned(), name.clone());
            }
            remove_keyword(variant, "allOf");
            absorb(variant, payload);
        }
        absorb(variant, &shared);
    }
    payloads
}

fn absorb(variant: &mut Value, source: &Value) {
    for (name, property) in source["properties"].as_object().into_iter().flatten() {
        variant["type"] = "object".into();
        if variant["properties"].get(name).is_none() {
            variant["properties"][name] = property.clone();
        }
    }
    if let Some(more) = source["required"].as_array() {
        let mut required = variant["required"].as_array().cloned().unwrap_or_default();
        required.extend(more.iter().cloned());
        variant["required"] = required.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(pass: fn(&mut Value), mut schema: Value, expected: Value) {
        walk(&mut schema, &mut { pass });
        assert_eq!(schema, expected);
    }

    #[test]
    fn a_string_constant_becomes_an_enum_but_a_property_named_const_stays() {
        check(
            constant_to_enum,
            json!({"properties": {"const": {"const": "a"}, "flag": {"type": "boolean", "const": true}}}),
            json!({"properties": {"const": {"enum": ["a"]}, "flag": {"type": "boolean"}}}),
        );
    }

    #[test]
    fn rejections_are_dropped_except_where_they_mark_a_single_key_variant() {
        check(drop_rejections, json!({"not": {}, "additionalProperties": false}), json!({}));
        let variant = json!({"title": "V", "properties": {"v": {}}, "additionalProperties": false});
        check(drop_rejections, variant.clone(), variant);
    }

    #[test]
    fn a_variant_is_named_for_its_fixed_value() {
        let mut union =
            json!({"oneOf": [{"enum": ["a"]}, {"properties": {"type": {"enum": ["b"]}}}, {"title": "c"}, {}]});
        name_variants(&mut union);
        let titles: Vec<_> =
            union["oneOf"].as_array().unwrap().iter().map(|variant| variant["title"].as_str()).collect();
        assert_eq!(titles, [Some("a"), Some("b"), Some("c"), None]);
    }

    #[test]
    fn only_the_variant_for_later_tags_is_dropped() {
        let mut union =
            json!({"anyOf": [{"title": "a", "not": {}}, {"title": "other"}, {"title": "other", "not": {}}]});
        drop_later_variants(&mut union);
        assert_eq!(union, json!({"anyOf": [{"title": "a", "not": {}}, {"title": "other"}]}));
    }

    #[test]
    fn groups_of_fields_with_no_tag_become_optional_fields() {
        let definitions = [
            ("A".to_owned(), json!({"properties": {"a": {}}, "required": ["a"]})),
            ("B".to_owned(), json!({"properties": {"b": {}}, "required": ["b"]})),
        ];
        let groups = json!([{"allOf": [{"$ref": "#/$defs/A"}]}, {"allOf": [{"$ref": "#/$defs/B"}]}]);
        let mut object = json!({"properties": {"id": {}}, "anyOf": groups});
        merge_field_groups(&mut object, &definitions.into());
        assert_eq!(object, json!({"properties": {"id": {}, "a": {}, "b": {}}}));
    }

    #[test]
    fn any_of_becomes_one_of() {
        check(any_of_to_one_of, json!({"anyOf": [true]}), json!({"oneOf": [true]}));
    }

    #[test]
    fn a_variant_absorbs_its_payload() {
        let definitions =
            [("Selected".to_owned(), json!({"properties": {"optionId": {}}, "required": ["optionId"]}))].into();
        let mut union = json!({"oneOf": [
            {"properties": {"outcome": {"enum": ["selected"]}}, "required": ["outcome"], "allOf": [{"$ref": "#/$defs/Selected"}]},
        ]});
        let payloads = inline_variants(&mut union, &definitions);
        assert_eq!(json!(payloads), json!({"selected": "Selected"}));
        assert_eq!(
            union["oneOf"][0],
            json!({"type": "object", "properties": {"outcome": {"enum": ["selected"]}, "optionId": {}}, "required": ["outcome", "optionId"]})
        );
    }

    #[test]
    fn a_variant_absorbs_the_properties_beside_its_union() {
        let mut union = json!({"properties": {"id": {}}, "required": ["id"], "oneOf": [{"properties": {"a": {}}}]});
        assert!(inline_variants(&mut union, &BTreeMap::new()).is_empty());
        assert_eq!(
            union,
            json!({"oneOf": [{"type": "object", "properties": {"a": {}, "id": {}}, "required": ["id"]}]})
        );
    }

    #[test]
    fn a_tuple_is_spelled_as_in_draft7() {
        let expected = json!({"items": [true], "additionalItems": false});
        check(tuple_to_draft7, json!({"prefixItems": [true], "items": false}), expected);
    }
}
