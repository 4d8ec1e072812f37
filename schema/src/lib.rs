//! Types, validators, constants and method tables, generated from the JSON beside this crate.
//!
//! Generated types drop unknown fields. Use them to read or create a message, never to relay one.

mod validation;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
pub use validation::Violation;

macro_rules! generated {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[allow(clippy::all, rustdoc::all, dead_code, irrefutable_let_patterns)]
        pub mod $name {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
        }
    };
}

generated!(
    /// The protocol between the extension and the host.
    bridge
);
generated!(
    /// The Codex app-server protocol. Enums read values that they do not know as `Unrecognized`.
    codex
);
generated!(
    /// The Agent Client Protocol, version 1.
    acp
);
generated!(
    /// What we add to ACP.
    extensions
);
generated!(
    /// The tools that the host gives an agent, and the messages that carry their calls.
    tools
);
generated!(
    /// The host's name, extension ids, agent ids and frame limit.
    host
);
generated!(
    /// Each pinned agent's compatibility file, and the well-known agents.
    compatibility
);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    Client,
    Agent,
    Either,
}

/// A row of a protocol's method table. `params` and `result` name definitions, where the schema has them.
#[derive(Debug)]
pub struct Method {
    pub name: &'static str,
    pub sender: Sender,
    pub is_request: bool,
    pub params: Option<&'static str>,
    pub params_required: bool,
    pub result: Option<&'static str>,
}

/// The params of a request or notification.
pub trait Params: Serialize + DeserializeOwned {
    const METHOD: &'static str;
}

pub trait Request: Params {
    type Response: Serialize + DeserializeOwned;
}

/// The value of one key in an ACP `_meta`. `extensions.schema.json` says in which `_meta` it may stand.
pub trait Meta: Serialize + DeserializeOwned {
    const KEY: &'static str;

    /// `None` if it is absent or has another shape, since ACP lets a peer put anything there.
    fn read(meta: &Option<Map<String, Value>>) -> Option<Self> {
        Self::deserialize(meta.as_ref()?.get(Self::KEY)?).ok()
    }

    fn add_to(&self, meta: &mut Option<Map<String, Value>>) {
        meta.get_or_insert_default().insert(Self::KEY.to_owned(), to_json(self));
    }

    /// A `_meta` with nothing else in it.
    fn to_meta(&self) -> Option<Map<String, Value>> {
        let mut meta = None;
        self.add_to(&mut meta);
        meta
    }
}

/// A generated type's value, for a field that takes any JSON.
pub fn to_json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("generated types have only string keys")
}

/// The requests, or the notifications, that one side sends and that have types.
pub trait Calls: Sized {
    /// `None` for any other method.
    fn read(method: &str, params: &str) -> Option<serde_json::Result<Self>>;
}

/// A row of `known-agents.json`: an ACP agent that is offered when its command is on PATH.
#[derive(Debug)]
pub struct KnownAgent {
    pub id: &'static str,
    pub label: &'static str,
    pub command: &'static str,
    pub args: &'static [&'static str],
    pub env: &'static [(&'static str, &'static str)],
    /// An unrelated program has the same command.
    pub has_namesake: bool,
    pub adapter_for: Option<Adapted>,
    pub install_command: &'static str,
    pub login_command: &'static str,
    pub key: Option<ApiKey>,
}

/// A program that speaks ACP only through an adapter, which is installed apart from it.
#[derive(Debug)]
pub struct Adapted {
    pub label: &'static str,
    pub command: &'static str,
}

#[derive(Debug)]
pub struct ApiKey {
    pub variable: &'static str,
    /// Where the agent reads that variable with no shell. It ends the sentence "Put it".
    pub place: &'static str,
}

/// What every compatibility file says about its agent.
#[derive(Debug)]
pub struct AgentFacts {
    pub id: &'static str,
    pub label: &'static str,
    pub protocol: bridge::AgentProtocol,
    pub beta: bool,
    pub distribution: bridge::Distribution,
    pub version: &'static str,
    pub arguments: &'static [&'static str],
    pub auth_command: Option<&'static str>,
    pub minimum_node_version: Option<&'static str>,
    capabilities: &'static str,
}

impl AgentFacts {
    pub fn capabilities(&self) -> bridge::AgentCapabilities {
        serde_json::from_str(self.capabilities).expect("a test reads every compatibility file")
    }
}
