//! A whole port: the host's own messages, fragments, and the agent traffic inside.

use std::{collections::BTreeMap, mem};

use dexly_codegen::methods::Sender;
use dexly_schema::{bridge::kind, host::FRAME_LIMIT};
use serde_json::Value;

use super::{Findings, conversation::Conversation, location::Location};
use crate::{
    fragments::Joiner,
    json::printable,
    rules::Rule,
    schemas::{Catalogue, Protocol},
    transcript::{Entry, OPEN_LIMIT, Sides},
};

/// Each kind that is not a request: its definition, and who sends it.
const MESSAGES: [(&str, &str, Sender); 10] = [
    (kind::HOST_RESULT, "HostResult", Sender::Agent),
    (kind::HOST_ERROR, "HostError", Sender::Agent),
    (kind::CODEX_JSONRPC, "CodexEnvelope", Sender::Either),
    (kind::AGENT_JSONRPC, "AgentEnvelope", Sender::Either),
    (kind::CODEX_JSONRPC_CHUNK, "CodexFragment", Sender::Agent),
    (kind::AGENT_JSONRPC_CHUNK, "AgentFragment", Sender::Agent),
    (kind::BROWSER_CALL, "BrowserCall", Sender::Agent),
    (kind::BROWSER_PROBE, "BrowserProbe", Sender::Agent),
    (kind::BROWSER_CANCEL, "BrowserCancel", Sender::Agent),
    (kind::BROWSER_CLIENT_GONE, "BrowserClientGone", Sender::Agent),
];

pub struct BridgeChecker<'a> {
    catalogue: &'a Catalogue,
    sides: Sides,
    /// The line and kind of each request, by its id.
    open: BTreeMap<String, (usize, String)>,
    fragments: Joiner,
    conversations: BTreeMap<String, Conversation<'a>>,
    /// As of the last connect result.
    connected: Option<Connected>,
}

#[derive(PartialEq)]
struct Connected {
    agent: String,
    profile: String,
}

fn location<'a>(line: usize, from: Sender, method: &'a str, findings: &'a mut Findings) -> Location<'a> {
    Location { line, from, method, base: "", protocol: Protocol::Bridge, findings }
}

impl<'a> BridgeChecker<'a> {
    pub fn new(catalogue: &'a Catalogue, sides: Sides) -> Self {
        Self {
            catalogue,
            sides,
            open: BTreeMap::new(),
            fragments: Joiner::default(),
            conversations: BTreeMap::new(),
            connected: None,
        }
    }

    pub fn message(&mut self, Entry { line, from, message, .. }: Entry, findings: &mut Findings) {
        let Some(kind) = message["kind"].as_str().map(printable) else {
            return location(line, from, "", findings).report(
                Rule::Schema,
                "/kind",
                "is required, and must be a string",
            );
        };
        let location = &mut location(line, from, &kind, findings);
        let schemas = self.catalogue.of(Protocol::Bridge);
        let listed =
            MESSAGES.iter().find(|(name, ..)| *name == kind).map(|(_, definition, sender)| (*definition, *sender));
        let is_valid = match listed.or_else(|| Some((schemas.method(&kind)?.params.as_deref()?, Sender::Client))) {
            None => {
                location.report(Rule::UnknownMethod, "/kind", "is not a kind of this protocol");
                false
            }
            Some((_, sender)) if ![from, Sender::Either].contains(&sender) => {
                return location.report(Rule::WrongSender, "/kind", "is one that only the other side sends");
            }
            Some((definition, _)) => location.judge("", schemas.examine(definition, &message)),
        };
        if from == Sender::Agent && message.to_string().len() > FRAME_LIMIT {
            location.report(
                Rule::FrameSize,
                "",
                &format!("is larger than {FRAME_LIMIT} bytes, so Chrome closes the port"),
            );
        }
        let request_id = message["requestId"].as_str().filter(|id| !id.is_empty() && self.sides == Sides::Both);
        match (kind.as_str(), request_id) {
            (kind::HOST_RESULT | kind::HOST_ERROR, id) => self.reply(location, &message, id),
            (kind::BROWSER_CALL | kind::BROWSER_PROBE | kind::BROWSER_CANCEL | kind::BROWSER_CLIENT_GONE, _) => {}
            (_, Some(id)) if listed.is_none() && from == Sender::Client => self.request(location, id),
            _ if listed.is_some() && is_valid => match self.fragments.push(line, message) {
                Ok(Some(envelope)) => self.traffic(location, envelope),
                Ok(None) => {}
                Err((pointer, problem)) => location.report(Rule::Fragments, pointer, &problem),
            },
            _ => {}
        }
    }

