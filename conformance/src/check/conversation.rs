//! JSON-RPC between a client and an agent: envelopes, schemas, and which response answers which request.

use std::collections::HashMap;

use dexly_codegen::{extensions::OWN_KEY, methods::Sender};
use dexly_schema::{Params, codex::ServerRequestResolvedNotification};
use serde_json::Value;

use super::{
    Findings, acp, codex,
    life_cycle::{LifeCycle, Memo},
    location::Location,
};
use crate::{
    json::{id_key, integer, printable},
    rules::Rule,
    schemas::{Method, Protocol, Schemas},
    transcript::{Entry, OPEN_LIMIT, Sides, opposite},
};

const ENVELOPE_FIELDS: [&str; 8] = ["jsonrpc", "id", "method", "params", "result", "error", "emittedAtMs", "trace"];

pub struct Conversation<'a> {
    schemas: &'a Schemas,
    sides: Sides,
    base: &'static str,
    life_cycle: Box<dyn LifeCycle>,
    /// By sender and id. Both sides count from zero.
    open: HashMap<(Sender, Box<str>), Request>,
    /// The two sides have agreed on a version of ACP that the schemas do not describe.
    is_other_version: bool,
}

struct Request {
    name: Box<str>,
    memo: Memo,
    /// The agent has said that it no longer waits for an answer.
    is_withdrawn: bool,
    /// Its answer may have been taken for that of the other side's request with this id.
    is_ambiguous: bool,
}

impl<'a> Conversation<'a> {
    /// `base` points at the JSON-RPC message inside the transcript's.
    pub fn new(schemas: &'a Schemas, sides: Sides, base: &'static str) -> Self {
        let life_cycle: Box<dyn LifeCycle> = match schemas.protocol {
            Protocol::Codex => Box::new(codex::Connection::new(sides)),
            _ => Box::new(acp::Connection::new(sides)),
        };
        Self { schemas, sides, base, life_cycle, open: HashMap::new(), is_other_version: false }
    }

