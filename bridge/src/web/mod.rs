//! The guard of the `web-readonly` profile: a message in, effects out.
//!
//! Nothing passes as it was written. Each message is parsed, and what passes is built anew from the parts that the guard
//! knows, so the agent cannot read a duplicate key, an escaped name or a batch differently.

mod from_agent;
mod from_client;
mod prompt;
mod workspace;

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use dexly_schema::{Params, acp::SetSessionModeRequest};
use serde_json::{Value, json};

use self::workspace::Workspaces;
use crate::{
    agents::web_profile::{WebFolder, WebRules},
    wire::rpc::{self, Waiting},
};

/// For an agent to confirm a switch of mode.
pub const MODE_LIMIT: Duration = Duration::from_secs(10);
/// Unanswered requests in one direction, and prompts held for one session.
const PENDING_LIMIT: usize = 256;

#[derive(Debug, PartialEq)]
pub enum Effect {
    ToAgent(Value),
    ToClient(Value),
    /// Call `expire` with this after `MODE_LIMIT`.
    Deadline(u64),
}

pub struct Guard {
    rules: WebRules,
    workspaces: Workspaces,
    /// By the id that the agent sees. The guard numbers all requests, so a client's id can pass for no other.
    pending: BTreeMap<u64, Pending>,
    last_id: u64,
    /// The agent's requests that the client may answer.
    asked: Vec<Value>,
    sessions: BTreeMap<String, Session>,
    effects: Vec<Effect>,
}

enum Pending {
    Client { id: Value, purpose: Purpose },
    Mode { session: String },
}

impl Pending {
    fn occupies(&self, id: &str) -> bool {
        matches!(self, Self::Client { purpose: Purpose::Prompt { session } | Purpose::Open { session: Some(session), .. }, .. } if session == id)
    }
}

enum Purpose {
    /// `session` is known beforehand when an existing one is opened.
    Open {
        workspace: PathBuf,
        session: Option<String>,
    },
    List {
        workspace: Option<PathBuf>,
    },
    Prompt {
        session: String,
    },
    Select {
        session: String,
        model: String,
    },
    Other,
}

struct Session {
    workspace: PathBuf,
    mode: Mode,
    /// As the agent last reported it.
    model: Option<String>,
}

enum Mode {
    Safe,
    Unsafe,
    /// `held` are prompts by their client's id. `is_denied` is set while the agent reports another mode.
    Switching {
        held: Vec<(Value, Value)>,
        is_denied: bool,
    },
}

/// Why a message is refused, with its JSON-RPC code.
struct Refusal(i64, String);

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::params(format!("{error:#}"))
    }
}

impl Refusal {
    fn params(cause: impl Into<String>) -> Self {
        Self(rpc::INVALID_PARAMS, cause.into())
    }

    fn method(method: &str) -> Self {
        Self(rpc::METHOD_NOT_FOUND, format!("`{}` is not allowed", &method[..method.floor_char_boundary(100)]))
    }

    fn answer(&self, id: &Value) -> Value {
        rpc::error(id, self.0, &format!("Refused in the web-readonly profile: {}.", self.1))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Client,
    Agent,
}

impl Guard {
    pub fn new(rules: WebRules, folder: &WebFolder, user_home: PathBuf) -> Self {
        let workspaces = Workspaces {
            bindings: folder.bindings(),
            selections: folder.selections(),
            code_files: rules.code_files,
            user_home,
        };
        Self {
            rules,
            workspaces,
            pending: BTreeMap::new(),
            last_id: 0,
            asked: Vec::new(),
            sessions: BTreeMap::new(),
            effects: Vec::new(),
        }
    }

    pub fn handle(&mut self, from: Side, text: &str) -> Vec<Effect> {
        match rpc::parse(text) {
            Some(Value::Array(batch)) => {
                let refusal =
                    Refusal(rpc::INVALID_REQUEST, "batches are not allowed; send one message at a time".into());
                batch.iter().for_each(|message| self.refuse_whole(from, &message.to_string(), &refusal));
            }
            Some(message) => self.dispatch(from, message),
            None => {
                self.refuse_whole(from, text, &Refusal(rpc::INVALID_REQUEST, "the message is nested too deeply".into()))
            }
        }
        std::mem::take(&mut self.effects)
    }

