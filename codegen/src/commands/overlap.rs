//! Finds the values that two variants of a `oneOf` accept, and that it therefore refuses.
//!
//! Patterns and bounds are not compared, so in doubt two variants overlap.

use std::collections::BTreeMap;

use dexly_codegen::bundle::{Bundle, reference};
use serde_json::Value;

use super::shape::{Body, Form, fields, forms, is_required};

/// One form, with the definitions that its fields refer to.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub bundle: &'a Bundle,
    pub form: &'a Form,
    pub schema: &'a Value,
}

/// The variants of each `oneOf` that a schema leads to without entering a field.
pub struct Choices<'a> {
    bundle: &'a Bundle,
    unions: Vec<Vec<Variant>>,
}

struct Variant {
    accepted: BTreeMap<Form, Body>,
    /// By its `not`.
    refused: BTreeMap<Form, Body>,
}

impl<'a> Choices<'a> {
    pub fn of(bundle: &'a Bundle, schema: &Value) -> Self {
        let mut choices = Self { bundle, unions: Vec::new() };
        choices.collect(schema);
        choices
    }

    fn collect(&mut self, schema: &Value) {
        let bundle = self.bundle;
        if let Some(target) = reference(schema).and_then(|name| bundle.definitions.get(name)) {
            self.collect(target);
        }
        for keyword in ["allOf", "anyOf", "oneOf"] {
            for part in schema[keyword].as_array().into_iter().flatten() {
                self.collect(part);
            }
        }
        if let Some(variants) = schema["oneOf"].as_array() {
            let variant = |schema: &Value| Variant {
                accepted: forms_of(bundle, schema),
                refused: schema.get("not").map(|not| forms_of(bundle, not)).unwrap_or_default(),
            };
            self.unions.push(variants.iter().map(variant).collect());
        }
    }

    /// How many pairs of variants may both accept one value of this shape.
    pub fn overlaps(&self, value: Shape<'_>) -> usize {
        let mut count = 0;
        for union in &self.unions {
            let mut earlier: Vec<Vec<Shape<'_>>> = Vec::new();
            for variant in union {
                if shapes(self.bundle, &variant.refused).any(|refused| may_accept(refused, value)) {
                    continue;
                }
                let accepting: Vec<_> =
                    shapes(self.bundle, &variant.accepted).filter(|shape| may_accept(*shape, value)).collect();
                let meets = |other: &Shape<'_>| accepting.iter().any(|shape| share_a_value(*shape, *other));
                count += earlier.iter().filter(|others| others.iter().any(meets)).count();
                earlier.push(accepting);
            }
        }
        count
    }
}

fn forms_of(bundle: &Bundle, schema: &Value) -> BTreeMap<Form, Body> {
    forms(bundle, schema, &BTreeMap::new())
}

fn shapes<'a>(bundle: &'a Bundle, forms: &'a BTreeMap<Form, Body>) -> impl Iterator<Item = Shape<'a>> {
    forms.iter().map(move |(form, body)| Shape { bundle, form, schema: &body.schema })
}

/// A value has only the fields that its own shape names.
fn may_accept(variant: Shape<'_>, value: Shape<'_>) -> bool {
    let mut required = variant.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let has_any_field = value.schema.get("properties").is_none();
    let has_required = has_any_field || required.all(|name| value.schema["properties"].get(name).is_some());
    has_required && share_a_value(variant, value)
}

fn share_a_value(one: Shape<'_>, other: Shape<'_>) -> bool {
    forms_meet(one.form, other.form) && allows_required_fields(one, other) && allows_required_fields(other, one)
}

fn allows_required_fields(shape: Shape<'_>, of: Shape<'_>) -> bool {
    fields(of.schema).filter(|name| is_required(of.schema, name)).all(|name| {
        let Some(field) = shape.schema["properties"].get(name) else {
            return shape.schema["additionalProperties"] != false;
        };
        let required = &of.schema["properties"][name];
        let allowed = forms_of(shape.bundle, field);
        forms_of(of.bundle, required).keys().any(|form| allowed.keys().any(|other| forms_meet(form, other)))
    })
}

/// By the type and the fixed value alone.
fn forms_meet(one: &Form, other: &Form) -> bool {
    // An object's case is only a name for it.
    let fixed_value = |form: &Form| form.case.clone().filter(|_| form.kind != "object");
    if let (Some(one), Some(other)) = (fixed_value(one), fixed_value(other)) {
        return one == other;
    }
    let one = json_type(one);
    let other = json_type(other);
    one == other || one == "any" || other == "any"
}

/// An `enum` may come without a `type`.
fn json_type(form: &Form) -> &str {
    let fixed_value = form.case.as_ref().and_then(|case| serde_json::from_str(case).ok());
    match (form.kind.as_str(), fixed_value) {
        ("any", Some(Value::String(_))) => "string",
        ("any", Some(Value::Bool(_))) => "boolean",
        ("any", Some(Value::Number(_))) | ("integer", _) => "number",
        (kind, _) => kind,
    }
}
