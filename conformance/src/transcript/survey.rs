//! What must be known before a log is judged: its protocol, and whose messages it has.

use clap::ValueEnum;
use dexly_codegen::methods::Sender;
use serde::Serialize;
use serde_json::Value;

use super::shapes::Entry;
use crate::schemas::{Catalogue, Protocol, Schemas};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Sides {
    Both,
    Client,
    Agent,
}

/// The protocol, if only one can have this message.
pub fn protocol(catalogue: &Catalogue, message: &Value) -> Option<Protocol> {
    let message = message.get(0).unwrap_or(message);
    if message["kind"].is_string() && message.get("method").is_none() {
        return Some(Protocol::Bridge);
    }
    let fits = |protocol: &Protocol| match (message["method"].as_str(), catalogue.of(*protocol)) {
        (Some("initialize"), _) => {
            let params = &message["params"];
            let is_acp = ["protocolVersion", "clientCapabilities"].iter().any(|field| params.get(field).is_some());
            if *protocol == Protocol::Acp { is_acp } else { !is_acp && params.get("clientInfo").is_some() }
        }
        (Some(name), schemas) => schemas.method(name).is_some(),
        (None, schemas) => schemas.answered_by(&message["result"], Sender::Either).is_some(),
    };
    let fitting: Vec<_> = [Protocol::Acp, Protocol::Codex].into_iter().filter(fits).collect();
    fitting.first().copied().filter(|_| fitting.len() == 1)
}

/// `None` where that is ambiguous. It reads no further than it must.
pub fn sides(schemas: &Schemas, entries: impl Iterator<Item = Entry>) -> Option<Sides> {
    let mut has_client = false;
    let mut has_agent = false;
    let mut has_client_result = false;
    let mut has_unexplained_response = false;
    // Both sides number their requests alike, so an id shows an answer only while one request is all there is.
    let mut requests = 0;
    let mut first_id = Value::Null;
    for Entry { from, message, .. } in entries {
        let sender = match (from, message["method"].as_str()) {
            (Sender::Either, Some(name)) => {
                if let Some(id) = message.get("id") {
                    requests += 1;
                    first_id = if requests == 1 { id.clone() } else { Value::Null };
                }
                schemas.method(name).map_or(Sender::Either, |method| method.sender)
            }
            (Sender::Either, None) => match schemas.answered_by(&message["result"], Sender::Either) {
                Some(method) if method.sender == Sender::Client => Sender::Agent,
                Some(_) => {
                    has_client_result = true;
                    Sender::Client
                }
                None if has_client && requests == 1 && message["id"] == first_id => Sender::Agent,
                None => {
                    has_unexplained_response = true;
                    Sender::Either
                }
            },
            (labelled, _) => labelled,
        };
        has_client |= sender == Sender::Client;
        has_agent |= sender == Sender::Agent;
        if has_client && has_agent {
            return Some(Sides::Both);
        }
    }
    // A client that answers has been asked, and a log with both sides would show that.
    match (has_client, has_agent) {
        (true, _) if has_client_result || !has_unexplained_response => Some(Sides::Client),
        (_, true) => Some(Sides::Agent),
        _ => None,
    }
}
