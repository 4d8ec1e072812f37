//! What the guard knows, and its switches of mode.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use dexly_base::{
    machine::{Machine, files},
    process::Launch,
    wire::rpc::{self, Pending, RequestId, RpcError},
};
use dexly_schema::{
    Params,
    acp::{PromptRequest, SetSessionModeRequest},
    extensions::ErrorReason,
};
use dexly_tools::Channel;
use serde::Serialize;

use super::{eraser::Eraser, store::Store};
use crate::{
    kernel::Rights,
    profile::{ModelNotChosen, TOOLS_VARIABLE, WebFolder, WebRules},
    workspace::Tools,
};

/// Unanswered requests in one direction, and prompts held for one session.
pub const PENDING_LIMIT: usize = 256;

#[derive(Debug, PartialEq)]
pub enum Effect {
    ToAgent(String),
    ToClient(String),
    /// Call `expire` with this once the agent has had its time.
    Deadline(RequestId),
    /// Run the guard's `eraser` on this session, and call `erased`.
    Erase(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Client,
    Agent,
}

pub struct Guard {
    pub(super) rules: WebRules,
    pub(super) user_home: PathBuf,
    /// Knows each open session's workspace.
    pub(super) tools: Arc<Tools>,
    /// On which the agent calls them. It closes with the guard.
    channel: Option<Channel>,
    /// Each session's workspace, for an agent whose sessions all open in our folder.
    pub(super) bindings: Store,
    /// The model that the client selected for a session.
    pub(super) selections: Store,
    /// The guard numbers all requests to the agent, so a client's id can pass for no other.
    pub(super) pending: Pending<Asked>,
    /// The agent's requests that the client may answer.
    pub(super) questions: Vec<RequestId>,
    pub(super) sessions: BTreeMap<String, Session>,
    /// The client's request for each session that is being deleted.
    pub(super) deleting: BTreeMap<String, RequestId>,
    pub eraser: Arc<Eraser>,
    pub(super) effects: Vec<Effect>,
}

pub(super) enum Asked {
    ForClient {
        id: RequestId,
        purpose: Purpose,
    },
    Mode {
        session: String,
    },
    /// To let go of a session that is being deleted.
    Release {
        session: String,
    },
}

pub(super) enum Purpose {
    /// `session` is known beforehand when an existing one is opened.
    Open {
        workspace: PathBuf,
        session: Option<String>,
        /// To the agent it is in our folder, and its workspace must be remembered.
        is_bound: bool,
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

impl Asked {
    pub fn occupies(&self, id: &str) -> bool {
        matches!(self, Self::ForClient { purpose: Purpose::Prompt { session } | Purpose::Open { session: Some(session), .. }, .. } if session == id)
    }
}

pub fn invalid(cause: anyhow::Error) -> RpcError {
    let error = RpcError::invalid_params(format!("{cause:#}"));
    if cause.is::<ModelNotChosen>() { error.with_reason(ErrorReason::ModelNotChosen) } else { error }
}

pub fn not_allowed(method: &str) -> RpcError {
    RpcError::new(
        RpcError::METHOD_NOT_FOUND,
        format!("`{}` is not allowed", &method[..method.floor_char_boundary(100)]),
    )
}

pub fn refusal(cause: RpcError) -> RpcError {
    let message = format!("Refused in the web-readonly profile: {}.", cause.message.trim_end_matches('.'));
    RpcError { message, ..cause }
}

impl Guard {
    pub fn new(rules: WebRules, folder: &WebFolder, machine: &Machine) -> Self {
        Self {
            tools: Arc::new(Tools::new(machine.clone(), rules.denials.clone())),
            eraser: Arc::new(Eraser::new(
                rules.eraser.clone(),
                vec![Store(folder.bindings()), Store(folder.selections())],
            )),
            rules,
            user_home: machine.user_home.clone(),
            channel: None,
            bindings: Store(folder.bindings()),
            selections: Store(folder.selections()),
            pending: Pending::default(),
            questions: Vec::new(),
            sessions: BTreeMap::new(),
            deleting: BTreeMap::new(),
            effects: Vec::new(),
        }
    }

    /// Starts to answer the tool calls of the agent that `launch` will start, if it makes any.
    pub fn serve_tools(
        &mut self,
        folder: &WebFolder,
        launch: Launch,
        rights: Option<&mut Rights>,
    ) -> anyhow::Result<Launch> {
        if self.rules.session_folder.is_none() {
            return Ok(launch);
        }
        files::create_private_folder(&folder.channels())?;
        let tools = Arc::clone(&self.tools);
        let channel = self.channel.insert(Channel::open(&folder.channels(), move |call| tools.answer(call))?);
        if let Some(rights) = rights {
            rights.write.extend(channel.paths.clone());
        }
        Ok(launch.env(TOOLS_VARIABLE, serde_json::to_string(&channel.paths)?))
    }

    pub(super) fn send(&mut self, to: Side, message: String) {
        self.effects.push(if to == Side::Client { Effect::ToClient(message) } else { Effect::ToAgent(message) });
    }

    pub(super) fn refuse(&mut self, sender: Side, id: &RequestId, cause: RpcError) {
        self.send(sender, rpc::error(Some(id), &refusal(cause)));
    }

    pub(super) fn ask_agent(&mut self, method: &str, params: &impl Serialize, asked: Asked) -> RequestId {
        let id = self.pending.insert(asked);
        self.send(Side::Agent, rpc::request(&id, method, params));
        id
    }

    pub(super) fn send_prompt(&mut self, id: RequestId, prompt: &PromptRequest) {
        self.tools.set_cancelled(&prompt.session_id, false);
        let purpose = Purpose::Prompt { session: prompt.session_id.to_string() };
        self.ask_agent(PromptRequest::METHOD, prompt, Asked::ForClient { id, purpose });
    }

    /// Asks for the required mode, unless the session is in it or on its way there.
    pub(super) fn start_switch(&mut self, id: &str) {
        let (Some(mode), Some(session)) = (self.rules.required_mode, self.sessions.get_mut(id)) else { return };
        if matches!(session.mode, Mode::Unsafe) {
            session.mode = Mode::Switching { held: Vec::new(), is_denied: false };
            let params = SetSessionModeRequest::new(mode.to_owned().into(), id.to_owned().into());
            let request =
                self.ask_agent(SetSessionModeRequest::METHOD, &params, Asked::Mode { session: id.to_owned() });
            self.effects.push(Effect::Deadline(request));
        }
    }

    pub(super) fn finish_switch(&mut self, id: &str, was_accepted: bool) {
        let Some(session) = self.sessions.get_mut(id) else { return };
        let Mode::Switching { held, is_denied } = std::mem::replace(&mut session.mode, Mode::Unsafe) else { return };
        let is_safe = was_accepted && !is_denied;
        if is_safe {
            session.mode = Mode::Safe;
        }
        let mode = self.rules.required_mode.unwrap_or_default();
        for (client_id, prompt) in held {
            if is_safe {
                self.send_prompt(client_id, &prompt);
            } else {
                let cause = format!("the agent did not enter `{mode}` mode, and could write; try again");
                self.refuse(Side::Client, &client_id, RpcError::internal(cause));
            }
        }
    }

    /// Fails while a request for the session is under way.
    pub(super) fn check_idle(&self, session: &str) -> Result<(), RpcError> {
        if self.deleting.contains_key(session) || self.pending.find(|asked| asked.occupies(session)).is_some() {
            return Err(RpcError::invalid_params("the session is busy; wait for its last request, or cancel it"));
        }
        Ok(())
    }

    /// Drops what is known of a session, since the agent is about to reset or close it.
    pub(super) fn forget(&mut self, id: &str) {
        self.pending.retain(|asked| !matches!(asked, Asked::Mode { session } if session == id));
        self.finish_switch(id, false);
        self.sessions.remove(id);
        self.tools.close(id);
    }
}