    /// Gives up on a switch of mode that the agent has not answered.
    pub fn expire(&mut self, id: u64) -> Vec<Effect> {
        if let Some(Pending::Mode { session }) = self.pending.remove(&id) {
            self.finish_switch(&session, false);
        }
        std::mem::take(&mut self.effects)
    }

    fn dispatch(&mut self, from: Side, mut message: Value) {
        let id = message.get("id").filter(|id| !id.is_null()).cloned();
        let Some(method) = message.get("method").map(|method| method.as_str().unwrap_or_default().to_owned()) else {
            return match (from, id) {
                (Side::Client, Some(id)) => self.client_response(&id, message),
                (Side::Agent, Some(id)) => self.agent_response(&id, message),
                (_, None) => {}
            };
        };
        let params = message["params"].take();
        let outcome = match (from, &id) {
            (Side::Client, Some(id)) => self.client_request(id, &method, params),
            (Side::Agent, Some(id)) => self.agent_request(id, &method, params),
            (Side::Client, None) => return self.client_notification(&method, &params),
            (Side::Agent, None) => return self.agent_notification(&method, params),
        };
        if let (Err(refusal), Some(id)) = (outcome, id) {
            self.answer(from, refusal.answer(&id));
        }
    }

    fn refuse_whole(&mut self, from: Side, message: &str, refusal: &Refusal) {
        match rpc::waiting(message) {
            Some(Waiting::Sender(id)) => self.answer(from, refusal.answer(&id)),
            Some(Waiting::Receiver(id)) => self.dispatch(from, refusal.answer(&id)),
            None => {}
        }
    }

    fn answer(&mut self, to: Side, message: Value) {
        self.effects.push(if to == Side::Client { Effect::ToClient(message) } else { Effect::ToAgent(message) });
    }

    fn ask_agent(&mut self, method: &str, params: Value, pending: Pending) -> u64 {
        self.last_id += 1;
        self.pending.insert(self.last_id, pending);
        self.effects.push(Effect::ToAgent(rpc::request(self.last_id, method, params)));
        self.last_id
    }

    /// Asks for the required mode, unless the session is in it or on its way there.
    fn start_switch(&mut self, id: &str) {
        let (Some(mode), Some(session)) = (self.rules.required_mode, self.sessions.get_mut(id)) else { return };
        if matches!(session.mode, Mode::Unsafe) {
            session.mode = Mode::Switching { held: Vec::new(), is_denied: false };
            let params = json!({ "sessionId": id, "modeId": mode });
            let request =
                self.ask_agent(SetSessionModeRequest::METHOD, params, Pending::Mode { session: id.to_owned() });
            self.effects.push(Effect::Deadline(request));
        }
    }

    fn finish_switch(&mut self, id: &str, was_accepted: bool) {
        let Some(session) = self.sessions.get_mut(id) else { return };
        let Mode::Switching { held, is_denied } = std::mem::replace(&mut session.mode, Mode::Unsafe) else { return };
        let is_safe = was_accepted && !is_denied;
        if is_safe {
            session.mode = Mode::Safe;
        }
        let mode = self.rules.required_mode.unwrap_or_default();
        let refusal =
            Refusal(rpc::INTERNAL_ERROR, format!("the agent did not enter `{mode}` mode, and could write; try again"));
        for (client_id, params) in held {
            if is_safe {
                self.send_prompt(client_id, params)
            } else {
                self.answer(Side::Client, refusal.answer(&client_id))
            }
        }
    }

    /// Drops what is known of a session, since the agent is about to reset or close it.
    fn forget(&mut self, id: &str) {
        self.pending.retain(|_, pending| !matches!(pending, Pending::Mode { session } if session == id));
        self.finish_switch(id, false);
        self.sessions.remove(id);
    }
}

/// The value of a config option in a result or an update.
fn current_option<'a>(holder: &'a Value, id: &str) -> Option<&'a str> {
    holder["configOptions"].as_array()?.iter().find(|option| option["id"] == id)?["currentValue"].as_str()
}

/// A response with its `result` or `error` and nothing else, under another id.
fn readdressed(id: &Value, mut response: Value) -> Value {
    match response.get_mut("error").map(Value::take).filter(|error| !error.is_null()) {
        Some(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        None => rpc::result(id, response["result"].take()),
    }
}
