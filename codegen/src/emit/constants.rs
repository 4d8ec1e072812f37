//! Constants from the compatibility files, `host.json` and the bridge schema.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result, bail};
use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::bundle::{Bundle, read_json};

/// One constant for each message `kind`.
pub fn kinds(bridge: &Bundle) -> TokenStream {
    let kinds =
        bridge.definitions.values().filter_map(|schema| schema["properties"]["kind"]["const"].as_str()).map(|kind| {
            let name = format_ident!("{}", kind.to_shouty_snake_case());
            quote!(pub const #name: &str = #kind;)
        });
    quote!(pub mod kind { #(#kinds)* })
}

pub fn host(schemas: &Path, bridge: &Bundle) -> Result<TokenStream> {
    let path = schemas.join("host.json");
    let constants = constants(&path, &read_json(&path)?)?;
    let version = bridge.get("HostMetadata")?["properties"]["agentProtocolVersion"]["const"].as_i64();
    let version =
        version.with_context(|| format!("{}: definition HostMetadata fixes no agentProtocolVersion", bridge.file))?;
    Ok(quote!(#constants pub const AGENT_PROTOCOL_VERSION: i64 = #version;))
}

/// A module for each agent in `host.json`, from its compatibility file, and the table of well-known agents.
pub fn compatibility(schemas: &Path) -> Result<TokenStream> {
    let host = read_json::<Value>(&schemas.join("host.json"))?;
    let mut modules = vec![known_agents(schemas)?];
    for id in host["agentIds"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        let path = schemas.join(format!("{id}-compatibility.json"));
        let mut fields: Map<String, Value> = read_json(&path)?;
        let mut take =
            |name: &str| fields.shift_remove(name).with_context(|| format!("{}: {name} is missing", path.display()));
        let variant = |value: Value| format_ident!("{}", value.as_str().unwrap_or("Invalid").to_upper_camel_case());
        let protocol = variant(take("protocol")?);
        let distribution = variant(take("distribution")?);
        let capabilities = take("capabilities")?.to_string();
        let optional =
            |key: &str| fields.get(key).and_then(Value::as_str).map_or(quote!(None), |text| quote!(Some(#text)));
        let auth_command = optional("authCommand");
        let minimum_node_version = optional("minimumNodeVersion");
        let constants = constants(&path, &fields)?;
        let module = format_ident!("{id}");
        modules.push(quote! {
            pub mod #module {
                #constants
                pub const FACTS: crate::AgentFacts = crate::AgentFacts {
                    id: #id,
                    label: LABEL,
                    protocol: crate::bridge::AgentProtocol::#protocol,
                    beta: BETA,
                    distribution: crate::bridge::Distribution::#distribution,
                    version: VERSION,
                    arguments: ARGUMENTS,
                    auth_command: #auth_command,
                    minimum_node_version: #minimum_node_version,
                    capabilities: #capabilities,
                };
            }
        });
    }
    Ok(quote!(#(#modules)*))
}

/// A row of `known-agents.json`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct KnownAgent {
    id: String,
    label: String,
    command: String,
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    has_namesake: bool,
    adapter_for: Option<Adapted>,
    install_command: String,
    login_command: String,
    /// Only the panel shows it.
    #[serde(rename = "loginHint")]
    _login_hint: Option<String>,
    key: Option<ApiKey>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Adapted {
    label: String,
    command: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ApiKey {
    variable: String,
    place: String,
}

fn known_agents(schemas: &Path) -> Result<TokenStream> {
    let rows = read_json::<Vec<KnownAgent>>(&schemas.join("known-agents.json"))?.into_iter().map(known_agent);
    Ok(quote!(pub const KNOWN_AGENTS: &[crate::KnownAgent] = &[#(#rows),*];))
}

fn known_agent(row: KnownAgent) -> TokenStream {
    let KnownAgent { id, label, command, args, has_namesake, install_command, login_command, .. } = row;
    let env = row.env.iter().map(|(name, value)| quote!((#name, #value)));
    let adapter_for = match row.adapter_for {
        Some(Adapted { label, command }) => quote!(Some(crate::Adapted { label: #label, command: #command })),
        None => quote!(None),
    };
    let key = match row.key {
        Some(ApiKey { variable, place }) => quote!(Some(crate::ApiKey { variable: #variable, place: #place })),
        None => quote!(None),
    };
    quote!(crate::KnownAgent {
        id: #id,
        label: #label,
        command: #command,
        args: &[#(#args),*],
        env: &[#(#env),*],
        has_namesake: #has_namesake,
        adapter_for: #adapter_for,
        install_command: #install_command,
        login_command: #login_command,
        key: #key,
    })
}

fn constants(path: &Path, fields: &Map<String, Value>) -> Result<TokenStream> {
    let mut tokens = TokenStream::new();
    for (key, value) in fields {
        let name = format_ident!("{}", key.to_shouty_snake_case());
        tokens.extend(match value {
            Value::String(text) => quote!(pub const #name: &str = #text;),
            Value::Bool(flag) => quote!(pub const #name: bool = #flag;),
            Value::Number(number) if number.is_u64() => {
                let number = number.as_u64().map(Literal::u64_unsuffixed);
                quote!(pub const #name: usize = #number;)
            }
            Value::Array(items) if items.iter().all(Value::is_string) => {
                let items = items.iter().filter_map(Value::as_str);
                quote!(pub const #name: &[&str] = &[#(#items),*];)
            }
            Value::Object(map) if map.values().all(Value::is_string) => {
                let keys = map.keys();
                let values = map.values().filter_map(Value::as_str);
                quote!(pub const #name: &[(&str, &str)] = &[#((#keys, #values)),*];)
            }
            _ => bail!("{}: {key} must be text, a boolean, a whole number, or a list or map of text", path.display()),
        });
    }
    Ok(tokens)
}
