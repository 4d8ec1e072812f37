//! JSON-RPC between a client and an agent.

use std::collections::HashMap;

use dexly_bridge::wire::rpc::RpcError;
use dexly_schema::{Method, Params, Sender, codex::ServerRequestResolvedNotification};
use serde_json::{Value, json};

use super::{
    Finding, Findings, Severity,
    schemas::{Place, Schemas},
};
use crate::transcript::{Entry, Protocol};

const ENVELOPE_FIELDS: [&str; 8] = ["jsonrpc", "id", "method", "params", "result", "error", "emittedAtMs", "trace"];

pub struct Conversation<'a> {
    schemas: &'a Schemas,
    /// By whether the client sent it, and its id. Both sides count from zero.
    open: HashMap<(bool, String), Request>,
}

struct Request {
    line: usize,
    name: String,
    base: &'static str,
    method: Option<&'static Method>,
    /// Held until the answer shows whether the request was refused for them.
    violations: Vec<Finding>,
    /// The agent has said that it no longer waits for an answer.
    is_withdrawn: bool,
}

impl<'a> Conversation<'a> {
    pub fn new(schemas: &'a Schemas) -> Self {
        Self { schemas, open: HashMap::new() }
    }

    /// `base` points at the JSON-RPC message inside the transcript's.
    pub fn message(&mut self, entry: &Entry, base: &'static str, findings: &mut Findings) {
        let Entry { line, from, message } = entry;
        if let Some(batch) = message.as_array().filter(|batch| !batch.is_empty() && batch.iter().all(Value::is_object))
        {
            return batch.iter().for_each(|message| {
                self.message(&Entry { line: *line, from: *from, message: message.clone() }, base, findings)
            });
        }
        let Some(fields) = message.as_object() else {
            return findings.add(Finding::violation(*line, "", base, "is not a JSON-RPC message"));
        };
        let name = match fields.get("method") {
            Some(method) => self.call(entry, method.as_str(), base, findings),
            None => self.response(entry, base, findings),
        };
        // Codex leaves the version out.
        if message["jsonrpc"] != "2.0" && (self.schemas.protocol == Protocol::Acp || fields.contains_key("jsonrpc")) {
            findings.add(Finding::violation(*line, &name, format!("{base}/jsonrpc"), r#"must be "2.0""#));
        }
        let unknown = fields.keys().filter(|field| !ENVELOPE_FIELDS.contains(&field.as_str()));
        findings.extend(
            unknown.map(|field| Finding::notice(*line, &name, format!("{base}/{field}"), "is not in the schema")),
        );
    }

    fn call(
        &mut self,
        Entry { line, from, message }: &Entry,
        name: Option<&str>,
        base: &'static str,
        findings: &mut Findings,
    ) -> String {
        let (line, id, method) = (*line, message.get("id"), name.and_then(|name| self.schemas.method(name)));
        let wrong = |field: &str, problem: &str| {
            Finding::violation(line, name.unwrap_or_default(), format!("{base}/{field}"), problem)
        };
        let mut found = Vec::new();
        match (name, method) {
            (None, _) => found.push(wrong("method", "must be a string")),
            // ACP leaves these names to extensions.
            (Some(name), None) if name.starts_with('_') && self.schemas.protocol == Protocol::Acp => {}
            (Some(name), None) => {
                found.push(Finding::notice(line, name, format!("{base}/method"), "is not a method of this protocol"))
            }
            (Some(name), Some(method)) => {
                if ![*from, Sender::Either].contains(&method.sender) {
                    found.push(wrong("method", "is one that only the other side sends"));
                }
                match (method.result, id) {
                    (Some(_), None) => found.push(wrong("id", "is required and missing: this method is a request")),
                    (None, Some(_)) => found.push(wrong("id", "must be absent: this method is a notification")),
                    _ => {}
                }
                match (method.params, message.get("params").filter(|params| !params.is_null())) {
                    (Some(definition), Some(params)) => {
                        found.extend(self.schemas.examine(
                            definition,
                            params,
                            Place { line, method: name, pointer: &format!("{base}/params") },
                        ));
                    }
                    (Some(_), None) if method.params_required => found.push(wrong("params", "is required and missing")),
                    _ => {}
                }
            }
        }
        let name = name.unwrap_or_default().to_owned();
        if name == ServerRequestResolvedNotification::METHOD
            && let Some(request) = self.open.get_mut(&(false, message["params"]["requestId"].to_string()))
        {
            request.is_withdrawn = true;
        }
        if let Some(id) = id.filter(|_| method.is_none_or(|method| method.result.is_some())) {
            if !(id.is_string() || id.is_number()) {
                findings.add(wrong("id", "must be a string or a number"));
            }
            let violations = found.extract_if(.., |finding| finding.severity == Severity::Violation).collect();
            let request = Request { line, name: name.clone(), base, method, violations, is_withdrawn: false };
            if let Some(earlier) = self
                .open
                .insert((*from == Sender::Client, id.to_string()), request)
                .filter(|earlier| !earlier.is_withdrawn)
            {
                findings.add(wrong("id", &format!("is still in use by the request on line {}", earlier.line)));
                findings.extend(earlier.violations);
            }
        }
        findings.extend(found);
        name
    }

    fn response(&mut self, Entry { line, from, message }: &Entry, base: &str, findings: &mut Findings) -> String {
        let (result, error) = (message.get("result"), message.get("error"));
        let request = self.open.remove(&(*from != Sender::Client, message["id"].to_string()));
        let name = request.as_ref().map(|request| request.name.clone()).unwrap_or_default();
        let mut wrong = |field: &str, problem: &str| {
            findings.add(Finding::violation(*line, &name, format!("{base}{field}"), problem))
        };
        match (result, error) {
            (None, None) => wrong("", "has no `method`, `result` or `error`"),
            (Some(_), Some(_)) => wrong("/error", "must not stand beside `result`"),
            (_, Some(error)) if !error["code"].is_i64() => wrong("/error/code", "must be an integer"),
            (_, Some(error)) if !error["message"].is_string() => wrong("/error/message", "must be a string"),
            _ => {}
        }
        let Some(request) = request else {
            // An error for something unreadable has a null id.
            if result.is_some() || error.is_some() && message.get("id") != Some(&Value::Null) {
                wrong("/id", "answers no open request of the other side");
            }
            return name;
        };
        let was_rejected = error.is_some_and(|error| {
            error["code"] == RpcError::INVALID_PARAMS || error["code"] == RpcError::INVALID_REQUEST
        });
        findings.extend(
            request.violations.into_iter().map(|finding| if was_rejected { finding.rejected() } else { finding }),
        );
        if let (Some(definition), Some(result)) = (request.method.and_then(|method| method.result), result) {
            // ACP's own examples answer with null where there is nothing to say.
            let empty = json!({});
            let result = if result.is_null() && self.schemas.protocol == Protocol::Acp { &empty } else { result };
            findings.extend(self.schemas.examine(
                definition,
                result,
                Place { line: *line, method: &name, pointer: &format!("{base}/result") },
            ));
        }
        name
    }

    /// The connection is known to have ended, so no answer is owed.
    pub fn abandon(self, findings: &mut Findings) {
        findings.extend(self.open.into_values().flat_map(|request| request.violations));
    }

    pub fn finish(self, findings: &mut Findings) {
        let mut owed: Vec<_> = self.open.values().filter(|request| !request.is_withdrawn).collect();
        owed.sort_by_key(|request| request.line);
        findings.extend(owed.iter().map(|request| {
            Finding::violation(request.line, &request.name, format!("{}/id", request.base), "was never answered")
        }));
        self.abandon(findings);
    }
}
