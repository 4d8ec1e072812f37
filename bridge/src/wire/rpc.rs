//! The little of JSON-RPC that the relay needs to answer for a message that it cannot deliver.

use serde_json::{Value, json};

use super::fields;

pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;

/// Who is left waiting when a message is lost, and on which id.
#[derive(Debug, PartialEq)]
pub enum Waiting {
    /// It was a request.
    Sender(Value),
    /// It was a response.
    Receiver(Value),
}

/// Reads a message or its skeleton.
pub fn waiting(message: &str) -> Option<Waiting> {
    let ([id, method], _) = fields::pick(message, ["id", "method"]);
    let id = fields::read::<Value>(id).filter(|id| id.is_string() || id.is_number())?;
    Some(if method.is_some() { Waiting::Sender(id) } else { Waiting::Receiver(id) })
}

pub fn error(id: &Value, code: i64, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}
