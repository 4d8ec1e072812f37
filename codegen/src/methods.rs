//! Reads each protocol's table of method, params and result out of its schema.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::bundle::{Bundle, reference};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Sender {
    Client,
    Agent,
    Either,
}

/// `params` and `result` name definitions.
#[derive(Clone, Debug)]
pub struct Method {
    pub name: String,
    pub sender: Sender,
    pub is_request: bool,
    pub params: Option<String>,
    pub params_required: bool,
    pub result: Option<String>,
}

/// Codex ties methods to params only. The result of `XParams` is `XResponse`, unless `results` says otherwise.
pub fn codex(bundle: &Bundle, results: &BTreeMap<String, String>) -> anyhow::Result<Vec<Method>> {
    let mut methods = Vec::new();
    for union in ["ClientRequest", "ClientNotification", "ServerRequest", "ServerNotification"] {
        let sender = if union.starts_with("Client") { Sender::Client } else { Sender::Agent };
        let is_request = union.ends_with("Request");
        for variant in bundle.get(union)?["oneOf"].as_array().into_iter().flatten() {
            let properties = &variant["properties"];
            let Some(name) = properties["method"]["enum"][0].as_str() else {
                anyhow::bail!("{}: a variant of definition {union} names no method", bundle.file);
            };
            let params = reference(&properties["params"]).or_else(|| reference(&properties["params"]["anyOf"][0]));
            let by_convention =
                params.and_then(|params| params.strip_suffix("Params")).map(|stem| format!("{stem}Response"));
            let result = results.get(name).cloned().or(by_convention);
            methods.push(Method {
                name: name.to_owned(),
                sender,
                is_request,
                params: params.map(str::to_owned),
                params_required: variant["required"]
                    .as_array()
                    .is_some_and(|required| required.contains(&"params".into())),
                result: result.filter(|result| is_request && bundle.definitions.contains_key(result)),
            });
        }
    }
    Ok(methods)
}

/// ACP marks definitions with `x-method`, and with `x-side` for the side that handles the method.
pub fn acp(bundle: &Bundle) -> Vec<Method> {
    marked(bundle, "Response", |schema| match schema["x-side"].as_str() {
        Some("agent") => Sender::Client,
        Some("client") => Sender::Agent,
        _ => Sender::Either,
    })
}

/// The bridge's "params" is the whole request, since its fields stand beside `kind`.
pub fn bridge(bundle: &Bundle) -> Vec<Method> {
    marked(bundle, "Result", |_| Sender::Client)
}

/// What we add to ACP is all asked by the client.
pub fn extensions(bundle: &Bundle) -> Vec<Method> {
    marked(bundle, "Response", |_| Sender::Client)
}

fn marked(bundle: &Bundle, result_suffix: &str, sender: impl Fn(&Value) -> Sender) -> Vec<Method> {
    let calls = bundle.definitions.iter().filter(|(name, _)| !name.ends_with(result_suffix));
    calls
        .filter_map(|(name, schema)| {
            let result = name.strip_suffix("Request").map(|stem| format!("{stem}{result_suffix}"));
            Some(Method {
                name: schema["x-method"].as_str()?.to_owned(),
                sender: sender(schema),
                is_request: result.is_some(),
                params: Some(name.clone()),
                params_required: schema.get("required").is_some(),
                result,
            })
        })
        .collect()
}
