//! What the generated validators are made of. A test in `conformance` holds them to the `jsonschema` library.

use std::fmt;

use serde_json::Value;

/// One keyword of a schema.
pub(crate) enum Rule {
    Types(&'static [&'static str]),
    /// `enum` or `const`.
    Words(&'static [&'static str]),
    MinLength(usize),
    MaxLength(usize),
    Required(&'static [&'static str]),
    Property(&'static str, &'static [Rule]),
    Items(&'static [Rule]),
    NullOr(&'static [Rule]),
}

/// A schema violation that names the field and never quotes its value, which may be a prompt or a secret.
#[derive(Debug, PartialEq)]
pub struct Violation {
    pub pointer: String,
    pub problem: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pointer.as_str() {
            "" => out.write_str(&self.problem),
            pointer => write!(out, "{pointer}: {}", self.problem),
        }
    }
}

pub(crate) fn check(rules: &[Rule], value: &Value) -> Result<(), Violation> {
    rules.iter().try_for_each(|rule| rule.check(value))
}

fn check_part(rules: &[Rule], part: &Value, key: impl fmt::Display) -> Result<(), Violation> {
    check(rules, part).map_err(|inner| Violation { pointer: format!("/{key}{}", inner.pointer), ..inner })
}

impl Rule {
    fn check(&self, value: &Value) -> Result<(), Violation> {
        let problem = match (self, value) {
            (Self::Types(types), _) if !types.contains(&type_of(value)) => {
                format!("the value is not of type {}", choice(types))
            }
            (Self::Words(words), _) if !words.iter().any(|word| value == word) => {
                format!("the value is not one of {}", choice(words))
            }
            (Self::MinLength(least), Value::String(text)) if text.chars().count() < *least => {
                format!("the value is shorter than {}", characters(*least))
            }
            (Self::MaxLength(most), Value::String(text)) if text.chars().count() > *most => {
                format!("the value is longer than {}", characters(*most))
            }
            (Self::Required(names), Value::Object(fields)) => {
                let Some(missing) = names.iter().find(|name| !fields.contains_key(**name)) else { return Ok(()) };
                format!("{missing:?} is a required property")
            }
            (Self::Property(name, rules), _) => {
                let Some(field) = value.get(name) else { return Ok(()) };
                return check_part(rules, field, name);
            }
            (Self::Items(rules), Value::Array(items)) => {
                return items.iter().enumerate().try_for_each(|(index, item)| check_part(rules, item, index));
            }
            (Self::NullOr(rules), _) if !value.is_null() => return check(rules, value),
            _ => return Ok(()),
        };
        Err(Violation { pointer: String::new(), problem })
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// `"a", "b" or "c"`.
fn choice(words: &[&str]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| format!("{word:?}")).collect();
    match quoted.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => quoted.concat(),
    }
}

fn characters(count: usize) -> String {
    if count == 1 { "1 character".to_owned() } else { format!("{count} characters") }
}