    fn location<'b>(&self, line: usize, from: Sender, findings: &'b mut Findings) -> Location<'b> {
        Location { line, from, method: "", base: self.base, protocol: self.schemas.protocol, findings }
    }

    pub fn message(&mut self, entry: &Entry, findings: &mut Findings) {
        let mut location = self.location(entry.line, entry.from, findings);
        self.follow_version(&mut location, &entry.message);
        match &entry.message {
            _ if self.is_other_version => {}
            Value::Array(batch) if !batch.is_empty() && batch.iter().all(Value::is_object) => {
                for message in batch {
                    self.single(&mut location, message, false);
                }
            }
            Value::Object(_) => self.single(&mut location, &entry.message, entry.is_guessed),
            _ => location.report(Rule::OnlyMessages, "", "is not a JSON-RPC message"),
        }
    }

    fn follow_version(&mut self, location: &mut Location<'_>, message: &Value) {
        let is_handshake = || {
            let request = self.open.get(&(Sender::Client, id_key(&message["id"]).into()));
            self.schemas.protocol == Protocol::Acp && request.is_none_or(|request| &*request.name == "initialize")
        };
        match message["result"]["protocolVersion"].as_u64().filter(|_| is_handshake()) {
            Some(version @ (0 | 2..)) => {
                self.is_other_version = true;
                self.open.clear();
                let problem =
                    format!("this connection speaks version {version} of ACP, and only version 1 can be checked");
                location.findings.add_error(format!("{}:{}: {problem}", location.findings.file, location.line));
            }
            Some(1) => self.is_other_version = false,
            None => self.is_other_version &= message["method"] != "initialize",
        }
    }

    fn single(&mut self, location: &mut Location<'_>, message: &Value, is_guessed: bool) {
        let Location { line, from, .. } = *location;
        if let Some(name) = message.get("method") {
            let location = &mut location.earlier(line, from, name.as_str().unwrap_or_default());
            self.envelope(location, message);
            return self.call(location, message);
        }
        let id: Box<str> = id_key(&message["id"]).into();
        let request = self.open.remove(&(opposite(from), id.clone()));
        let method = match &request {
            Some(request) => self.schemas.method(&request.name).filter(|_| !request.is_ambiguous),
            None if self.sides == Sides::Both => None,
            None => self.schemas.answered_by(&message["result"], opposite(from)),
        };
        let name = request.as_ref().map(|request| &*request.name).or(method.map(|method| &*method.name));
        let location = &mut location.earlier(line, from, name.unwrap_or_default());
        self.envelope(location, message);
        if is_guessed {
            let problem = "is open on both sides, so this may answer either; `record` notes the senders";
            location.report(Rule::AmbiguousSender, "/id", problem);
            self.open.entry((from, id)).and_modify(|twin| twin.is_ambiguous = true);
        }
        self.response(location, message, request.as_ref(), method);
    }

    fn envelope(&self, location: &mut Location<'_>, message: &Value) {
        // Codex leaves the version out.
        if message["jsonrpc"] != "2.0" && (self.schemas.protocol == Protocol::Acp || message.get("jsonrpc").is_some()) {
            location.report(Rule::JsonRpc, "/jsonrpc", r#"must be "2.0""#);
        }
        let fields = message.as_object().into_iter().flat_map(|fields| fields.keys());
        for field in fields.filter(|field| !ENVELOPE_FIELDS.contains(&field.as_str())) {
            location.report(Rule::UnknownField, &format!("/{field}"), "is not in the schema");
        }
    }

    fn call(&mut self, location: &mut Location<'_>, message: &Value) {
        let params = &message["params"];
        let method = self.schemas.method(location.method);
        let is_extension = self.schemas.is_extension(location.method);
        if location.method == "initialize" {
            // A log may have one connection after another.
            self.give_up(location, usize::MAX, "was never answered");
        }
        let mut memo = Memo::default();
        match method {
            Some(method) => {
                self.known_call(location, method, message);
                if ![location.from, Sender::Either].contains(&method.sender) {
                    location.report(Rule::WrongSender, "/method", "is one that only the other side sends");
                } else if !is_extension {
                    memo = self.life_cycle.call(location, params);
                }
            }
            None if !message["method"].is_string() => location.report(Rule::JsonRpc, "/method", "must be a string"),
            None if is_extension => {}
            None => location.report(Rule::UnknownMethod, "/method", "is not a method of this protocol"),
        }
        if location.method == ServerRequestResolvedNotification::METHOD {
            let key = (Sender::Agent, id_key(&params["requestId"]).into());
            self.open.entry(key).and_modify(|request| request.is_withdrawn = true);
        }
        if let Some(id) = message.get("id").filter(|_| method.is_none_or(|method| method.is_request)) {
            self.await_answer(location, id, Memo { line: location.line, ..memo });
        }
    }

    fn known_call(&self, location: &mut Location<'_>, method: &Method, message: &Value) {
        match (method.is_request, message.get("id")) {
            (true, None) => location.report(Rule::JsonRpc, "/id", "is required and missing: this method is a request"),
            (false, Some(_)) => location.report(Rule::JsonRpc, "/id", "must be absent: this method is a notification"),
            _ => {}
        }
        match (&method.params, &message["params"]) {
            (Some(_), Value::Null) if method.params_required => {
                location.report(location.schema_rule("/params"), "/params", "is required and missing");
            }
            (None, _) | (_, Value::Null) => {}
            (Some(definition), params) => {
                location.judge("/params", self.schemas.examine(definition, params));
            }
        }
    }

    fn await_answer(&mut self, location: &mut Location<'_>, id: &Value, memo: Memo) {
        if !(id.is_string() || id.is_number()) {
            location.report(Rule::JsonRpc, "/id", "must be a string or a number");
        }
        if self.sides != Sides::Both {
            return;
        }
        if self.open.len() >= OPEN_LIMIT {
            let mut lines: Vec<_> = self.open.values().map(|request| request.memo.line).collect();
            let middle = *lines.select_nth_unstable(OPEN_LIMIT / 2).1;
            self.give_up(location, middle, &format!("had no answer when {OPEN_LIMIT} requests were open"));
        }
        let name = printable(location.method).into();
        let request = Request { name, memo, is_withdrawn: false, is_ambiguous: false };
        let earlier = self.open.insert((location.from, id_key(id).into()), request);
        if let Some(earlier) = earlier.filter(|earlier| !earlier.is_withdrawn && location.from != Sender::Either) {
            let problem = format!("is still in use by the request on line {}", earlier.memo.line);
            location.report(Rule::DuplicateId, "/id", &problem);
        }
    }

    fn response(
        &mut self,
        location: &mut Location<'_>,
        message: &Value,
        request: Option<&Request>,
        method: Option<&Method>,
    ) {
        let result = message.get("result");
        match (result, message.get("error")) {
            (None, None) => return location.report(Rule::JsonRpc, "", "has no `method`, `result` or `error`"),
            (Some(_), Some(_)) => location.report(Rule::JsonRpc, "/error", "must not stand beside `result`"),
            (_, Some(error)) if integer(&error["code"]).is_none() => {
                location.report(Rule::JsonRpc, "/error/code", "must be an integer")
            }
            (_, Some(error)) if !error["message"].is_string() => {
                location.report(Rule::JsonRpc, "/error/message", "must be a string");
            }
            _ => {}
        }
        if let Some(facts) = message["error"]["data"].get(OWN_KEY).filter(|_| self.schemas.protocol == Protocol::Acp) {
            location.judge(&format!("/error/data/{OWN_KEY}"), self.schemas.examine_error_facts(facts));
        }
        // An error for something unreadable has a null id.
        let needs_request = result.is_some() || !message["id"].is_null();
        if message.get("id").is_none() {
            location.report(Rule::JsonRpc, "/id", "is required and missing");
        } else if request.is_none() && needs_request && self.sides == Sides::Both {
            location.report(Rule::UnexpectedResponse, "/id", "answers no open request of the other side");
        }
        let Some(method) = method else {
            let mut fields = message["result"].as_object().into_iter().flat_map(|fields| fields.keys());
            if self.sides != Sides::Both && fields.any(|field| field != "_meta") {
                location.report(Rule::UnknownMethod, "/result", "is that of no known method, so it was not checked");
            }
            return;
        };
        if let Some(result) = result {
            location.judge("/result", self.schemas.examine_result(method, result));
        }
        if !self.schemas.is_extension(&method.name) {
            self.life_cycle.answer(location, request.map_or(&Memo::default(), |request| &request.memo), result);
        }
    }

    /// Reports and forgets the open requests up to `last_line`.
    fn give_up(&mut self, location: &mut Location<'_>, last_line: usize, problem: &str) {
        let old = self.open.extract_if(|_, request| request.memo.line <= last_line);
        let mut owed: Vec<_> = old.filter(|(_, request)| !request.is_withdrawn).collect();
        owed.sort_by_key(|(_, request)| request.memo.line);
        for ((from, _), Request { name, memo, .. }) in owed {
            location.earlier(memo.line, opposite(from), &name).report(Rule::Unanswered, "/id", problem);
        }
    }

    /// The connection is known to have ended, so no answer is owed.
    pub fn abandon(mut self, findings: &mut Findings) {
        let mut location = self.location(0, Sender::Either, findings);
        self.life_cycle.finish(&mut location);
    }

    pub fn finish(mut self, findings: &mut Findings) {
        self.give_up(&mut self.location(0, Sender::Either, findings), usize::MAX, "was never answered");
        self.abandon(findings);
    }
}
