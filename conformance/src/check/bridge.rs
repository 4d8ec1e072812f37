//! A whole port: the host's own messages, fragments, and the agent traffic inside.

use std::collections::BTreeMap;

use dexly_schema::{Sender, bridge::kind, host::FRAME_LIMIT};
use serde_json::Value;

use super::{Checker, Finding, Findings, Severity, conversation::Conversation, schemas::Place};
use crate::{fragments::Joiner, transcript::Entry};

/// Each kind that is not a request: its definition, and who sends it.
const MESSAGES: [(&str, &str, Sender); 6] = [
    (kind::HOST_RESULT, "HostResult", Sender::Agent),
    (kind::HOST_ERROR, "HostError", Sender::Agent),
    (kind::CODEX_JSONRPC, "CodexEnvelope", Sender::Either),
    (kind::AGENT_JSONRPC, "AgentEnvelope", Sender::Either),
    (kind::CODEX_JSONRPC_CHUNK, "CodexFragment", Sender::Agent),
    (kind::AGENT_JSONRPC_CHUNK, "AgentFragment", Sender::Agent),
];

pub struct BridgeChecker<'a> {
    checker: &'a Checker,
    open: BTreeMap<String, Request>,
    fragments: Joiner,
    conversations: BTreeMap<String, Conversation<'a>>,
    /// The agent and profile of the last connect result.
    connected: Option<[String; 2]>,
}

struct Request {
    line: usize,
    action: String,
    violations: Vec<Finding>,
}

impl<'a> BridgeChecker<'a> {
    pub fn new(checker: &'a Checker) -> Self {
        Self {
            checker,
            open: BTreeMap::new(),
            fragments: Joiner::default(),
            conversations: BTreeMap::new(),
            connected: None,
        }
    }

    pub fn message(&mut self, Entry { line, from, message }: Entry, findings: &mut Findings) {
        let Some(kind) = message["kind"].as_str().map(str::to_owned) else {
            return findings.add(Finding::violation(line, "", "/kind", "is required, and must be a string"));
        };
        let schemas = &self.checker.bridge;
        let listed =
            MESSAGES.iter().find(|(name, ..)| *name == kind).map(|(_, definition, sender)| (*definition, *sender));
        let mut found = match listed.or_else(|| Some((schemas.method(&kind)?.params?, Sender::Client))) {
            None => vec![Finding::notice(line, &kind, "/kind", "is not a kind of this protocol")],
            Some((_, sender)) if ![from, Sender::Either].contains(&sender) => {
                return findings.add(Finding::violation(line, &kind, "/kind", "is one that only the other side sends"));
            }
            Some((definition, _)) => schemas.examine(definition, &message, Place { line, method: &kind, pointer: "" }),
        };
        if from == Sender::Agent && message.to_string().len() > FRAME_LIMIT {
            found.push(Finding::violation(
                line,
                &kind,
                "",
                format!("is larger than {FRAME_LIMIT} bytes, so Chrome closes the port"),
            ));
        }
        let request_id = message["requestId"].as_str().filter(|id| !id.is_empty()).map(str::to_owned);
        let is_valid = found.iter().all(|finding| finding.severity != Severity::Violation);
        match (kind.as_str(), request_id) {
            (kind::HOST_RESULT | kind::HOST_ERROR, id) => self.reply(line, &message, id, findings),
            (_, Some(id)) if listed.is_none() && from == Sender::Client => {
                let violations = found.extract_if(.., |finding| finding.severity == Severity::Violation).collect();
                if let Some(earlier) = self.open.insert(id, Request { line, action: kind.clone(), violations }) {
                    found.push(Finding::violation(
                        line,
                        &kind,
                        "/requestId",
                        format!("is still in use by the request on line {}", earlier.line),
                    ));
                    found.extend(earlier.violations);
                }
            }
            _ if listed.is_some() && is_valid => match self.fragments.push(line, message) {
                Ok(envelope) => envelope.into_iter().for_each(|envelope| self.traffic(line, from, envelope, findings)),
                Err((pointer, problem)) => found.push(Finding::violation(line, &kind, pointer, problem)),
            },
            _ => {}
        }
        findings.extend(found);
    }

    fn traffic(&mut self, line: usize, from: Sender, mut envelope: Value, findings: &mut Findings) {
        let agent = envelope["agentId"]
            .as_str()
            .filter(|_| envelope["kind"] == kind::AGENT_JSONRPC)
            .unwrap_or("codex")
            .to_owned();
        let schemas = if agent == "codex" { &self.checker.codex } else { &self.checker.acp };
        let conversation = self.conversations.entry(agent).or_insert_with(|| Conversation::new(schemas));
        conversation.message(&Entry { line, from, message: envelope["payload"].take() }, "/payload", findings);
    }

    fn reply(&mut self, line: usize, reply: &Value, id: Option<String>, findings: &mut Findings) {
        let (action, result) = (reply["action"].as_str().unwrap_or_default(), &reply["result"]);
        if let Some(id) = id {
            let Some(request) = self.open.remove(&id) else {
                return findings.add(Finding::violation(line, action, "/requestId", "answers no open request"));
            };
            if request.action != action {
                findings.add(Finding::violation(line, &request.action, "/action", "is not the `kind` of the request"));
            }
            let was_rejected = reply["code"] == "invalid_request";
            findings.extend(
                request.violations.into_iter().map(|finding| if was_rejected { finding.rejected() } else { finding }),
            );
        }
        if let Some(definition) =
            self.checker.bridge.method(action).and_then(|method| method.result).filter(|_| result.is_object())
        {
            findings.extend(self.checker.bridge.examine(
                definition,
                result,
                Place { line, method: action, pointer: "/result" },
            ));
        }
        let now = match action {
            kind::HOST_CONNECT if result.is_object() => Some(
                ["connectedAgentId", "connectedAgentProfile"]
                    .map(|name| result[name].as_str().unwrap_or_default().to_owned()),
            ),
            _ if reply["fatal"] == true || result["disconnected"] == true => None,
            _ => return,
        };
        if let Some([agent, _]) =
            std::mem::replace(&mut self.connected, now).filter(|before| Some(before) != self.connected.as_ref())
        {
            self.conversations.remove(&agent).into_iter().for_each(|conversation| conversation.abandon(findings));
        }
    }

    pub fn finish(self, findings: &mut Findings) {
        for Request { line, action, violations } in self.open.into_values() {
            findings.extend(violations.into_iter().chain([Finding::violation(
                line,
                &action,
                "/requestId",
                "was never answered",
            )]));
        }
        findings.extend(
            self.fragments
                .unfinished()
                .map(|(line, (pointer, problem))| Finding::violation(line, "fragment", pointer, problem)),
        );
        self.conversations.into_values().for_each(|conversation| conversation.finish(findings));
    }
}
