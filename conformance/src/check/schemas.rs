//! One protocol's definitions, each compiled when it is first needed.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
};

use dexly_schema::{Method, acp, bridge, codex};
use jsonschema::Validator;
use serde_json::{Value, json};

use super::{Finding, explain, unknown_fields};
use crate::transcript::Protocol;

pub struct Schemas {
    pub protocol: Protocol,
    pub methods: &'static [Method],
    text: &'static str,
    definitions: OnceCell<Value>,
    validators: RefCell<HashMap<&'static str, Validator>>,
}

/// Where in a transcript a value stands.
pub struct Place<'a> {
    pub line: usize,
    pub method: &'a str,
    pub pointer: &'a str,
}

impl Schemas {
    pub fn new(protocol: Protocol) -> Self {
        let (methods, text) = match protocol {
            Protocol::Bridge => (bridge::METHODS, bridge::DEFINITIONS),
            Protocol::Codex => (codex::METHODS, codex::DEFINITIONS),
            Protocol::Acp => (acp::METHODS, acp::DEFINITIONS),
        };
        Self { protocol, methods, text, definitions: OnceCell::new(), validators: RefCell::default() }
    }

    pub fn method(&self, name: &str) -> Option<&'static Method> {
        self.methods.iter().find(|method| method.name == name)
    }

    /// The violations in `value`, or if it has none, its unknown fields.
    pub fn examine(
        &self,
        definition: &'static str,
        value: &Value,
        Place { line, method, pointer }: Place<'_>,
    ) -> Vec<Finding> {
        let definitions =
            self.definitions.get_or_init(|| serde_json::from_str(self.text).expect("generated from JSON"));
        let mut validators = self.validators.borrow_mut();
        let validator = validators.entry(definition).or_insert_with(|| {
            let schema = json!({ "$ref": format!("#/$defs/{definition}"), "$defs": definitions });
            jsonschema::draft202012::new(&schema).expect("a test compiles every definition")
        });
        if validator.is_valid(value) {
            let unknown = unknown_fields::find(definitions, &definitions[definition], value).into_iter();
            return unknown
                .map(|field| Finding::notice(line, method, format!("{pointer}{field}"), "is not in the schema"))
                .collect();
        }
        let causes = explain::causes(&validator.iter_errors(value).collect::<Vec<_>>()).into_iter();
        causes
            .map(|cause| Finding::violation(line, method, format!("{pointer}{}", cause.pointer), cause.problem))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_methods_definitions_compile_and_refuse_junk() {
        for schemas in [Protocol::Bridge, Protocol::Codex, Protocol::Acp].map(Schemas::new) {
            for definition in schemas.methods.iter().flat_map(|method| method.params.into_iter().chain(method.result)) {
                let findings = schemas.examine(definition, &json!(7), Place { line: 1, method: "", pointer: "" });
                assert!(!findings.is_empty(), "{definition} accepts a number");
            }
        }
    }
}
