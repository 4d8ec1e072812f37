//! Compares two versions of a protocol, as one of its sides sees them.
//!
//! What we send may only be accepted more widely. What we read must keep its fields and types; new
//! values and variants are additions, since clients pass over those that they do not know. So one that
//! vanishes while another appears may have been renamed, and is a break.

use std::collections::{BTreeMap, BTreeSet};

use dexly_codegen::{
    bundle::Bundle,
    methods::{Method, Sender},
    protocols::Protocol,
};
use serde_json::{Value, json};

use super::{
    overlap::{Choices, Shape},
    shape::{Form, fields, forms, is_required},
};

const ADDED: &str = "was added";
/// Nothing tells whether another value of these is wider, so each change counts as narrower.
const UNORDERED_CONSTRAINTS: [&str; 7] =
    ["pattern", "multipleOf", "uniqueItems", "contains", "propertyNames", "dependentRequired", "dependencies"];

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
enum Direction {
    Sent,
    Read,
}

/// Sorted with the breaking ones first.
#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Change {
    pub is_compatible: bool,
    pub place: String,
    pub what: String,
}

/// Each change in `methods`, with the methods that it shows in. `sides` are those that we are.
pub fn compare(old: &Protocol, new: &Protocol, methods: &[String], sides: &[Sender]) -> BTreeMap<Change, Vec<String>> {
    let mut changes = BTreeMap::<_, Vec<_>>::new();
    for name in methods {
        let mut walk = Walk { old: &old.bundle, new: &new.bundle, seen: BTreeSet::new(), changes: BTreeSet::new() };
        for side in sides {
            walk.method(old.method(name), new.method(name), *side);
        }
        for change in walk.changes {
            changes.entry(change).or_default().push(name.clone());
        }
    }
    // What breaks one direction may be an addition in the other.
    let breaks = changes.keys().filter(|change| !change.is_compatible);
    let broken_fields: BTreeSet<_> = breaks.map(|change| change.place.clone()).collect();
    changes.retain(|change, _| !(change.what == ADDED && broken_fields.contains(&change.place)));
    changes
}

struct Walk<'a> {
    old: &'a Bundle,
    new: &'a Bundle,
    /// Pairs of definitions and variants already compared. Types can be recursive.
    seen: BTreeSet<(String, Option<String>, Form, Direction)>,
    changes: BTreeSet<Change>,
}

