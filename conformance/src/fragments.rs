//! Joins fragments, and says what is wrong with them.

use std::collections::BTreeMap;

use dexly_schema::host::FRAME_LIMIT;
use serde_json::{Value, json};

use crate::json::parse;

/// A JSON pointer, and the problem there.
pub type Problem = (&'static str, String);

#[derive(Default)]
pub struct Joiner {
    open: BTreeMap<String, Partial>,
}

struct Partial {
    line: usize,
    /// The envelope that the payload would have had.
    envelope: Value,
    total: u64,
    next: u64,
    /// `None` once a piece is missing, which has been reported.
    text: Option<String>,
}

impl Joiner {
    /// Returns a whole envelope as it is, and a fragmented one at its last fragment.
    pub fn push(&mut self, line: usize, message: Value) -> Result<Option<Value>, Problem> {
        let Some(kind) = message["kind"].as_str().and_then(|kind| kind.strip_suffix("-chunk")) else {
            return Ok(Some(message));
        };
        let mut envelope = json!({ "kind": kind });
        if let Some(agent) = message.get("agentId") {
            envelope["agentId"] = agent.clone();
        }
        let index = message["index"].as_u64().unwrap_or_default();
        let total = message["total"].as_u64().unwrap_or_default();
        let id = message["messageId"].to_string();
        let new = || Partial { line, envelope: envelope.clone(), total, next: 0, text: Some(String::new()) };
        let mut partial = self.open.remove(&id).unwrap_or_else(new);

        let problem = if index != partial.next {
            Some(("/index", format!("is {index}, and {} was next", partial.next)))
        } else if total != partial.total {
            Some(("/total", format!("is {total}, and the first fragment said {}", partial.total)))
        } else {
            (envelope != partial.envelope).then(|| ("/kind", "or agentId differs from the first fragment's".to_owned()))
        };
        // Only a message's first problem is reported.
        let problem = problem.filter(|_| partial.text.is_some());
        if problem.is_some() {
            partial.text = None;
        }
        if let Some(text) = &mut partial.text {
            text.push_str(message["data"].as_str().unwrap_or_default());
        }
        partial.next = index.saturating_add(1);
        if partial.next < partial.total {
            self.open.insert(id, partial);
        } else if let Some(text) = partial.text {
            let payload = parse(&text).map_err(|problem| ("/data", format!("joins to a text that {problem}")))?;
            if envelope.to_string().len() + r#","payload":"#.len() + text.len() <= FRAME_LIMIT {
                return Err(("/total", "splits a message that fits one frame".to_owned()));
            }
            envelope["payload"] = payload;
            return Ok(Some(envelope));
        }
        problem.map_or(Ok(None), Err)
    }

    /// The first line of each message that never got its last fragment.
    pub fn unfinished(self) -> impl Iterator<Item = (usize, Problem)> {
        let incomplete = self.open.into_values().filter(|partial| partial.text.is_some());
        incomplete.map(|partial| {
            (partial.line, ("/total", format!("is {}, and only {} fragments came", partial.total, partial.next)))
        })
    }
}
