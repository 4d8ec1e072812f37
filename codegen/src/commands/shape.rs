//! A schema as the set of forms that a value may take, however the schema happens to spell them.

use std::collections::BTreeMap;

use dexly_codegen::bundle::{Bundle, reference};
use serde_json::{Map, Value};

/// What tells one form of a value from the others.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Form {
    /// A JSON type, or `any`.
    pub kind: String,
    /// One value of an enum, or the tag of one variant.
    pub case: Option<String>,
}

pub struct Body {
    /// The definition that it comes from, if it is one.
    pub definition: Option<String>,
    pub schema: Value,
}

/// A variant may itself come in several shapes, such as an image by `url` or by `fileId`. The one with the
/// fields that `earlier` has keeps the variant's name, and the others are named by their fields.
pub fn forms(bundle: &Bundle, schema: &Value, earlier: &BTreeMap<Form, Body>) -> BTreeMap<Form, Body> {
    let mut bodies = alternatives(bundle, schema, None);
    bodies.sort_by_cached_key(|body| {
        let was = earlier.get(&Form { kind: "object".into(), case: tag(&body.schema) });
        was.map_or(0, |was| fields(&was.schema).filter(|name| body.schema["properties"].get(name).is_none()).count())
    });
    let mut forms = BTreeMap::new();
    for body in bodies {
        let kinds: Vec<String> = match &body.schema["type"] {
            Value::Null => vec![if body.schema.get("properties").is_some() { "object" } else { "any" }.to_owned()],
            Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            kind => kind.as_str().map(str::to_owned).into_iter().collect(),
        };
        for kind in kinds {
            let values = body.schema["enum"]
                .as_array()
                .cloned()
                .or_else(|| body.schema.get("const").map(|value| vec![value.clone()]));
            let cases = match values.filter(|_| kind != "null") {
                Some(values) => {
                    values.iter().filter(|value| !value.is_null()).map(|value| Some(value.to_string())).collect()
                }
                None => vec![tag(&body.schema).filter(|_| kind == "object")],
            };
            for case in cases {
                let mut form = Form { kind: kind.clone(), case };
                let variant = form.case.clone().unwrap_or("object".to_owned());
                // By the required fields if they suffice, so that a new optional one does not rename it.
                for only_required in [true, false] {
                    if kind == "object" && forms.contains_key(&form) {
                        let names =
                            fields(&body.schema).filter(|name| !only_required || is_required(&body.schema, name));
                        let mut names: Vec<_> = names.map(String::as_str).collect();
                        names.sort_unstable();
                        form.case = Some(format!("{variant} with {}", names.join("+")));
                    }
                }
                forms.insert(form, Body { definition: body.definition.clone(), schema: body.schema.clone() });
            }
        }
    }
    forms
}

/// serde tags a variant with a constant field, or by being an object with one key.
fn tag(schema: &Value) -> Option<String> {
    let properties = schema["properties"].as_object()?;
    let constant = properties.iter().filter(|(name, _)| is_required(schema, name)).find_map(|(name, property)| {
        let value = property["enum"]
            .as_array()
            .filter(|values| values.len() == 1)
            .map(|values| &values[0])
            .or(property.get("const"));
        value.map(|value| format!("{name}={value}"))
    });
    let only_key =
        properties.keys().next().filter(|_| properties.len() == 1 && schema["additionalProperties"] == false);
    constant.or_else(|| only_key.map(|key| format!("{{{key}}}")))
}

fn alternatives(bundle: &Bundle, schema: &Value, definition: Option<&str>) -> Vec<Body> {
    let target = reference(schema).or_else(|| reference(&schema["allOf"][0]));
    // Beside an `anyOf`, Codex uses `oneOf` only to say that the variants exclude each other.
    let mut all: Vec<_> = match (target, schema["anyOf"].as_array().or(schema["oneOf"].as_array())) {
        (Some(name), _) => {
            bundle.definitions.get(name).map(|target| alternatives(bundle, target, Some(name))).unwrap_or_default()
        }
        (None, Some(variants)) => {
            variants.iter().flat_map(|variant| alternatives(bundle, variant, definition)).collect()
        }
        (None, None) => {
            let schema = if schema.is_object() { schema.clone() } else { Value::Object(Map::new()) };
            return vec![Body { definition: definition.map(str::to_owned), schema }];
        }
    };
    // Fields beside a union belong to each of its variants. ACP puts a variant's tag beside its reference.
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        for body in &mut all {
            body.schema["properties"][name] = property.clone();
            let mut required = body.schema["required"].as_array().cloned().unwrap_or_default();
            required.extend(is_required(schema, name).then(|| name.as_str().into()));
            body.schema["required"] = required.into();
        }
    }
    all
}

pub fn is_required(schema: &Value, field: &str) -> bool {
    schema["required"].as_array().is_some_and(|required| required.iter().any(|name| name == field))
}

pub fn fields(schema: &Value) -> impl Iterator<Item = &String> {
    schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys())
}