impl Walk<'_> {
    fn note(&mut self, is_compatible: bool, place: &str, what: &str) {
        self.changes.insert(Change { is_compatible, place: place.to_owned(), what: what.to_owned() });
    }

    fn method(&mut self, was: Option<&Method>, is: Option<&Method>, side: Sender) {
        let (was, is) = match (was, is) {
            (Some(was), Some(is)) if is.sender == was.sender && is.is_request == was.is_request => (was, is),
            (Some(was), _) => return self.note(false, &was.name, "was removed"),
            (None, Some(is)) => return self.note(true, &is.name, ADDED),
            (None, None) => return,
        };
        let (there, back) = if [side, Sender::Either].contains(&was.sender) {
            (Direction::Sent, Direction::Read)
        } else {
            (Direction::Read, Direction::Sent)
        };
        if there == Direction::Sent && is.params_required && !was.params_required {
            self.note(false, &was.name, "now requires params");
        }
        for (part, before, after, direction) in
            [("params", &was.params, &is.params, there), ("result", &was.result, &is.result, back)]
        {
            match (before, after) {
                (Some(before), Some(after)) => {
                    self.value(before, &json!({ "$ref": before }), &json!({ "$ref": after }), direction)
                }
                (Some(_), None) => self.note(false, &was.name, &format!("has no {part} definition that can be found")),
                _ => {}
            }
        }
    }

    fn value(&mut self, place: &str, old: &Value, new: &Value, direction: Direction) {
        let old_choices = Choices::of(self.old, old);
        let new_choices = Choices::of(self.new, new);
        let old = forms(self.old, old, &BTreeMap::new());
        let new = forms(self.new, new, &old);
        let covers = |general: &Form, form: &Form| {
            general.kind == "any"
                || (general.case.is_none()
                    && (general.kind == form.kind || (general.kind == "number" && form.kind == "integer")))
        };
        let name = |form: &Form| {
            form.case
                .clone()
                .unwrap_or_else(|| if form.kind == "any" { "any value".to_owned() } else { form.kind.clone() })
        };
        for (form, was) in &old {
            let own_place = was.definition.as_deref().filter(|_| form.case.is_some()).unwrap_or(place);
            let shape = Shape { bundle: self.old, form, schema: &was.schema };
            let overlaps = new_choices.overlaps(shape);
            if overlaps > 0 && overlaps > old_choices.overlaps(shape) {
                self.note(
                    false,
                    own_place,
                    &format!("now refuses {}, which two variants of its oneOf match", name(form)),
                );
            }
            match new.get(form) {
                Some(is)
                    if was.definition.as_ref().is_none_or(|name| {
                        self.seen.insert((name.clone(), is.definition.clone(), form.clone(), direction))
                    }) =>
                {
                    let base = was.definition.as_deref().unwrap_or(place);
                    let place = form.case.as_ref().map_or(base.to_owned(), |case| format!("{base}({case})"));
                    self.body(&place, &form.kind, &was.schema, &is.schema, direction);
                }
                Some(_) => {}
                None if new.keys().any(|general| covers(general, form)) => {}
                None if direction == Direction::Sent => {
                    self.note(false, own_place, &format!("no longer accepts {}", name(form)))
                }
                None => {
                    let may_be_renamed =
                        form.case.is_some() && new.keys().any(|is| is.case.is_some() && !old.contains_key(is));
                    self.note(!may_be_renamed, own_place, &format!("is no longer sent as {}", name(form)))
                }
            }
        }
        for (form, is) in
            new.iter().filter(|(form, _)| !old.contains_key(form) && !old.keys().any(|general| covers(general, form)))
        {
            let own_place = is.definition.as_deref().filter(|_| form.case.is_some()).unwrap_or(place);
            let extends_a_choice =
                old.keys().any(|known| known.case.is_some() && (form.case.is_some() || known.kind == form.kind));
            match direction {
                Direction::Sent => self.note(true, own_place, &format!("now also accepts {}", name(form))),
                Direction::Read => self.note(extends_a_choice, own_place, &format!("may now be {}", name(form))),
            }
        }
    }

    fn body(&mut self, place: &str, kind: &str, old: &Value, new: &Value, direction: Direction) {
        for (keyword, sign) in [
            ("minimum", 1.0),
            ("exclusiveMinimum", 1.0),
            ("minLength", 1.0),
            ("minItems", 1.0),
            ("minProperties", 1.0),
            ("maximum", -1.0),
            ("exclusiveMaximum", -1.0),
            ("maxLength", -1.0),
            ("maxItems", -1.0),
            ("maxProperties", -1.0),
        ] {
            let bound = |schema: &Value| schema[keyword].as_f64().map(|bound| bound * sign);
            if direction == Direction::Sent && bound(new) > bound(old) {
                self.note(false, place, &format!("now has {keyword} {}", new[keyword]));
            }
        }
        for keyword in UNORDERED_CONSTRAINTS {
            let constrains = !matches!(new[keyword], Value::Null | Value::Bool(false));
            if direction == Direction::Sent && constrains && new[keyword] != old[keyword] {
                self.note(false, place, &format!("now has {keyword} {}", new[keyword]));
            }
        }
        for keyword in ["items", "additionalProperties"]
            .into_iter()
            .filter(|keyword| old[keyword].is_object() && new[keyword].is_object())
        {
            self.value(&format!("{place}[]"), &old[keyword], &new[keyword], direction);
        }
        let length = |schema: &Value| schema["prefixItems"].as_array().map_or(0, Vec::len);
        for index in 0..length(old).max(length(new)) {
            let was = old["prefixItems"].get(index).unwrap_or(&old["items"]);
            let is = new["prefixItems"].get(index).unwrap_or(&new["items"]);
            self.value(&format!("{place}[{index}]"), was, is, direction);
        }
        let names = [old, new].into_iter().filter(|_| kind == "object").flat_map(fields);
        for name in names.collect::<BTreeSet<_>>() {
            let place = format!("{place}.{name}");
            let was = old["properties"].get(name);
            let is = new["properties"].get(name);
            match (was, is, direction, is_required(old, name), is_required(new, name)) {
                (_, None, ..) => self.note(false, &place, "was removed"),
                (_, _, Direction::Sent, false, true) => self.note(false, &place, "is now required"),
                (_, _, Direction::Read, true, false) => self.note(false, &place, "may now be absent"),
                (None, ..) => self.note(true, &place, ADDED),
                _ => {}
            }
            if let (Some(was), Some(is)) = (was, is) {
                self.value(&place, was, is, direction);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use dexly_codegen::protocols::MethodList;

    use super::*;

    fn protocol(sender: Sender, params: Value) -> Protocol {
        let method = Method {
            name: "m".into(),
            sender,
            is_request: false,
            params: Some("P".into()),
            params_required: true,
            result: None,
        };
        Protocol {
            bundle: Bundle::flatten("t", &json!({ "$defs": { "P": params } })).unwrap(),
            methods: vec![method],
            list: MethodList::default(),
        }
    }

    fn breaks(old: &Protocol, new: &Protocol) -> Vec<String> {
        compare(old, new, &["m".into()], &[Sender::Client])
            .into_keys()
            .filter(|change| !change.is_compatible)
            .map(|change| format!("{} {}", change.place, change.what))
            .collect()
    }

    #[test]
    fn each_kind_of_change_breaks_only_in_its_direction() {
        let field = |schema: Value| json!({ "properties": { "a": schema, "again": { "$ref": "#/$defs/P" } } });
        let required = |schema: Value| json!({ "properties": { "a": schema, "again": { "$ref": "#/$defs/P" } }, "required": ["a"] });
        let (none, text) =
            (json!({ "properties": { "again": { "$ref": "#/$defs/P" } } }), || json!({ "type": "string" }));
        let choice = |values: &[&str]| field(json!({ "type": "string", "enum": values }));
        let variants = |tags: &[&str]| {
            field(
                json!({ "oneOf": tags.iter().map(|tag| json!({ "properties": { "type": { "enum": [tag] } }, "required": ["type"] })).collect::<Vec<_>>() }),
            )
        };
        // The old and new schema; what breaks when we send it, and when we read it.
        for (old, new, when_sent, when_read) in [
            (field(text()), none.clone(), "P.a was removed", "P.a was removed"),
            (none.clone(), field(text()), "", ""),
            (none, required(text()), "P.a is now required", ""),
            (field(text()), required(text()), "P.a is now required", ""),
            (required(text()), field(text()), "", "P.a may now be absent"),
            (field(json!({ "type": ["string", "null"] })), field(text()), "P.a no longer accepts null", ""),
            (field(text()), field(json!({ "anyOf": [text(), { "type": "null" }] })), "", "P.a may now be null"),
            (
                field(json!({ "type": "number" })),
                field(json!({ "type": "integer" })),
                "P.a no longer accepts number",
                "",
            ),
            (field(text()), choice(&["x"]), "P.a no longer accepts string", ""),
            (choice(&["x"]), choice(&["x", "y"]), "", ""),
            (choice(&["x", "y"]), choice(&["x"]), "P.a no longer accepts \"y\"", ""),
            (choice(&["x", "y"]), choice(&["x", "z"]), "P.a no longer accepts \"y\"", "P.a is no longer sent as \"y\""),
            (
                variants(&["x", "y"]),
                variants(&["x", "z"]),
                "P.a no longer accepts type=\"y\"",
                "P.a is no longer sent as type=\"y\"",
            ),
            (field(text()), field(json!({ "type": "string", "maxLength": 9 })), "P.a now has maxLength 9", ""),
            (field(text()), field(json!({ "type": "string", "pattern": "^a" })), "P.a now has pattern \"^a\"", ""),
            (field(json!({ "type": "string", "pattern": "^a" })), field(text()), "", ""),
            (
                field(json!({ "type": "object" })),
                field(json!({ "type": "object", "dependentRequired": { "x": ["y"] } })),
                r#"P.a now has dependentRequired {"x":["y"]}"#,
                "",
            ),
            (
                field(json!({ "type": "array", "items": text() })),
                field(json!({ "type": "array", "items": { "type": "integer" } })),
                "P.a[] no longer accepts string",
                "P.a[] may now be integer",
            ),
        ] {
            for (sender, expected) in [(Sender::Client, when_sent), (Sender::Agent, when_read)] {
                assert_eq!(
                    breaks(&protocol(sender, old.clone()), &protocol(sender, new.clone())).join("; "),
                    expected,
                    "{old} to {new} from {sender:?}"
                );
            }
        }
    }

    #[test]
    fn a_variant_that_gains_a_second_shape_breaks_nothing() {
        let shape = |name: &str| json!({ "properties": { name: {} }, "required": [name] });
        let image = |shapes: Value| json!({ "properties": { "type": { "enum": ["image"] } }, "required": ["type"], "anyOf": shapes });
        let old = image(json!([shape("url")]));
        let new = image(json!([shape("fileId"), shape("url")]));
        assert!(breaks(&protocol(Sender::Client, old.clone()), &protocol(Sender::Client, new.clone())).is_empty());
        assert!(!breaks(&protocol(Sender::Client, new), &protocol(Sender::Client, old)).is_empty());
    }

    #[test]
    fn a_variant_with_two_shapes_may_gain_an_optional_field() {
        let shape = |name: &str| json!({ "properties": { name: {} }, "required": [name] });
        let old = json!({ "properties": {}, "anyOf": [shape("fileId"), shape("url")] });
        let mut new = old.clone();
        new["properties"]["detail"] = json!({});
        assert!(breaks(&protocol(Sender::Client, old), &protocol(Sender::Client, new)).is_empty());
    }

    #[test]
    fn a_removed_method_breaks_and_a_new_one_does_not() {
        let old = protocol(Sender::Client, json!({}));
        let mut new = protocol(Sender::Client, json!({}));
        new.methods.clear();
        assert_eq!(breaks(&old, &new), ["m was removed"]);
        assert!(breaks(&new, &old).is_empty());
    }

    #[test]
    fn the_answer_to_codexs_request_is_something_that_we_send() {
        let asking = |result: Value| {
            let mut protocol = protocol(Sender::Agent, result);
            (protocol.methods[0].params, protocol.methods[0].result) = (None, Some("P".into()));
            protocol
        };
        let old = json!({ "properties": {} });
        let new = json!({ "properties": { "a": {} }, "required": ["a"] });
        assert_eq!(breaks(&asking(old), &asking(new)), ["P.a is now required"]);
    }

    #[test]
    fn a_position_of_a_tuple_is_compared() {
        let tuple =
            |kind: &str| protocol(Sender::Client, json!({ "type": "array", "prefixItems": [{}, { "type": kind }] }));
        assert_eq!(breaks(&tuple("string"), &tuple("integer")), ["P[1] no longer accepts string"]);
    }

    #[test]
    fn an_added_variant_breaks_only_a_one_of_whose_earlier_values_it_matches() {
        let word = json!({ "type": "string", "const": "a" });
        let tagged = |tag: &str| json!({ "properties": { "type": { "const": tag }, "id": {} }, "required": ["type"] });
        let needing = |name: &str| json!({ "properties": { name: {} }, "required": [name] });
        // The earlier variant, the added one, and what is then refused.
        for (earlier, added, refused) in [
            (word.clone(), json!({ "type": "string" }), Some("\"a\"")),
            (word.clone(), json!({ "enum": ["a", "b"] }), Some("\"a\"")),
            (word.clone(), json!({}), Some("\"a\"")),
            (word.clone(), json!({ "type": "string", "const": "b" }), None),
            (word.clone(), json!({ "type": "string", "not": { "enum": ["a"] } }), None),
            (word, tagged("a"), None),
            (json!({ "type": "integer" }), json!({ "type": "number" }), Some("integer")),
            (tagged("a"), tagged("a"), Some("type=\"a\"")),
            (tagged("a"), json!({ "type": "object" }), Some("type=\"a\"")),
            (tagged("a"), needing("id"), Some("type=\"a\"")),
            (tagged("a"), needing("url"), None),
            (tagged("a"), tagged("b"), None),
        ] {
            for sender in [Sender::Client, Sender::Agent] {
                let overlaps = |keyword: &str| {
                    let old = protocol(sender, json!({ keyword: [earlier] }));
                    let mut found = breaks(&old, &protocol(sender, json!({ keyword: [earlier, added] })));
                    found.retain(|line| line.contains("two variants"));
                    found
                };
                let expected = refused.map(|it| format!("P now refuses {it}, which two variants of its oneOf match"));
                assert_eq!(overlaps("oneOf"), Vec::from_iter(expected), "{earlier} and {added}");
                assert_eq!(overlaps("anyOf"), [""; 0]);
            }
        }
    }

    #[test]
    fn an_overlap_that_was_there_before_is_no_change() {
        let same = protocol(Sender::Client, json!({ "oneOf": [{ "const": "a" }, { "type": "string" }] }));
        assert_eq!(breaks(&same, &same), [""; 0]);
    }
}
