//! What the guard knows.

use std::{
    collections::{BTreeMap, VecDeque},
    path::PathBuf,
    sync::Arc,
};

use dexly_base::wire::{
    MIB,
    rpc::{self, Pending, RequestId, RpcError},
};
use dexly_schema::acp::PromptRequest;
use serde::Serialize;
use serde_json::Value;

use super::{
    effect::{Effect, Side, ToolAccess},
    refusal::refusal,
    task::Task,
};
use crate::runner::ToolServer;

/// Unanswered requests in one direction, and prompts held for one session.
pub const PENDING_LIMIT: usize = 256;
/// Bytes of one side's messages that wait for a task, before their sender has to wait. One of any size always fits.
pub const BACKLOG_LIMIT: usize = 4 * MIB;
/// Counted for each such message on top of its bytes, so that tiny ones are bounded too.
const MESSAGE_OVERHEAD: usize = 64;

/// The plain facts of an agent's `WebRules`, which says what each means.
#[derive(Debug, Default)]
pub struct GuardRules {
    pub modes: &'static [&'static str],
    pub required_mode: Option<&'static str>,
    pub session_folder: Option<PathBuf>,
    pub session_meta: Option<Value>,
    pub tool_query: Option<&'static str>,
    pub is_listed_by_host: bool,
    pub refuses_sign_in: bool,
    pub extensions: &'static [&'static str],
    pub session_queries: &'static [&'static str],
    pub can_delete: bool,
    pub checks_models: bool,
}

#[derive(Default)]
pub struct Guard {
    pub(super) rules: GuardRules,
    /// The guard numbers all requests to the agent, so a client's id can pass for no other.
    pub(super) pending: Pending<Asked>,
    /// A request that the agent has answered, while a task finishes that answer. It still counts as under way.
    pub(super) concluding: Option<Asked>,
    /// The agent's requests that the client may answer.
    pub(super) questions: Vec<RequestId>,
    pub(super) sessions: BTreeMap<String, Session>,
    /// The client's request for each session that is being deleted.
    pub(super) deleting: BTreeMap<String, RequestId>,
    /// The agent has answered `tool_query` with an empty list.
    pub(super) has_no_own_tools: bool,
    pub(super) effects: Vec<Effect>,
    client_backlog: Backlog,
    agent_backlog: Backlog,
}

/// The messages of one side that have come while a task runs for an earlier one.
#[derive(Default)]
pub(super) struct Backlog {
    pub is_task_running: bool,
    messages: VecDeque<String>,
    bytes: usize,
}

/// Why a request was sent to the agent.
#[derive(Clone, Debug)]
pub(super) enum Asked {
    ForClient {
        id: RequestId,
        purpose: Purpose,
    },
    /// For the agent's own tools, while `result` waits for the client's `initialize`.
    OwnTools {
        id: RequestId,
        result: String,
    },
    /// To put the session into the required mode.
    Mode {
        session: String,
    },
    /// To let go of a session that is being deleted.
    Release {
        session: String,
    },
}

#[derive(Clone, Debug)]
pub(super) enum Purpose {
    /// `session` is known beforehand when an existing one is opened.
    Open {
        workspace: PathBuf,
        session: Option<String>,
        tool_server: Option<Arc<ToolServer>>,
    },
    Initialize,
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

pub(super) struct Session {
    pub workspace: PathBuf,
    pub mode: Mode,
    /// As the agent last reported it.
    pub model: Option<String>,
    /// The model that the client last selected for it, on this port or an earlier one.
    pub selection: Option<String>,
}

pub(super) enum Mode {
    Safe,
    Unsafe,
    /// `held` are prompts by their client's id. `is_denied` is set while the agent reports another mode.
    Switching {
        held: Vec<(RequestId, PromptRequest)>,
        is_denied: bool,
    },
}

impl Backlog {
    pub fn push(&mut self, message: &str) {
        self.bytes += message.len() + MESSAGE_OVERHEAD;
        self.messages.push_back(message.to_owned());
    }

    /// The oldest message, unless it has to go on waiting.
    pub fn take_next(&mut self) -> Option<String> {
        if self.is_task_running {
            return None;
        }
        let message = self.messages.pop_front()?;
        self.bytes -= message.len() + MESSAGE_OVERHEAD;
        Some(message)
    }
}

impl Guard {
    pub fn new(rules: GuardRules) -> Self {
        Self { rules, ..Self::default() }
    }

    /// While this is false, the caller should read no more of that side.
    pub fn has_room(&self, side: Side) -> bool {
        let backlog = match side {
            Side::Client => &self.client_backlog,
            Side::Agent => &self.agent_backlog,
        };
        backlog.bytes < BACKLOG_LIMIT
    }

    pub(super) fn backlog(&mut self, side: Side) -> &mut Backlog {
        match side {
            Side::Client => &mut self.client_backlog,
            Side::Agent => &mut self.agent_backlog,
        }
    }

    pub(super) fn run(&mut self, task: Task) {
        if let Some(side) = task.holds_up() {
            self.backlog(side).is_task_running = true;
        }
        self.effects.push(Effect::Run(Box::new(task)));
    }

    pub(super) fn send(&mut self, to: Side, message: String) {
        self.effects.push(match to {
            Side::Client => Effect::ToClient(message),
            Side::Agent => Effect::ToAgent(message),
        });
    }

    pub(super) fn refuse(&mut self, sender: Side, id: &RequestId, cause: RpcError) {
        self.send(sender, rpc::error(Some(id), &refusal(cause)));
    }

    pub(super) fn change_tools(&mut self, session: &str, access: ToolAccess) {
        self.effects.push(Effect::Tools { session: session.to_owned(), access });
    }

    pub(super) fn ask_agent(&mut self, method: &str, params: &impl Serialize, asked: Asked) -> RequestId {
        let id = self.pending.insert(asked);
        self.send(Side::Agent, rpc::request(&id, method, params));
        id
    }

    /// Whether the agent has a request of the client's with such a purpose, whose answer has not been passed on yet.
    pub(super) fn is_under_way(&self, matches: impl Fn(&Purpose) -> bool) -> bool {
        let is_match = |asked: &Asked| matches!(asked, Asked::ForClient { purpose, .. } if matches(purpose));
        self.pending.find(is_match).is_some() || self.concluding.as_ref().is_some_and(is_match)
    }

    /// Fails while the session is being opened, prompted or deleted.
    pub(super) fn check_idle(&self, id: &str) -> Result<(), RpcError> {
        let occupies = |purpose: &Purpose| match purpose {
            Purpose::Prompt { session } | Purpose::Open { session: Some(session), .. } => session == id,
            _ => false,
        };
        if self.deleting.contains_key(id) || self.is_under_way(occupies) {
            return Err(RpcError::invalid_params("the session is busy; wait for its last request, or cancel it"));
        }
        Ok(())
    }

    /// Drops what is known of a session, since the agent is about to reset or close it.
    pub(super) fn forget(&mut self, id: &str) {
        self.abandon_switch(id);
        if self.sessions.remove(id).is_some() {
            self.change_tools(id, ToolAccess::Close);
        }
    }
}
