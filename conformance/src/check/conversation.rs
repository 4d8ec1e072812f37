//! JSON-RPC between a client and an agent: envelopes, schemas, and which response answers which request.

use std::collections::HashMap;

use dexly_codegen::methods::Sender;
use dexly_schema::{Params, codex::ServerRequestResolvedNotification};
use serde_json::Value;

use super::{
    Findings, acp, codex,
    life_cycle::{LifeCycle, Memo},
    spot::Spot,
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
    is_confused: bool,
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

    fn spot<'b>(&self, line: usize, from: Sender, findings: &'b mut Findings) -> Spot<'b> {
        Spot { line, from, method: "", base: self.base, protocol: self.schemas.protocol, findings }
    }

    pub fn message(&mut self, entry: &Entry, findings: &mut Findings) {
        let mut spot = self.spot(entry.line, entry.from, findings);
        self.follow_version(&mut spot, &entry.message);
        match &entry.message {
            _ if self.is_other_version => {}
            Value::Array(batch) if !batch.is_empty() && batch.iter().all(Value::is_object) => {
                batch.iter().for_each(|message| self.single(&mut spot, message, false));
            }
            Value::Object(_) => self.single(&mut spot, &entry.message, entry.is_guessed),
            _ => spot.report(Rule::OnlyMessages, "", "is not a JSON-RPC message"),
        }
    }

    fn follow_version(&mut self, spot: &mut Spot<'_>, message: &Value) {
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
                spot.findings.add_error(format!("{}:{}: {problem}", spot.findings.file, spot.line));
            }
            Some(1) => self.is_other_version = false,
            None => self.is_other_version &= message["method"] != "initialize",
        }
    }

    fn single(&mut self, spot: &mut Spot<'_>, message: &Value, is_guessed: bool) {
        let Spot { line, from, .. } = *spot;
        if let Some(name) = message.get("method") {
            let spot = &mut spot.earlier(line, from, name.as_str().unwrap_or_default());
            self.envelope(spot, message);
            return self.call(spot, message);
        }
        let id: Box<str> = id_key(&message["id"]).into();
        let request = self.open.remove(&(opposite(from), id.clone()));
        let method = match &request {
            Some(request) => self.schemas.method(&request.name).filter(|_| !request.is_confused),
            None if self.sides == Sides::Both => None,
            None => self.schemas.answered_by(&message["result"], opposite(from)),
        };
        let name = request.as_ref().map(|request| &*request.name).or(method.map(|method| &*method.name));
        let spot = &mut spot.earlier(line, from, name.unwrap_or_default());
        self.envelope(spot, message);
        if is_guessed {
            let problem = "is open on both sides, so this may answer either; `record` notes the senders";
            spot.report(Rule::AmbiguousSender, "/id", problem);
            self.open.entry((from, id)).and_modify(|twin| twin.is_confused = true);
        }
        self.response(spot, message, request.as_ref(), method);
    }

    fn envelope(&self, spot: &mut Spot<'_>, message: &Value) {
        // Codex leaves the version out.
        if message["jsonrpc"] != "2.0" && (self.schemas.protocol == Protocol::Acp || message.get("jsonrpc").is_some()) {
            spot.report(Rule::JsonRpc, "/jsonrpc", r#"must be "2.0""#);
        }
        let fields = message.as_object().into_iter().flat_map(|fields| fields.keys());
        for field in fields.filter(|field| !ENVELOPE_FIELDS.contains(&field.as_str())) {
            spot.report(Rule::UnknownField, &format!("/{field}"), "is not in the schema");
        }
    }

    fn call(&mut self, spot: &mut Spot<'_>, message: &Value) {
        let (id, params, method) = (message.get("id"), &message["params"], self.schemas.method(spot.method));
        if spot.method == "initialize" {
            // A log may have one connection after another.
            self.give_up(spot, usize::MAX, "was never answered");
        }
        let mut memo = Memo::default();
        match method {
            Some(method) => {
                self.known_call(spot, method, message);
                if [spot.from, Sender::Either].contains(&method.sender) {
                    memo = self.life_cycle.call(spot, params);
                } else {
                    spot.report(Rule::WrongSender, "/method", "is one that only the other side sends");
                }
            }
            None if !message["method"].is_string() => spot.report(Rule::JsonRpc, "/method", "must be a string"),
            // ACP leaves these names to extensions.
            None if spot.method.starts_with('_') && self.schemas.protocol == Protocol::Acp => {}
            None => spot.report(Rule::UnknownMethod, "/method", "is not a method of this protocol"),
        }
        if spot.method == ServerRequestResolvedNotification::METHOD {
            let key = (Sender::Agent, id_key(&params["requestId"]).into());
            self.open.entry(key).and_modify(|request| request.is_withdrawn = true);
        }
        if let Some(id) = id.filter(|_| method.is_none_or(|method| method.is_request)) {
            self.await_answer(spot, id, Memo { line: spot.line, ..memo });
        }
    }

    fn known_call(&self, spot: &mut Spot<'_>, method: &Method, message: &Value) {
        match (method.is_request, message.get("id")) {
            (true, None) => spot.report(Rule::JsonRpc, "/id", "is required and missing: this method is a request"),
            (false, Some(_)) => spot.report(Rule::JsonRpc, "/id", "must be absent: this method is a notification"),
            _ => {}
        }
        match (&method.params, &message["params"]) {
            (Some(_), Value::Null) if method.params_required => {
                spot.report(Rule::Schema, "/params", "is required and missing");
            }
            (None, _) | (_, Value::Null) => {}
            (Some(definition), params) => _ = spot.judge("/params", self.schemas.examine(definition, params)),
        }
    }

    fn await_answer(&mut self, spot: &mut Spot<'_>, id: &Value, memo: Memo) {
        if !(id.is_string() || id.is_number()) {
            spot.report(Rule::JsonRpc, "/id", "must be a string or a number");
        }
        if self.sides != Sides::Both {
            return;
        }
        if self.open.len() >= OPEN_LIMIT {
            let mut lines: Vec<_> = self.open.values().map(|request| request.memo.line).collect();
            let middle = *lines.select_nth_unstable(OPEN_LIMIT / 2).1;
            self.give_up(spot, middle, &format!("had no answer when {OPEN_LIMIT} requests were open"));
        }
        let name = printable(spot.method).into();
        let request = Request { name, memo, is_withdrawn: false, is_confused: false };
        let earlier = self.open.insert((spot.from, id_key(id).into()), request);
        if let Some(earlier) = earlier.filter(|earlier| !earlier.is_withdrawn && spot.from != Sender::Either) {
            let problem = format!("is still in use by the request on line {}", earlier.memo.line);
            spot.report(Rule::DuplicateId, "/id", &problem);
        }
    }

    fn response(&mut self, spot: &mut Spot<'_>, message: &Value, request: Option<&Request>, method: Option<&Method>) {
        let (result, error) = (message.get("result"), message.get("error"));
        match (result, error) {
            (None, None) => return spot.report(Rule::JsonRpc, "", "has no `method`, `result` or `error`"),
            (Some(_), Some(_)) => spot.report(Rule::JsonRpc, "/error", "must not stand beside `result`"),
            (_, Some(error)) if integer(&error["code"]).is_none() => {
                spot.report(Rule::JsonRpc, "/error/code", "must be an integer")
            }
            (_, Some(error)) if !error["message"].is_string() => {
                spot.report(Rule::JsonRpc, "/error/message", "must be a string");
            }
            _ => {}
        }
        // An error for something unreadable has a null id.
        let needs_request = result.is_some() || !message["id"].is_null();
        if message.get("id").is_none() {
            spot.report(Rule::JsonRpc, "/id", "is required and missing");
        } else if request.is_none() && needs_request && self.sides == Sides::Both {
            spot.report(Rule::UnexpectedResponse, "/id", "answers no open request of the other side");
        }
        let Some(method) = method else {
            let mut fields = message["result"].as_object().into_iter().flat_map(|fields| fields.keys());
            if self.sides != Sides::Both && fields.any(|field| field != "_meta") {
                spot.report(Rule::UnknownMethod, "/result", "is that of no known method, so it was not checked");
            }
            return;
        };
        if let Some(result) = result {
            spot.judge("/result", self.schemas.examine_result(method, result));
        }
        self.life_cycle.answer(spot, request.map_or(&Memo::default(), |request| &request.memo), result);
    }

    /// Reports and forgets the open requests up to `last_line`.
    fn give_up(&mut self, spot: &mut Spot<'_>, last_line: usize, problem: &str) {
        let old = self.open.extract_if(|_, request| request.memo.line <= last_line);
        let mut owed: Vec<_> = old.filter(|(_, request)| !request.is_withdrawn).collect();
        owed.sort_by_key(|(_, request)| request.memo.line);
        for ((from, _), Request { name, memo, .. }) in owed {
            spot.earlier(memo.line, opposite(from), &name).report(Rule::Unanswered, "/id", problem);
        }
    }

    /// The connection is known to have ended, so no answer is owed.
    pub fn abandon(mut self, findings: &mut Findings) {
        let mut spot = self.spot(0, Sender::Either, findings);
        self.life_cycle.finish(&mut spot);
    }

    pub fn finish(mut self, findings: &mut Findings) {
        self.give_up(&mut self.spot(0, Sender::Either, findings), usize::MAX, "was never answered");
        self.abandon(findings);
    }
}
