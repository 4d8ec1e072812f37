//! What the client may say to the agent.

use dexly_schema::{Params, acp};
use serde_json::{Value, json};

use super::{Effect, Guard, Mode, PENDING_LIMIT, Pending, Purpose, Refusal, Side, prompt, readdressed};
use crate::wire::rpc;

/// OpenCode's and Cursor's older way to choose a model. It is in no schema.
const SET_MODEL: &str = "session/set_model";
/// Config options that tune the model.
const MODEL_OPTIONS: [&str; 7] =
    ["reasoning_effort", "reasoning", "effort", "thought_level", "thinking", "fast", "context"];

impl Guard {
    pub(super) fn client_request(&mut self, id: &Value, method: &str, mut params: Value) -> Result<(), Refusal> {
        if self.pending.len() >= PENDING_LIMIT {
            return Err(Refusal(
                rpc::INTERNAL_ERROR,
                format!("{PENDING_LIMIT} requests are unanswered; wait for some"),
            ));
        }
        let session = params["sessionId"].as_str().map(str::to_owned);
        let (params, purpose) = match method {
            acp::InitializeRequest::METHOD => {
                let mut kept = only(&mut params, &["protocolVersion", "clientInfo"]);
                kept["clientCapabilities"] =
                    json!({ "fs": { "readTextFile": false, "writeTextFile": false }, "terminal": false });
                (kept, Purpose::Other)
            }
            acp::AuthenticateRequest::METHOD => (only(&mut params, &["methodId"]), Purpose::Other),
            acp::NewSessionRequest::METHOD => self.open(json!({}), &params, None)?,
            acp::ForkSessionRequest::METHOD => self.open(json!({ "sessionId": session }), &params, None)?,
            acp::LoadSessionRequest::METHOD | acp::ResumeSessionRequest::METHOD => {
                self.open(json!({ "sessionId": session }), &params, session)?
            }
            acp::ListSessionsRequest::METHOD => {
                let mut kept = only(&mut params, &["cursor"]);
                let workspace =
                    params.get("cwd").filter(|cwd| !cwd.is_null()).map(|cwd| self.workspaces.open(cwd)).transpose()?;
                if let Some(folder) = self.rules.session_folder.as_ref().or(workspace.as_ref()) {
                    kept["cwd"] = folder.to_string_lossy().into();
                }
                (kept, Purpose::List { workspace })
            }
            acp::CloseSessionRequest::METHOD => {
                self.forget(&session.unwrap_or_default());
                (only(&mut params, &["sessionId"]), Purpose::Other)
            }
            acp::PromptRequest::METHOD => return self.prompt(id, &session.unwrap_or_default(), &params["prompt"]),
            acp::SetSessionModeRequest::METHOD => {
                self.check_mode(&params["modeId"])?;
                (only(&mut params, &["sessionId", "modeId"]), Purpose::Other)
            }
            acp::SetSessionConfigOptionRequest::METHOD => {
                let purpose = match params["configId"].as_str() {
                    Some("mode") => self.check_mode(&params["value"]).map(|()| Purpose::Other)?,
                    Some("model") => self.select(session, &params["value"])?,
                    Some(option) if MODEL_OPTIONS.contains(&option) => Purpose::Other,
                    _ => return Err(Refusal::params("only the model's options and a read-only mode can be set")),
                };
                (only(&mut params, &["sessionId", "configId", "type", "value"]), purpose)
            }
            SET_MODEL => {
                let purpose = self.select(session, &params["modelId"])?;
                (only(&mut params, &["sessionId", "modelId"]), purpose)
            }
            _ if self.rules.extensions.contains(&method) => (only(&mut params, &["sessionId"]), Purpose::Other),
            _ => return Err(Refusal::method(method)),
        };
        self.ask_agent(method, params, Pending::Client { id: id.clone(), purpose });
        Ok(())
    }

    fn open(&mut self, mut kept: Value, params: &Value, session: Option<String>) -> Result<(Value, Purpose), Refusal> {
        let workspace = self.workspaces.open(&params["cwd"])?;
        kept["cwd"] = self.rules.session_folder.as_ref().unwrap_or(&workspace).to_string_lossy().into();
        kept["mcpServers"] = json!([]);
        if let Some(session) = &session {
            // Opening a session again can reset its mode under a turn that has already passed.
            if self.pending.values().any(|pending| pending.occupies(session)) {
                return Err(Refusal::params("the session is busy; wait for its last request, or cancel it"));
            }
            self.forget(session);
        }
        Ok((kept, Purpose::Open { workspace, session }))
    }

