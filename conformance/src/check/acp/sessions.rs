//! Sessions and tool calls exist before they are referred to.

use std::collections::{HashMap, HashSet};

use dexly_codegen::methods::Sender;
use serde_json::Value;

use crate::{
    check::{life_cycle::Memo, location::Location},
    rules::Rule,
};

const NEVER_OPENED: &str = "names no session that was created, loaded or resumed";
/// The client's other methods may name a session that is only stored.
const NEED_AN_OPEN_SESSION: [&str; 4] =
    ["session/prompt", "session/cancel", "session/set_mode", "session/set_config_option"];

/// What the log shows of where sessions come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origins {
    Requests,
    /// The agent's side alone, of an agent that cannot reopen a session.
    Results,
    Unseen,
}

#[derive(Default)]
pub struct Sessions {
    known: HashMap<String, Session>,
    /// Open requests that will each name a new session. Its first updates may overtake the answer.
    being_created: usize,
    early_uses: Vec<EarlyUse>,
}

/// The first use of a session that no answer has named yet.
struct EarlyUse {
    id: String,
    line: usize,
    method: String,
}

#[derive(Default)]
struct Session {
    first_line: usize,
    was_created: bool,
    /// Its tool calls have all been seen, which is not so after a resume or a fork.
    is_whole: bool,
    tool_calls: HashSet<String>,
}

impl Sessions {
    pub fn call(&mut self, location: &mut Location<'_>, params: &Value, origins: Origins) {
        self.being_created += usize::from(matches!(location.method, "session/new" | "session/fork"));
        let Some(id) = params["sessionId"].as_str() else { return };
        let is_known = self.known.contains_key(id);
        match location.method {
            "session/load" | "session/resume" => {
                self.open(id, location.line).is_whole |= location.method == "session/load"
            }
            method if location.from == Sender::Client => {
                if !is_known && origins == Origins::Requests && NEED_AN_OPEN_SESSION.contains(&method) {
                    location.report(Rule::UnknownSession, "/params/sessionId", NEVER_OPENED);
                }
            }
            method => {
                if !is_known && origins != Origins::Unseen {
                    self.early_uses.push(EarlyUse {
                        id: id.to_owned(),
                        line: location.line,
                        method: method.to_owned(),
                    });
                    if origins == Origins::Requests && self.being_created == 0 {
                        self.report_unknown(location);
                    }
                }
                self.agent_call(location, id, params);
            }
        }
    }

    fn open(&mut self, id: &str, line: usize) -> &mut Session {
        self.known.entry(id.to_owned()).or_insert_with(|| Session { first_line: line, ..Session::default() })
    }

    fn agent_call(&mut self, location: &mut Location<'_>, id: &str, params: &Value) {
        let session = self.open(id, location.line);
        let update = &params["update"];
        // A permission request may be the first to tell of its tool call.
        let call = update["toolCallId"].as_str().or(params["toolCall"]["toolCallId"].as_str());
        let is_new = call.is_some_and(|call| session.tool_calls.insert(call.to_owned()));
        if is_new && session.is_whole && update["sessionUpdate"] == "tool_call_update" {
            location.report(Rule::UnknownToolCall, "/params/update/toolCallId", "names no tool call of this session");
        }
        if let Some(subagent) = update["sessionId"].as_str() {
            self.open(subagent, location.line).was_created = true;
        }
    }

    pub fn answer(&mut self, location: &mut Location<'_>, request: &Memo, result: Option<&Value>, has_requests: bool) {
        match (location.method, request.session.as_deref()) {
            ("session/new" | "session/fork", _) => {
                if let Some(id) = result.and_then(|result| result["sessionId"].as_str()) {
                    let session = self.open(id, location.line);
                    // The agent's side alone is often a snapshot, with one placeholder for every id.
                    if session.was_created && has_requests {
                        location.report(Rule::DuplicateSession, "/result/sessionId", "is that of an earlier session");
                    }
                    session.was_created = true;
                    session.is_whole = location.method == "session/new";
                }
                self.being_created = self.being_created.saturating_sub(1);
                if has_requests && self.being_created == 0 {
                    self.report_unknown(location);
                }
            }
            ("session/load" | "session/resume", Some(id))
                if result.is_none() && self.known.get(id).is_some_and(|session| session.first_line == request.line) =>
            {
                self.known.remove(id);
            }
            _ => {}
        }
    }

    pub fn report_unknown(&mut self, location: &mut Location<'_>) {
        for EarlyUse { id, line, method } in self.early_uses.drain(..) {
            if !self.known.get(&id).is_some_and(|session| session.was_created) {
                location.earlier(line, Sender::Agent, &method).report(
                    Rule::UnknownSession,
                    "/params/sessionId",
                    NEVER_OPENED,
                );
            }
        }
    }
}
