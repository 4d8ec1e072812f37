//! Each protocol's methods and definitions. A definition is compiled when it is first needed.

mod dispatch;
mod explain;
mod extensions;
mod unknown_fields;

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, HashMap},
};

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
pub use dexly_codegen::methods::Method;
use dexly_codegen::{
    built_in,
    bundle::{Bundle, address_of},
    methods::Sender,
    protocols::Family,
    versions,
};
use dexly_schema::{acp, bridge, codex};
use jsonschema::Validator;
use serde::Serialize;
use serde_json::{Map, Value, json};

use self::explain::Cause;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// A whole port: the extension is the client, and the host the agent
    Bridge,
    /// The Codex app-server
    Codex,
    /// The Agent Client Protocol, version 1
    Acp,
}

pub enum Verdict {
    /// With the pointers of the fields that the schema does not mention.
    Valid(Vec<String>),
    Invalid(Vec<Cause>),
}

impl Verdict {
    pub fn distance(&self) -> Distance {
        match self {
            Self::Valid(unknown) => Distance { wrong_fields: 0, unknown_fields: unknown.len() },
            Self::Invalid(causes) => Distance { wrong_fields: causes.len(), unknown_fields: 0 },
        }
    }
}

/// Smaller is closer to the schema. The fields are compared in their order.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub struct Distance {
    pub wrong_fields: usize,
    pub unknown_fields: usize,
}

/// The schemas of all three protocols.
pub struct Catalogue {
    bridge: Schemas,
    codex: Schemas,
    acp: Schemas,
}

impl Default for Catalogue {
    fn default() -> Self {
        Self {
            bridge: Schemas::pinned(Protocol::Bridge, bridge::METHODS, bridge::DEFINITIONS),
            codex: Schemas::pinned(Protocol::Codex, codex::METHODS, codex::DEFINITIONS),
            acp: Schemas::pinned(Protocol::Acp, acp::METHODS, acp::DEFINITIONS),
        }
    }
}

impl Catalogue {
    pub fn of(&self, protocol: Protocol) -> &Schemas {
        match protocol {
            Protocol::Bridge => &self.bridge,
            Protocol::Codex => &self.codex,
            Protocol::Acp => &self.acp,
        }
    }

    /// Puts another version in a pin's place, and says of which protocol.
    pub fn replace(&mut self, name: &str, protocol: Option<Protocol>) -> Result<Protocol> {
        let usual = if protocol == Some(Protocol::Acp) { Family::Acp } else { Family::Codex };
        let (family, loaded) = versions::load(built_in::unpack()?.path(), name, usual)?;
        let reached = loaded.reached()?.definitions;
        let all: Vec<_> = reached.keys().map(|name| json!({ "$ref": address_of(name) })).collect();
        jsonschema::draft202012::new(&json!({ "anyOf": all, "$defs": reached }))
            .map_err(|error| anyhow!("{name} is no valid schema at {}", error.instance_path()))?;

        let schemas = if family == Family::Acp { &mut self.acp } else { &mut self.codex };
        let bundle = with_extensions(schemas.protocol, loaded.bundle);
        ensure!(schemas.bundle.set(bundle).is_ok(), "{name} is the second --schema of its protocol; give one");
        schemas.methods = method_table(schemas.protocol, loaded.methods);
        Ok(schemas.protocol)
    }
}

pub struct Schemas {
    pub protocol: Protocol,
    methods: BTreeMap<String, Method>,
    pinned_text: &'static str,
    bundle: OnceCell<Bundle>,
    compiled: RefCell<HashMap<String, Compiled>>,
}

struct Compiled {
    /// The schema as it is published gives the verdict.
    validator: Validator,
    /// Its unions are rewritten, so that an error names the wrong field.
    explainer: OnceCell<Validator>,
}

impl Schemas {
    fn pinned(protocol: Protocol, table: &[dexly_schema::Method], pinned_text: &'static str) -> Self {
        let methods = method_table(protocol, table.iter().map(method_of_row).collect());
        Self { protocol, methods, pinned_text, bundle: OnceCell::new(), compiled: RefCell::default() }
    }

    fn bundle(&self) -> &Bundle {
        self.bundle.get_or_init(|| {
            let definitions = serde_json::from_str(self.pinned_text).expect("generated from JSON");
            with_extensions(self.protocol, Bundle { file: String::new(), definitions })
        })
    }

    pub fn method(&self, name: &str) -> Option<&Method> {
        self.methods.get(name)
    }

    pub fn examine(&self, definition: &str, value: &Value) -> Verdict {
        const PROVEN: &str = "a test compiles the pins, and `replace` any other version";
        let bundle = self.bundle();
        let mut compiled = self.compiled.borrow_mut();
        let schema = || bundle.standalone(definition).expect(PROVEN);
        let compile = |schema: Value| jsonschema::draft202012::new(&schema).expect(PROVEN);
        if !compiled.contains_key(definition) {
            compiled
                .insert(definition.to_owned(), Compiled { validator: compile(schema()), explainer: OnceCell::new() });
        }
        let Compiled { validator, explainer } = &compiled[definition];
        if validator.is_valid(value) {
            return Verdict::Valid(unknown_fields::find(&bundle.definitions, definition, value));
        }
        let causes = explain::causes(explainer.get_or_init(|| compile(dispatch::by_tags(schema()))), value);
        Verdict::Invalid(if causes.is_empty() { explain::causes(validator, value) } else { causes })
    }

