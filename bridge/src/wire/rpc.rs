//! JSON-RPC messages that we create, and the ids of those that we cannot deliver.

use serde::Serialize;
use serde_json::{Value, json};

use super::{fields, payload};

/// ACP's way to cancel any request by its id.
pub const CANCEL_REQUEST: &str = "$/cancel_request";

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

pub fn request(id: u64, method: &str, params: impl Serialize) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

pub fn notification(method: &str, params: impl Serialize) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

pub fn result(id: &Value, result: impl Serialize) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": result })
}

/// A message of ours as a line for an agent.
pub fn line(message: &Value) -> Vec<u8> {
    payload::to_line(&message.to_string())
}

/// Reads what JavaScript would, half surrogate pairs aside. `None` if it is nested too deeply.
pub fn parse(json: &str) -> Option<Value> {
    serde_json::from_str(json).or_else(|_| serde_json::from_slice(&payload::to_line(json))).ok()
}
