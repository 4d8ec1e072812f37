//! Turns validation errors into the fields that are wrong. A failed `oneOf` by itself names none, and quotes the whole value.

use std::collections::HashSet;

use jsonschema::{ValidationError, Validator, error::ValidationErrorKind as Kind};
use serde_json::Value;

use crate::json::items;

#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Cause {
    pub pointer: String,
    pub problem: String,
    /// The values that would have been right, where the schema lists them.
    allowed: Vec<String>,
    is_wrong_type: bool,
}

pub fn causes(validator: &Validator, value: &Value) -> Vec<Cause> {
    distinct(validator.iter_errors(value).flat_map(|error| causes_of(&error)))
}

fn distinct(causes: impl Iterator<Item = Cause>) -> Vec<Cause> {
    let mut seen = HashSet::new();
    // A value of the wrong type is also none of the allowed values, and one finding says enough.
    causes.filter(|cause| seen.insert(cause.pointer.clone())).collect()
}

fn causes_of(error: &ValidationError<'_>) -> Vec<Cause> {
    let pointer = error.instance_path().to_string();
    let plain = |pointer, problem| Cause {
        pointer,
        problem,
        allowed: Vec::new(),
        is_wrong_type: matches!(error.kind(), Kind::Type { .. }),
    };
    vec![match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => return closest_variant(&pointer, context),
        Kind::Required { property } => {
            plain(format!("{pointer}/{}", property.as_str().unwrap_or_default()), "is required and missing".into())
        }
        Kind::Constant { expected_value } => one_of(pointer, vec![expected_value.to_string()]),
        Kind::Enum { options } => one_of(pointer, items(options).map(Value::to_string).collect()),
        _ => plain(pointer, error.masked_with("").to_string().trim().to_owned()),
    }]
}

fn one_of(pointer: String, allowed: Vec<String>) -> Cause {
    let problem = format!("must be {}{}", if allowed.len() > 1 { "one of " } else { "" }, allowed.join(", "));
    Cause { pointer, problem, allowed, is_wrong_type: false }
}

/// The variant that the value meant to be is one whose type and tag it has.
fn closest_variant(union: &str, variants: &[Vec<ValidationError<'_>>]) -> Vec<Cause> {
    let variants: Vec<_> = variants
        .iter()
        .map(|errors| distinct(errors.iter().flat_map(causes_of)))
        .filter(|causes| !causes.is_empty())
        .collect();
    let of_its_type: Vec<_> = variants
        .iter()
        .filter(|causes| !causes.iter().any(|cause| cause.is_wrong_type && cause.pointer == union))
        .collect();
    let is_tag = |cause: &&Cause| match cause.pointer.strip_prefix(union) {
        Some("") => !cause.allowed.is_empty(),
        field => cause.allowed.len() == 1 && field.is_some_and(|field| field.matches('/').count() == 1),
    };
    let meant: Vec<_> = of_its_type.iter().filter(|causes| !causes.iter().any(|cause| is_tag(&cause))).collect();
    if let Some(fewest) = meant.iter().min_by_key(|causes| causes.len()) {
        // What every candidate objects to, such as a missing tag, is certain.
        let sets: Vec<HashSet<_>> = meant.iter().map(|causes| causes.iter().collect()).collect();
        let shared: Vec<_> =
            fewest.iter().filter(|cause| sets.iter().all(|set| set.contains(cause))).cloned().collect();
        return if shared.is_empty() { fewest.to_vec() } else { shared };
    }
    let tags: Vec<_> = of_its_type.iter().filter_map(|causes| causes.iter().find(is_tag)).collect();
    match tags.first() {
        Some(first) => vec![one_of(first.pointer.clone(), tags.iter().flat_map(|tag| tag.allowed.clone()).collect())],
        None => variants
            .iter()
            .flatten()
            .filter(|cause| cause.is_wrong_type && cause.pointer == union)
            .take(1)
            .cloned()
            .collect(),
    }
}