    pub fn examine_result(&self, method: &Method, result: &Value) -> Verdict {
        // ACP's own examples answer with null where there is nothing to say.
        let empty = Value::Object(Map::new());
        let result = if result.is_null() && self.protocol == Protocol::Acp { &empty } else { result };
        method.result.as_ref().map_or(Verdict::Valid(Vec::new()), |definition| self.examine(definition, result))
    }

    /// The `data.dexly` of an ACP error.
    pub fn examine_error_facts(&self, facts: &Value) -> Verdict {
        self.examine(&extensions::definition("ErrorFacts"), facts)
    }

    /// Whether ACP leaves this method's name to extensions.
    pub fn is_extension(&self, method: &str) -> bool {
        self.protocol == Protocol::Acp && method.starts_with('_')
    }

    /// The request that `result` answers, by its fields, for a log that lacks the request.
    pub fn answered_by(&self, result: &Value, asker: Sender) -> Option<&Method> {
        let fields: Vec<_> = result.as_object()?.keys().filter(|field| *field != "_meta").collect();
        let shared = |method: &Method| {
            let schema = method.result.as_ref().and_then(|name| self.bundle().definitions.get(name));
            schema.map_or(0, |schema| fields.iter().filter(|field| schema["properties"].get(field).is_some()).count())
        };
        let may_be_asked = |method: &&Method| asker == Sender::Either || method.sender == asker;
        // Other agents have fields of the same names as our extensions do, such as `models`.
        let may_fit = |method: &&Method| {
            !self.is_extension(&method.name) || matches!(self.examine_result(method, result), Verdict::Valid(_))
        };
        let requests = || self.methods.values().filter(may_be_asked).filter(may_fit);
        let most = requests().map(shared).max().filter(|most| *most > 0 && most * 2 >= fields.len())?;
        // Of twins such as `session/new` and `session/fork`, the shorter name is the more common.
        let closeness = |method: &&Method| (self.examine_result(method, result).distance(), method.name.len());
        requests().filter(|method| shared(method) == most).min_by_key(closeness)
    }
}

fn method_of_row(row: &dexly_schema::Method) -> Method {
    Method {
        name: row.name.to_owned(),
        sender: match row.sender {
            dexly_schema::Sender::Client => Sender::Client,
            dexly_schema::Sender::Agent => Sender::Agent,
            dexly_schema::Sender::Either => Sender::Either,
        },
        is_request: row.is_request,
        params: row.params.map(str::to_owned),
        params_required: row.params_required,
        result: row.result.map(str::to_owned),
    }
}

fn method_table(protocol: Protocol, mut methods: Vec<Method>) -> BTreeMap<String, Method> {
    if protocol == Protocol::Acp {
        methods.extend(extensions::methods());
    }
    methods.into_iter().map(|method| (method.name.clone(), method)).collect()
}

fn with_extensions(protocol: Protocol, mut bundle: Bundle) -> Bundle {
    if protocol == Protocol::Acp {
        extensions::add_to(&mut bundle);
    }
    bundle
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_methods_definitions_compile_and_refuse_junk() {
        let catalogue = Catalogue::default();
        for schemas in [&catalogue.bridge, &catalogue.codex, &catalogue.acp] {
            for definition in schemas.methods.values().flat_map(|method| method.params.iter().chain(&method.result)) {
                assert!(
                    schemas.examine(definition, &json!(7)).distance().wrong_fields > 0,
                    "{definition} accepts a number"
                );
            }
        }
    }

    #[test]
    fn a_schema_of_draft7_refuses_what_a_validator_of_draft7_does() {
        let text = json!({"$ref": "#/definitions/Text%20(1)"});
        let values = json!([
            "a", "abc", 1, [], ["a"], [1], ["a", 1], ["a", "b"], {}, {"a": 1}, {"a": "x"}, {"a": 1, "b": 1}, {"a": 1, "b": "x"},
        ]);
        for schema in [
            json!({"items": [text, {"type": "integer"}]}),
            json!({"items": [{}], "additionalItems": text}),
            json!({"items": [{}], "additionalItems": false}),
            json!({"items": text, "additionalItems": false}),
            json!({"dependencies": {"a": ["b"], "b": {"properties": {"b": text}}}}),
            json!({"$ref": "#/definitions/Text%20(1)", "maxLength": 1}),
            json!({"prefixItems": [text], "unevaluatedProperties": false, "dependentRequired": {"a": ["b"]}}),
            json!({"$id": "#anchor", "contains": text, "minContains": 2}),
            json!({"patternProperties": {"^a": text}, "if": text, "then": {"minLength": 2}}),
        ] {
            let root = json!({
                "$schema": "http://json-schema.org/draft-07/schema#",
                "allOf": [{"$ref": "#/definitions/A"}],
                "definitions": {"A": schema, "Text (1)": {"type": "string"}},
            });
            let draft7 = jsonschema::draft7::new(&root).unwrap();
            let schemas = Schemas::pinned(Protocol::Codex, &[], "");
            schemas.bundle.set(Bundle::flatten("x.json", &root).unwrap()).unwrap();
            for value in values.as_array().unwrap() {
                let is_valid = matches!(schemas.examine("A", value), Verdict::Valid(_));
                assert_eq!(is_valid, draft7.is_valid(value), "{value} under {schema}");
            }
        }
    }
}