    fn check_mode(&self, mode: &Value) -> Result<(), Refusal> {
        let is_allowed = mode.as_str().is_some_and(|mode| self.rules.modes.contains(&mode));
        is_allowed.then_some(()).ok_or_else(|| Refusal::params("that mode may be able to write"))
    }

    /// Checked at once, since a prompt may follow before the agent has answered.
    fn select(&self, session: Option<String>, model: &Value) -> Result<Purpose, Refusal> {
        let Some(models) = &self.rules.models else { return Ok(Purpose::Other) };
        let (session, model) = (session.unwrap_or_default(), model.as_str().unwrap_or_default().to_owned());
        models.check(&model, true, &self.sessions.get(&session).ok_or_else(not_open)?.workspace)?;
        Ok(Purpose::Select { session, model })
    }

    fn prompt(&mut self, id: &Value, session_id: &str, blocks: &Value) -> Result<(), Refusal> {
        self.start_switch(session_id);
        let session = self.sessions.get_mut(session_id).ok_or_else(not_open)?;
        if let Some(models) = &self.rules.models {
            let model = session.model.as_deref();
            let model =
                model.ok_or_else(|| Refusal::params("the agent has not named the session's model; select one"))?;
            models.check(model, self.workspaces.selected(session_id).as_deref() == Some(model), &session.workspace)?;
        }
        self.workspaces.refuse_code(&session.workspace)?;
        let blocks = prompt::defuse(blocks, &session.workspace, self.rules.session_folder.is_some())?;
        let params = json!({ "sessionId": session_id, "prompt": blocks });
        match &mut session.mode {
            Mode::Safe => self.send_prompt(id.clone(), params),
            Mode::Switching { held, .. } if held.len() < PENDING_LIMIT => held.push((id.clone(), params)),
            _ => {
                return Err(Refusal(
                    rpc::INTERNAL_ERROR,
                    "the session is not in a read-only mode yet; try again".into(),
                ));
            }
        }
        Ok(())
    }

    pub(super) fn send_prompt(&mut self, id: Value, params: Value) {
        let purpose = Purpose::Prompt { session: params["sessionId"].as_str().unwrap_or_default().to_owned() };
        self.ask_agent(acp::PromptRequest::METHOD, params, Pending::Client { id, purpose });
    }

    pub(super) fn client_notification(&mut self, method: &str, params: &Value) {
        if let (acp::CancelNotification::METHOD, Some(session)) = (method, params["sessionId"].as_str()) {
            if let Some(Mode::Switching { held, .. }) = self.sessions.get_mut(session).map(|session| &mut session.mode)
            {
                let cancelled = acp::PromptResponse::new(acp::StopReason::Cancelled);
                self.effects.extend(held.drain(..).map(|(id, _)| Effect::ToClient(rpc::result(&id, &cancelled))));
            }
            self.answer(Side::Agent, rpc::notification(method, json!({ "sessionId": session })));
        } else if method == rpc::CANCEL_REQUEST
            && let Some((ours, _)) = self
                .pending
                .iter()
                .find(|(_, pending)| matches!(pending, Pending::Client { id, .. } if *id == params["requestId"]))
        {
            self.answer(Side::Agent, rpc::notification(method, json!({ "requestId": ours })));
        }
    }

    /// An answer to anything that the client was not asked could grant a permission.
    pub(super) fn client_response(&mut self, id: &Value, response: Value) {
        if let Some(index) = self.asked.iter().position(|asked| asked == id) {
            self.asked.swap_remove(index);
            self.answer(Side::Agent, readdressed(id, response));
        }
    }
}

fn not_open() -> Refusal {
    Refusal::params("the session is not open on this port; create, load or resume it first")
}

fn only(params: &mut Value, names: &[&str]) -> Value {
    Value::Object(names.iter().filter_map(|name| Some(((*name).to_owned(), params.get_mut(name)?.take()))).collect())
}
