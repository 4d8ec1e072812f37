//! What the client may say to the agent. Fields that are dropped anyway need not be valid, so each is read by itself.

use std::{borrow::Cow, path::PathBuf};

use dexly_base::wire::{
    fields, payload,
    rpc::{self, Call, RequestId, RpcError},
};
use dexly_schema::{Params, acp};
use serde_json::{Map, Value, json};

use super::{
    prompt,
    state::{Asked, Effect, Guard, Mode, PENDING_LIMIT, Purpose, Side, invalid, not_allowed},
};
use crate::workspace;

/// OpenCode's and Cursor's older way to choose a model. It is in no schema.
const SET_MODEL: &str = "session/set_model";
/// Adds to the running prompt.
const STEER: &str = "_session/steering";
/// For each field that is kept of a request other than a prompt.
const FIELD_LIMIT: usize = 64 * 1024;
/// Config options that tune the model.
const MODEL_OPTIONS: [&str; 8] =
    ["reasoning_effort", "reasoning", "effort", "thought_level", "thinking", "fast", "fast_mode", "context"];

impl Guard {
    pub(super) fn client_request(&mut self, id: &RequestId, call: &Call<'_>) -> Result<(), RpcError> {
        if self.pending.count() >= PENDING_LIMIT {
            return Err(RpcError::internal(format!("{PENDING_LIMIT} requests are unanswered; wait for some")));
        }
        let text = |name| call.param::<String>(name).unwrap_or_default();
        let (method, session) = (call.method.as_str(), text("sessionId"));
        let (params, purpose) = match method {
            acp::InitializeRequest::METHOD => {
                let mut kept = only(call, &["protocolVersion", "clientInfo"])?;
                kept["clientCapabilities"] = json!(acp::ClientCapabilities::default());
                if only(call, &["clientCapabilities"])?["clientCapabilities"]["session"]["notices"].is_object() {
                    kept["clientCapabilities"]["session"] = json!({ "notices": {} });
                }
                (kept, Purpose::Initialize)
            }
            acp::AuthenticateRequest::METHOD => (only(call, &["methodId"])?, Purpose::Other),
            acp::NewSessionRequest::METHOD => self.open(call, &[], None)?,
            acp::ForkSessionRequest::METHOD => self.open(call, &["sessionId"], None)?,
            acp::LoadSessionRequest::METHOD | acp::ResumeSessionRequest::METHOD => {
                self.open(call, &["sessionId"], Some(session))?
            }
            acp::ListSessionsRequest::METHOD => {
                let workspace = call.param::<String>("cwd").map(|cwd| self.workspace(&cwd)).transpose()?;
                let cwd = self.rules.session_folder.as_ref().or(workspace.as_ref());
                let cwd = cwd.filter(|_| !self.rules.has_unbound_sessions).map(|cwd| cwd.to_string_lossy().into());
                (
                    json!(acp::ListSessionsRequest { cursor: call.param("cursor"), cwd, meta: None }),
                    Purpose::List { workspace },
                )
            }
            acp::CloseSessionRequest::METHOD => {
                self.forget(&session);
                (only(call, &["sessionId"])?, Purpose::Other)
            }
            acp::DeleteSessionRequest::METHOD => return self.delete(id, session),
            acp::PromptRequest::METHOD => return self.prompt(id, session, call),
            // An agent that must be put into a mode gets only prompts, which wait for that.
            STEER if self.rules.required_mode.is_none() => (json!(self.defused(session, call)?), Purpose::Other),
            acp::SetSessionModeRequest::METHOD => {
                (only(call, &["sessionId", "modeId"])?, self.check_mode(&text("modeId"))?)
            }
            acp::SetSessionConfigOptionRequest::METHOD => {
                let purpose = match text("configId").as_str() {
                    "mode" => self.check_mode(&text("value"))?,
                    "model" => self.select(session, text("value"))?,
                    option if MODEL_OPTIONS.contains(&option) => Purpose::Other,
                    _ => {
                        return Err(RpcError::invalid_params(
                            "only the model's options and a read-only mode can be set",
                        ));
                    }
                };
                (only(call, &["sessionId", "configId", "type", "value"])?, purpose)
            }
            SET_MODEL => (only(call, &["sessionId", "modelId"])?, self.select(session, text("modelId"))?),
            _ if self.rules.extensions.contains(&method) => (only(call, &["sessionId"])?, Purpose::Other),
            _ => return Err(not_allowed(method)),
        };
        self.ask_agent(method, &params, Asked::ForClient { id: id.clone(), purpose });
        Ok(())
    }

    fn workspace(&self, cwd: &str) -> Result<PathBuf, RpcError> {
        let real = workspace::open(cwd, &self.user_home).map_err(invalid)?;
        workspace::refuse_code(&real, self.rules.code_files, &self.user_home).map_err(invalid)?;
        Ok(real)
    }

    fn open(&mut self, call: &Call<'_>, kept: &[&str], session: Option<String>) -> Result<(Value, Purpose), RpcError> {
        let (mut kept, workspace) =
            (only(call, kept)?, self.workspace(&call.param::<String>("cwd").unwrap_or_default())?);
        let is_unbound =
            self.rules.has_unbound_sessions && session.as_ref().is_some_and(|id| self.bindings.read(id).is_none());
        let our_folder = self.rules.session_folder.as_ref().filter(|_| !is_unbound);
        let is_bound = our_folder.is_some();
        kept["cwd"] = our_folder.unwrap_or(&workspace).to_string_lossy().into();
        kept["mcpServers"] = json!([]);
        if let Some(session) = &session {
            // Opening a session again can reset its mode under a turn that has already passed.
            self.check_idle(session)?;
            self.forget(session);
        }
        Ok((kept, Purpose::Open { workspace, session, is_bound }))
    }

