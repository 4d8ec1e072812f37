//! The shapes that a logged message comes in: ours, Zed's, the ACP inspector's, and bare.

use dexly_codegen::methods::Sender;
use serde_json::{Map, Value, json};

use super::records::Record;
use crate::json::{integer, parse};

pub const NO_ENTRY: &str = "the line is no message in the shape of the others";
/// A structured logger's line has one of these.
const LOG_FIELDS: [&str; 3] = ["level", "severity", "msg"];

#[derive(Clone)]
pub struct Entry {
    pub line: usize,
    /// `Either` where the log does not show it.
    pub from: Sender,
    pub message: Value,
    /// It is a response, and could as well be the other side's.
    pub is_guessed: bool,
    /// It says that both sides were recorded.
    pub is_of_both: bool,
}

impl Entry {
    pub fn new(line: usize, from: Sender, message: Value) -> Self {
        Self { line, from, message, is_guessed: false, is_of_both: false }
    }
}

pub enum Item {
    Message(Entry),
    /// A log line, by its number.
    Stray(usize),
    /// A comment or a Markdown fence, which a person has put there.
    Remark(usize),
    /// A line that may have been a message, and what is wrong with it.
    Unusable(usize, String),
}

impl Item {
    pub fn into_entry(self) -> Option<Entry> {
        if let Self::Message(entry) = self { Some(entry) } else { None }
    }
}

/// `None` for what a viewer has kept of the agent's stderr.
pub fn item(line: usize, record: Record) -> Option<Item> {
    let fields = match record {
        Record::Json(Value::Object(fields)) => fields,
        Record::Broken(problem) => return Some(Item::Unusable(line, format!("the message {problem}"))),
        Record::Remark => return Some(Item::Remark(line)),
        _ => return Some(Item::Stray(line)),
    };
    let has = |name: &str| fields.contains_key(name);
    let is_of_both = fields.get("sides").is_some_and(|sides| sides == "both");
    let unwrapped =
        if ["_direction", "direction"].iter().any(|name| fields.get(*name).is_some_and(|way| way == "stderr")) {
            return None;
        } else if has("_direction") {
            zed(fields)
        } else if has("direction") && has("json") {
            inspector(fields)
        } else if LOG_FIELDS.into_iter().any(has) && !has("jsonrpc") && !has("from") {
            return Some(Item::Stray(line));
        } else if has("from") || fields.get("message").is_some_and(Value::is_object) {
            ours(fields)
        } else if ["jsonrpc", "id", "method", "result", "kind"].into_iter().any(has) {
            Ok((Sender::Either, fields.into()))
        } else {
            return Some(Item::Stray(line));
        };
    Some(match unwrapped {
        Ok((from, message)) => Item::Message(Entry { is_of_both, ..Entry::new(line, from, message) }),
        Err(problem) => Item::Unusable(line, problem),
    })
}

type Fields = Map<String, Value>;
type Unwrapped = Result<(Sender, Value), String>;

fn sender(fields: &Fields, name: &str, [client, agent]: [&str; 2]) -> Result<Sender, String> {
    match fields.get(name).and_then(Value::as_str) {
        Some(word) if word == client => Ok(Sender::Client),
        Some(word) if word == agent => Ok(Sender::Agent),
        _ => Err(format!(r#"`{name}` must be "{client}" or "{agent}""#)),
    }
}

fn ours(mut fields: Fields) -> Unwrapped {
    Ok((sender(&fields, "from", ["client", "agent"])?, fields.swap_remove("message").ok_or("`message` is missing")?))
}

fn inspector(mut fields: Fields) -> Unwrapped {
    let from = sender(&fields, "direction", ["fromClient", "fromAgent"])?;
    match fields["json"].take() {
        Value::String(text) if text.trim_start().trim_start_matches('[').starts_with('{') => {
            Ok((from, parse(&text).map_err(|problem| format!("`json` {problem}"))?))
        }
        other => Ok((from, other)),
    }
}

/// A response has its result, or its error, in `params`.
fn zed(mut fields: Fields) -> Unwrapped {
    let from = sender(&fields, "_direction", ["outgoing", "incoming"])?;
    let mut take = |name| fields.swap_remove(name).unwrap_or_default();
    let kind = take("_type");
    let id = take("id");
    let method = take("method");
    let params = take("params");
    let mut message = json!({ "jsonrpc": "2.0" });
    match kind.as_str() {
        Some("response") => {
            let is_error = integer(&params["code"]).is_some() && params["message"].is_string();
            message[if is_error { "error" } else { "result" }] = params;
        }
        Some("request" | "notification") => {
            message["method"] = method;
            message["params"] = params;
        }
        _ => return Err(r#"`_type` must be "request", "response" or "notification""#.to_owned()),
    }
    if kind != "notification" {
        message["id"] = id;
    }
    Ok((from, message))
}
