//! Takes secrets and identities out of recorded messages.

use std::collections::HashMap;

use serde_json::Value;

use crate::{process::redact, setup::scrub::Scrubber};

/// Fields that identify the machine or the account.
const IDENTITIES: [&str; 5] = ["installationId", "accountId", "chatgptAccountId", "userId", "originUrl"];

/// Where an envelope has a piece of streamed text, and the fields that say which text: for Codex, then for ACP.
const STREAMS: [(&str, [&str; 2]); 2] = [
    ("/payload/params/delta", ["/payload/method", "/payload/params/itemId"]),
    ("/payload/params/update/content/text", ["/payload/params/sessionId", "/payload/params/update/sessionUpdate"]),
];

pub fn is_streamed(message: &Value) -> bool {
    STREAMS.iter().any(|(piece, _)| message.pointer(piece).is_some())
}

pub fn ends_a_turn(message: &Value) -> bool {
    let payload = &message["payload"];
    payload["method"] == "turn/completed" || payload["result"]["stopReason"].is_string() || message["fatal"] == true
}

/// A model streams a few characters at a time, so each text is scrubbed whole and dealt out to its pieces again.
pub fn scrub_streams<'a>(scrubber: &Scrubber, messages: impl Iterator<Item = &'a mut Value>) {
    let mut streams = HashMap::<_, Vec<&mut String>>::new();
    for message in messages {
        let Some((piece, names)) = STREAMS.iter().find(|(piece, _)| message.pointer(piece).is_some()) else { continue };
        let name = names.map(|name| message.pointer(name).cloned());
        if let Some(Value::String(piece)) = message.pointer_mut(piece) {
            streams.entry(name).or_default().push(piece);
        }
    }
    for pieces in streams.into_values() {
        let whole = scrubber.text(&pieces.iter().map(|piece| piece.as_str()).collect::<String>());
        let (mut rest, last) = (whole.as_str(), pieces.len() - 1);
        for (index, piece) in pieces.into_iter().enumerate() {
            let share;
            (share, rest) =
                rest.split_at(if index == last { rest.len() } else { rest.ceil_char_boundary(piece.len()) });
            share.clone_into(piece);
        }
    }
}

/// Scrubs a run of messages. Their keys and ids repeat, and the patterns are slow, so each text is scrubbed once.
pub struct Censor<'a> {
    scrubber: &'a Scrubber,
    seen: HashMap<String, String>,
}

impl<'a> Censor<'a> {
    pub fn new(scrubber: &'a Scrubber) -> Self {
        Self { scrubber, seen: HashMap::new() }
    }

    pub fn value(&mut self, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => {
                // ACP lists variables and headers as pairs.
                let is_secret_pair = fields.get("name").and_then(Value::as_str).is_some_and(redact::is_secret_name);
                let names_the_machine = fields.contains_key("installationId");
                let scrub_field = |(name, value): (String, Value)| {
                    let is_private = redact::is_secret_name(&name)
                        || IDENTITIES.contains(&name.as_str())
                        || (is_secret_pair && name == "value")
                        || (names_the_machine && name == "serverName");
                    let value =
                        if is_private && value.is_string() { redact::REDACTED.into() } else { self.value(value) };
                    (self.text(name), value)
                };
                Value::Object(fields.into_iter().map(scrub_field).collect())
            }
            other => other,
        }
    }

    fn text(&mut self, text: String) -> String {
        self.seen.entry(text).or_insert_with_key(|text| self.scrubber.text(text)).clone()
    }
}
