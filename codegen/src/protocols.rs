//! The three protocols, loaded from `schema/`.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::{
    bundle::{Bundle, read_json, reference},
    methods::{self, Method},
};

pub const CODEX_BUNDLE: &str = "codex_app_server_protocol.schemas.json";
pub const ACP_UNSTABLE: &str = "schema.unstable.json";
/// The bridge's messages that belong to no method, and need types.
const BRIDGE_MESSAGES: [&str; 4] = ["HostResult", "HostError", "CodexEnvelope", "AgentEnvelope"];

/// A protocol that others publish.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Codex,
    Acp,
}

impl Family {
    pub fn name(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Acp => "acp",
        }
    }
}

/// One protocol's entry in `methods.json`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MethodList {
    /// What the extension uses.
    pub extension: Vec<String>,
    /// What our own code reads or creates, and so gets Rust types.
    pub typed: Vec<String>,
    /// What our own code handles as plain JSON.
    pub untyped: Vec<String>,
    /// Fields of typed methods that stay plain JSON, as `Definition.field`, since a type would drop or reorder a part.
    pub relayed_fields: Vec<String>,
    /// Fields and types in those methods that nobody reads, as `drift` names them.
    pub unread: Vec<String>,
    /// Results whose names break the convention.
    pub results: BTreeMap<String, String>,
    /// Methods taken from the unstable schema.
    pub unstable: Vec<String>,
    /// The fields that announce them, as `Definition.field`.
    pub unstable_fields: Vec<String>,
}

impl MethodList {
    pub fn in_use(&self) -> impl Iterator<Item = &String> {
        [&self.extension, &self.typed, &self.untyped].into_iter().flatten()
    }
}

#[derive(Deserialize)]
struct MethodLists {
    codex: MethodList,
    acp: MethodList,
}

#[derive(Clone)]
pub struct Protocol {
    pub bundle: Bundle,
    pub methods: Vec<Method>,
    pub list: MethodList,
}

pub struct Protocols {
    pub bridge: Protocol,
    pub codex: Protocol,
    pub acp: Protocol,
}

impl Protocols {
    pub fn load(schemas: &Path) -> Result<Self> {
        let lists: MethodLists = read_json(&schemas.join("methods.json"))?;

        let bundle = Bundle::load(&schemas.join("bridge.schema.json"))?;
        let bridge = Protocol::own(methods::bridge(&bundle), bundle);

        let vendored = |folder: &str, file: &str| Bundle::load(&schemas.join("vendor").join(folder).join(file));
        let codex = Protocol::codex(vendored("codex", CODEX_BUNDLE)?, lists.codex)?;
        let acp = Protocol::acp(vendored("acp", "schema.json")?, &vendored("acp", ACP_UNSTABLE)?, lists.acp)?;

        Ok(Self { bridge, codex, acp })
    }

    pub fn of(&self, family: Family) -> &Protocol {
        match family {
            Family::Codex => &self.codex,
            Family::Acp => &self.acp,
        }
    }

    /// The definitions of the bridge that get Rust types.
    pub fn bridge_definitions(&self) -> Result<Bundle> {
        self.bridge.bundle.prune(self.bridge.methods.iter().flat_map(definitions_of).chain(BRIDGE_MESSAGES))
    }
}

impl Protocol {
    /// One of ours, in which every method has types.
    pub fn own(methods: Vec<Method>, bundle: Bundle) -> Self {
        let typed = methods.iter().map(|method| method.name.clone()).collect();
        Self { bundle, methods, list: MethodList { typed, ..MethodList::default() } }
    }

    pub fn codex(bundle: Bundle, list: MethodList) -> Result<Self> {
        Ok(Self { methods: methods::codex(&bundle, &list.results)?, bundle, list })
    }

    /// Takes from `unstable` what the list names and `bundle` lacks.
    pub fn acp(mut bundle: Bundle, unstable: &Bundle, list: MethodList) -> Result<Self> {
        let wanted = methods::acp(unstable);
        let wanted = wanted.iter().filter(|method| list.unstable.contains(&method.name));
        let mut borrowed = unstable.prune(wanted.flat_map(definitions_of))?.definitions;
        for path in &list.unstable_fields {
            let (name, field) = split_field(path)?;
            let schema = unstable.definitions.get(name).and_then(|owner| owner["properties"].get(field));
            let stable =
                bundle.definitions.get_mut(name).and_then(|owner| owner.get_mut("properties")?.as_object_mut());
            if let (Some(schema), Some(stable)) = (schema, stable) {
                borrowed.extend(unstable.prune(reference(&schema["anyOf"][0]))?.definitions);
                stable.entry(field).or_insert_with(|| schema.clone());
            }
        }
        borrowed.append(&mut bundle.definitions);
        bundle.definitions = borrowed;
        Ok(Self { methods: methods::acp(&bundle), bundle, list })
    }

    /// The definitions that any method uses.
    pub fn reached(&self) -> Result<Bundle> {
        self.bundle.prune(self.methods.iter().flat_map(definitions_of))
    }

    pub fn method(&self, name: &str) -> Option<&Method> {
        self.methods.iter().find(|method| method.name == name)
    }

    pub(crate) fn typed_methods(&self) -> impl Iterator<Item = &Method> {
        self.methods.iter().filter(|method| self.list.typed.contains(&method.name))
    }
}

pub(crate) fn split_field(path: &str) -> Result<(&str, &str)> {
    path.split_once('.').with_context(|| format!("methods.json: {path} names no field"))
}

pub fn definitions_of(method: &Method) -> impl Iterator<Item = &str> {
    method.params.as_deref().into_iter().chain(method.result.as_deref())
}