    fn request(&mut self, location: &mut Location<'_>, id: &str) {
        if self.open.len() >= OPEN_LIMIT {
            self.give_up(location.findings, &format!("had no answer when {OPEN_LIMIT} requests were open"));
        }
        if let Some((line, _)) = self.open.insert(id.to_owned(), (location.line, location.method.to_owned())) {
            location.report(Rule::DuplicateId, "/requestId", &format!("is still in use by the request on line {line}"));
        }
    }

    fn traffic(&mut self, location: &mut Location<'_>, mut envelope: Value) {
        let agent = envelope["agentId"].as_str().filter(|_| envelope["kind"] == kind::AGENT_JSONRPC).unwrap_or("codex");
        let schemas = self.catalogue.of(if agent == "codex" { Protocol::Codex } else { Protocol::Acp });
        let new = || Conversation::new(schemas, self.sides, "/payload");
        let conversation = self.conversations.entry(agent.to_owned()).or_insert_with(new);
        conversation.message(&Entry::new(location.line, location.from, envelope["payload"].take()), location.findings);
    }

    fn reply(&mut self, location: &mut Location<'_>, reply: &Value, id: Option<&str>) {
        let action = reply["action"].as_str().unwrap_or_default();
        let result = &reply["result"];
        let location = &mut location.earlier(location.line, location.from, action);
        match id.map(|id| self.open.remove(id)) {
            Some(None) => return location.report(Rule::UnexpectedResponse, "/requestId", "answers no open request"),
            Some(Some((_, asked))) if asked != printable(action) => {
                location.report(Rule::UnexpectedResponse, "/action", "is not the `kind` of the request");
            }
            _ => {}
        }
        let schemas = self.catalogue.of(Protocol::Bridge);
        if let Some(method) = schemas.method(action).filter(|_| result.is_object()) {
            location.judge("/result", schemas.examine_result(method, result));
        }
        let text = |name| result[name].as_str().unwrap_or_default().to_owned();
        let now = match action {
            kind::HOST_CONNECT if result.is_object() => {
                Some(Connected { agent: text("connectedAgentId"), profile: text("connectedAgentProfile") })
            }
            _ if reply["fatal"] == true || result["disconnected"] == true => None,
            _ => return,
        };
        let ended = mem::replace(&mut self.connected, now).filter(|before| Some(before) != self.connected.as_ref());
        if let Some(conversation) = ended.and_then(|ended| self.conversations.remove(&ended.agent)) {
            conversation.abandon(location.findings);
        }
    }

    fn give_up(&mut self, findings: &mut Findings, problem: &str) {
        for (line, kind) in mem::take(&mut self.open).into_values() {
            location(line, Sender::Agent, &kind, findings).report(Rule::Unanswered, "/requestId", problem);
        }
    }

    pub fn finish(mut self, findings: &mut Findings) {
        self.give_up(findings, "was never answered");
        for (line, (pointer, problem)) in self.fragments.unfinished() {
            location(line, Sender::Agent, "fragment", findings).report(Rule::Fragments, pointer, &problem);
        }
        for conversation in self.conversations.into_values() {
            conversation.finish(findings);
        }
    }
}
