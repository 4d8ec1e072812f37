//! One connection of a recording, with each response tied to its request.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use dexly_codegen::methods::Sender;
use serde_json::Value;

use crate::{
    json::id_key,
    transcript::{Entry, Sides, Transcript, opposite},
};

pub struct Script {
    pub steps: Vec<Step>,
    pub queries: Vec<Query>,
}

pub struct Step {
    pub line: usize,
    pub from: Sender,
    pub message: Value,
    /// For a response, the index of its request.
    pub request: Option<usize>,
    /// For a request, the index of its response.
    pub response: Option<usize>,
    pub is_done: bool,
}

/// A request that only reads, which a client may make at any time, or never. Both are indexes of steps.
pub struct Query {
    pub request: usize,
    pub response: usize,
}

impl Step {
    pub fn method(&self) -> Option<&str> {
        self.message["method"].as_str()
    }

    pub fn is_request(&self) -> bool {
        self.method().is_some() && self.message.get("id").is_some()
    }
}

impl Script {
    /// Connections count from 1, and each starts with `initialize`.
    pub fn load(transcript: &Transcript<'_>, connection: usize) -> Result<Self> {
        let name = &transcript.name;
        ensure!(transcript.sides == Sides::Both, "{name} has only one side; make a recording of both with `record`");
        let mut script = Self { steps: Vec::new(), queries: Vec::new() };
        let mut open = HashMap::new();
        let mut initializes = 0;
        for entry in transcript.traffic()? {
            let Entry { line, from, message, .. } = entry?;
            initializes += usize::from(message["method"] == "initialize");
            if initializes.max(1) != connection {
                continue;
            }
            ensure!(
                from != Sender::Either,
                "{name}:{line}: the log does not show who sent this; make one with `record`"
            );
            let messages = if let Value::Array(batch) = message { batch } else { vec![message] };
            for message in messages.into_iter().filter(|message| from == Sender::Agent || message.is_object()) {
                script.push(Step { line, from, message, request: None, response: None, is_done: false }, &mut open);
            }
        }
        ensure!(!script.steps.is_empty(), "{name} has no connection {connection}; it has {initializes}");
        Ok(script)
    }

    fn push(&mut self, mut step: Step, open: &mut HashMap<(Sender, String), usize>) {
        let index = self.steps.len();
        let id = id_key(&step.message["id"]);
        if step.is_request() {
            open.insert((step.from, id), index);
        } else if step.method().is_none() {
            step.request = open.remove(&(opposite(step.from), id));
        }
        if let Some(request) = step.request {
            let asked = &mut self.steps[request];
            asked.response = Some(index);
            let only_reads = |method: &str| ["/list", "/read", "/status"].iter().any(|end| method.ends_with(end));
            if asked.from == Sender::Client && asked.method().is_some_and(only_reads) {
                asked.is_done = true;
                step.is_done = true;
                self.queries.push(Query { request, response: index });
            }
        }
        self.steps.push(step);
    }
}
