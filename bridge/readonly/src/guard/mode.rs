//! Keeps each session in the required mode, for an agent whose other modes write.

use std::mem;

use dexly_base::wire::rpc::{self, RequestId, RpcError};
use dexly_schema::{
    Params,
    acp::{CancelNotification, PromptRequest, PromptResponse, SetSessionModeRequest, StopReason},
};

use super::{
    effect::{Effect, Side, ToolAccess},
    refusal::not_open,
    state::{Asked, Guard, Mode, PENDING_LIMIT, Purpose},
};

impl Guard {
    /// The only way for a prompt to reach the agent. It waits while the session is on its way to the mode.
    pub(super) fn send_in_safe_mode(&mut self, id: RequestId, prompt: PromptRequest) -> Result<(), RpcError> {
        let session_id = prompt.session_id.to_string();
        self.start_switch(&session_id);
        match &mut self.sessions.get_mut(&session_id).ok_or_else(not_open)?.mode {
            Mode::Safe => self.send_prompt(id, &prompt),
            Mode::Switching { held, .. } if held.len() < PENDING_LIMIT => held.push((id, prompt)),
            _ => return Err(RpcError::internal("the session is not in a read-only mode yet; try again")),
        }
        Ok(())
    }

    fn send_prompt(&mut self, id: RequestId, prompt: &PromptRequest) {
        self.change_tools(&prompt.session_id, ToolAccess::Resume);
        let purpose = Purpose::Prompt { session: prompt.session_id.to_string() };
        self.ask_agent(PromptRequest::METHOD, prompt, Asked::ForClient { id, purpose });
    }

    /// Asks for the required mode, unless the session is in it or on its way there.
    pub(super) fn start_switch(&mut self, id: &str) {
        let Some(mode) = self.rules.required_mode else { return };
        let Some(session) = self.sessions.get_mut(id) else { return };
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
        let Mode::Switching { held, is_denied } = mem::replace(&mut session.mode, Mode::Unsafe) else { return };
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

    /// After this, a late answer to the switch confirms nothing.
    pub(super) fn abandon_switch(&mut self, id: &str) {
        self.pending.retain(|asked| !matches!(asked, Asked::Mode { session } if session == id));
        self.finish_switch(id, false);
    }

    pub(super) fn cancel_held_prompts(&mut self, id: &str) {
        let Some(session) = self.sessions.get_mut(id) else { return };
        let Mode::Switching { held, .. } = &mut session.mode else { return };
        for (client_id, _) in mem::take(held) {
            self.send(Side::Client, rpc::result(&client_id, &PromptResponse::new(StopReason::Cancelled)));
        }
    }

    /// An agent that leaves the required mode by itself has its turn cancelled. `None` is a report that cannot be read.
    pub(super) fn watch_mode(&mut self, id: &str, reported: Option<&str>) {
        let Some(required) = self.rules.required_mode else { return };
        let Some(session) = self.sessions.get_mut(id) else { return };
        let is_other_mode = reported != Some(required);
        match &mut session.mode {
            Mode::Switching { is_denied, .. } => *is_denied = is_other_mode,
            Mode::Safe if is_other_mode => {
                session.mode = Mode::Unsafe;
                self.send(Side::Agent, rpc::notification(&CancelNotification::new(id.to_owned().into())));
            }
            Mode::Safe | Mode::Unsafe => {}
        }
    }
}