    fn check_mode(&self, mode: &str) -> Result<Purpose, RpcError> {
        let is_allowed = self.rules.modes.contains(&mode);
        is_allowed.then_some(Purpose::Other).ok_or_else(|| RpcError::invalid_params("that mode may be able to write"))
    }

    /// Checked at once, since a prompt may follow before the agent has answered.
    fn select(&self, session: String, model: String) -> Result<Purpose, RpcError> {
        let Some(models) = &self.rules.models else { return Ok(Purpose::Other) };
        models.check(&model, true, &self.sessions.get(&session).ok_or_else(not_open)?.workspace).map_err(invalid)?;
        Ok(Purpose::Select { session, model })
    }

    fn defused(&self, session_id: String, call: &Call<'_>) -> Result<acp::PromptRequest, RpcError> {
        let session = self.sessions.get(&session_id).ok_or_else(not_open)?;
        if let Some(models) = &self.rules.models {
            let unnamed = || RpcError::invalid_params("the agent has not named the session's model; select one");
            let model = session.model.as_deref().ok_or_else(unnamed)?;
            let is_selected = self.selections.read(&session_id).as_deref() == Some(model);
            models.check(model, is_selected, &session.workspace).map_err(invalid)?;
        }
        workspace::refuse_code(&session.workspace, self.rules.code_files, &self.user_home).map_err(invalid)?;
        let blocks = call
            .param("prompt")
            .ok_or_else(|| RpcError::invalid_params("`prompt` is not a list of ACP content blocks"))?;
        let blocks = prompt::defuse(blocks, &self.tools, &session.workspace, self.rules.session_folder.is_some())?;
        Ok(acp::PromptRequest::new(blocks, session_id.into()))
    }

    fn prompt(&mut self, id: &RequestId, session_id: String, call: &Call<'_>) -> Result<(), RpcError> {
        self.start_switch(&session_id);
        let prompt = self.defused(session_id.clone(), call)?;
        match &mut self.sessions.get_mut(&session_id).ok_or_else(not_open)?.mode {
            Mode::Safe => self.send_prompt(id.clone(), &prompt),
            Mode::Switching { held, .. } if held.len() < PENDING_LIMIT => held.push((id.clone(), prompt)),
            _ => return Err(RpcError::internal("the session is not in a read-only mode yet; try again")),
        }
        Ok(())
    }

    pub(super) fn client_notification(&mut self, call: &Call<'_>) {
        match call.decode() {
            Ok(acp::ClientNotification::SessionCancel(acp::CancelNotification { session_id, .. })) => {
                self.tools.set_cancelled(&session_id, true);
                if let Some(Mode::Switching { held, .. }) =
                    self.sessions.get_mut(&*session_id).map(|session| &mut session.mode)
                {
                    let cancelled = acp::PromptResponse::new(acp::StopReason::Cancelled);
                    self.effects.extend(held.drain(..).map(|(id, _)| Effect::ToClient(rpc::result(&id, &cancelled))));
                }
                self.send(Side::Agent, rpc::notification(&acp::CancelNotification::new(session_id)));
            }
            Ok(acp::ClientNotification::CancelRequest(cancel)) => {
                let theirs = RequestId::of(&cancel.request_id);
                let ours = self
                    .pending
                    .find(|asked| matches!(asked, Asked::ForClient { id, .. } if Some(id) == theirs.as_ref()));
                if let Some(ours) = ours {
                    self.send(
                        Side::Agent,
                        rpc::raw_notification(&call.method, &json!({ "requestId": ours }).to_string()),
                    );
                }
            }
            Err(_) => {}
        }
    }

    /// An answer to anything that the client was not asked could grant a permission.
    pub(super) fn client_response(&mut self, id: &RequestId, outcome: Result<Cow<'_, str>, RpcError>) {
        if let Some(index) = self.questions.iter().position(|asked| asked == id) {
            self.questions.swap_remove(index);
            self.send(Side::Agent, rpc::response(id, &outcome));
        }
    }
}

fn not_open() -> RpcError {
    RpcError::invalid_params("the session is not open on this port; create, load or resume it first")
}

/// The others are not built, so they cost no memory.
fn only(call: &Call<'_>, names: &[&str]) -> Result<Value, RpcError> {
    let too_deep = || RpcError::new(RpcError::INVALID_REQUEST, "the message is nested too deeply");
    if payload::depth(&call.params) > payload::CODEX_DEPTH_LIMIT {
        return Err(too_deep());
    }
    let kept = names.iter().filter_map(|name| Some((*name, fields::pick(&call.params, [name]).0[0]?.get())));
    let build = |(name, text): (&str, &str)| match text.len() {
        ..=FIELD_LIMIT => Ok((name.to_owned(), rpc::parse::<Value>(text).map_err(|_| too_deep())?)),
        _ => Err(RpcError::invalid_params(format!("`{name}` is larger than {FIELD_LIMIT} bytes"))),
    };
    kept.map(build).collect::<Result<Map<_, _>, _>>().map(Value::Object)
}
