//! What the client may say to the agent. Fields that are dropped anyway need not be valid, so each is read by itself.

use std::{borrow::Cow, path::PathBuf};

use dexly_base::wire::{
    fields, payload,
    rpc::{self, Call, RequestId, RpcError},
};
use dexly_schema::{Params, acp, host::ASK_MODEL_OPTIONS};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    effect::{Side, ToolAccess},
    prompt::{ModelQuestion, PromptKind, STEER},
    refusal::{not_allowed, not_open},
    state::{Asked, Guard, PENDING_LIMIT, Purpose},
    task::{FoundWorkspace, Task, Work},
};

/// OpenCode's and Cursor's older way to choose a model. It is in no schema.
const SET_MODEL: &str = "session/set_model";
/// For each field that is kept of a request other than a prompt.
const FIELD_LIMIT: usize = 64 * 1024;

/// A request of the client's, as the agent is to get it.
#[derive(Debug)]
pub(super) struct Forward {
    pub id: RequestId,
    method: String,
    params: Value,
    purpose: Purpose,
}

/// A request of the client's that waits for the check of its `cwd`.
#[derive(Debug)]
pub(super) enum WorkspaceRequest {
    /// `reopened` is the session, if the request opens an existing one again.
    Open {
        id: RequestId,
        method: String,
        params: Value,
        reopened: Option<String>,
    },
    List {
        id: RequestId,
        cursor: Option<String>,
    },
}

impl WorkspaceRequest {
    pub fn id(&self) -> &RequestId {
        let (Self::Open { id, .. } | Self::List { id, .. }) = self;
        id
    }
}

impl Guard {
    pub(super) fn client_request(&mut self, id: &RequestId, call: &Call<'_>) -> Result<(), RpcError> {
        if self.pending.count() >= PENDING_LIMIT {
            return Err(RpcError::internal(format!("{PENDING_LIMIT} requests are unanswered; wait for some")));
        }
        let text = |name| call.param::<String>(name).unwrap_or_default();
        let keeping = |names: &[&str]| {
            let params = only(call, names)?;
            Ok::<_, RpcError>(Forward { id: id.clone(), method: call.method.clone(), params, purpose: Purpose::Other })
        };
        let session = text("sessionId");
        match call.method.as_str() {
            acp::InitializeRequest::METHOD => {
                let mut request = keeping(&["protocolVersion", "clientInfo"])?;
                request.params["clientCapabilities"] = harmless_capabilities(call)?;
                self.forward(Forward { purpose: Purpose::Initialize, ..request });
            }
            acp::AuthenticateRequest::METHOD if self.rules.refuses_sign_in => {
                return Err(RpcError::invalid_params(
                    "Ask uses the login that the agent has; sign in with it in a terminal",
                ));
            }
            acp::AuthenticateRequest::METHOD => self.forward(keeping(&["methodId"])?),
            acp::NewSessionRequest::METHOD => self.open(keeping(&[])?, text("cwd"), None),
            acp::ForkSessionRequest::METHOD => self.open(keeping(&["sessionId"])?, text("cwd"), None),
            acp::LoadSessionRequest::METHOD | acp::ResumeSessionRequest::METHOD => {
                self.open(keeping(&["sessionId"])?, text("cwd"), Some(session));
            }
            acp::ListSessionsRequest::METHOD => {
                let cursor = call.param("cursor");
                match call.param("cwd") {
                    Some(cwd) => {
                        let request = WorkspaceRequest::List { id: id.clone(), cursor };
                        self.run(Task(Work::FindWorkspace { cwd, request }));
                    }
                    None => self.list(id.clone(), cursor, None),
                }
            }
            acp::CloseSessionRequest::METHOD => {
                self.forget(&session);
                self.forward(keeping(&["sessionId"])?);
            }
            acp::DeleteSessionRequest::METHOD => self.delete(id, session)?,
            acp::PromptRequest::METHOD => self.check_prompt(id, PromptKind::NewTurn, session, call)?,
            // An agent that must be put into a mode gets only prompts, which wait for that.
            STEER if self.rules.required_mode.is_none() => {
                self.check_prompt(id, PromptKind::Steering, session, call)?
            }
            acp::SetSessionModeRequest::METHOD => self.set_mode(keeping(&["sessionId", "modeId"])?, &text("modeId"))?,
            acp::SetSessionConfigOptionRequest::METHOD => {
                let request = keeping(&["sessionId", "configId", "type", "value"])?;
                match text("configId").as_str() {
                    "mode" => self.set_mode(request, &text("value"))?,
                    "model" => self.select(request, session, text("value"))?,
                    option if ASK_MODEL_OPTIONS.contains(&option) => self.forward(request),
                    _ => {
                        let problem = "only the model's options and a read-only mode can be set";
                        return Err(RpcError::invalid_params(problem));
                    }
                }
            }
            SET_MODEL => self.select(keeping(&["sessionId", "modelId"])?, session, text("modelId"))?,
            method if self.rules.session_queries.contains(&method) => {
                if !self.sessions.contains_key(&session) {
                    return Err(not_open());
                }
                self.forward(keeping(&["sessionId"])?);
            }
            method if self.rules.extensions.contains(&method) => self.forward(keeping(&["sessionId"])?),
            method => return Err(not_allowed(method)),
        }
        Ok(())
    }

    pub(super) fn forward(&mut self, Forward { id, method, params, purpose }: Forward) {
        self.ask_agent(&method, &params, Asked::ForClient { id, purpose });
    }

    fn open(&mut self, Forward { id, method, params, .. }: Forward, cwd: String, reopened: Option<String>) {
        let request = WorkspaceRequest::Open { id, method, params, reopened };
        self.run(Task(Work::FindWorkspace { cwd, request }));
    }

    /// `workspace` has passed its check.
    pub(super) fn forward_with_workspace(
        &mut self,
        request: WorkspaceRequest,
        FoundWorkspace { workspace, tool_server }: FoundWorkspace,
    ) -> Result<(), RpcError> {
        match request {
            WorkspaceRequest::List { id, cursor } => self.list(id, cursor, Some(workspace)),
            WorkspaceRequest::Open { id, method, mut params, reopened } => {
                self.require_checked_tools()?;
                if let Some(session) = &reopened {
                    // Opening a session again can reset its mode under a turn that has already passed.
                    self.check_idle(session)?;
                    self.forget(session);
                }
                params["cwd"] = self.rules.session_folder.as_ref().unwrap_or(&workspace).to_string_lossy().into();
                params["mcpServers"] = tool_server.iter().map(|server| to_json(&server.description)).collect();
                if let Some(meta) = &self.rules.session_meta {
                    params["_meta"] = meta.clone();
                }
                let purpose = Purpose::Open { workspace, session: reopened, tool_server };
                self.forward(Forward { id, method, params, purpose });
            }
        }
        Ok(())
    }

    fn list(&mut self, id: RequestId, cursor: Option<String>, workspace: Option<PathBuf>) {
        if self.rules.is_listed_by_host {
            return self.run(Task(Work::ListRecords { id, wanted: workspace }));
        }
        let folder = self.rules.session_folder.as_ref().or(workspace.as_ref());
        let cwd = folder.map(|folder| folder.to_string_lossy().into());
        let params = acp::ListSessionsRequest { cursor, cwd, meta: None };
        let purpose = Purpose::List { workspace };
        self.ask_agent(acp::ListSessionsRequest::METHOD, &params, Asked::ForClient { id, purpose });
    }

    fn set_mode(&mut self, request: Forward, mode: &str) -> Result<(), RpcError> {
        if !self.rules.modes.contains(&mode) {
            return Err(RpcError::invalid_params("that mode may be able to write"));
        }
        self.forward(request);
        Ok(())
    }

    /// The model is checked before the agent hears of it, since a prompt may follow before the agent has answered.
    fn select(&mut self, request: Forward, session: String, model: String) -> Result<(), RpcError> {
        if !self.rules.checks_models {
            self.forward(request);
            return Ok(());
        }
        let workspace = self.sessions.get(&session).ok_or_else(not_open)?.workspace.clone();
        let question = ModelQuestion { model: model.clone(), is_selected: true, workspace };
        let request = Forward { purpose: Purpose::Select { session, model }, ..request };
        self.run(Task(Work::CheckSelection { question, request }));
        Ok(())
    }

    pub(super) fn client_notification(&mut self, call: &Call<'_>) {
        match call.decode() {
            Ok(acp::ClientNotification::SessionCancel(acp::CancelNotification { session_id, .. })) => {
                self.change_tools(&session_id, ToolAccess::Cancel);
                self.cancel_held_prompts(&session_id);
                self.send(Side::Agent, rpc::notification(&acp::CancelNotification::new(session_id)));
            }
            Ok(acp::ClientNotification::CancelRequest(cancel)) => {
                self.cancel_request(RequestId::of(&cancel.request_id))
            }
            Err(_) => {}
        }
    }

    /// The agent knows the request by the guard's id, not by the client's.
    fn cancel_request(&mut self, clients_id: Option<RequestId>) {
        let is_named = |asked: &Asked| matches!(asked, Asked::ForClient { id, .. } if Some(id) == clients_id.as_ref());
        let our_id = self.pending.find(is_named).and_then(|id| serde_json::from_value(to_json(&id)).ok());
        if let Some(our_id) = our_id {
            self.send(Side::Agent, rpc::notification(&acp::CancelRequestNotification::new(our_id)));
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

/// No files and no terminal. Only the wish for notices is kept.
fn harmless_capabilities(call: &Call<'_>) -> Result<Value, RpcError> {
    let declared = only(call, &["clientCapabilities"])?;
    let mut capabilities = to_json(&acp::ClientCapabilities::default());
    if declared["clientCapabilities"]["session"]["notices"].is_object() {
        capabilities["session"]["notices"] = Value::Object(Map::new());
    }
    Ok(capabilities)
}

fn to_json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("our types have only string keys")
}

/// An object with just these fields of the params. The others are not parsed, so they cost no memory.
fn only(call: &Call<'_>, names: &[&str]) -> Result<Value, RpcError> {
    let too_deep = || RpcError::new(RpcError::INVALID_REQUEST, "the message is nested too deeply");
    if payload::depth(&call.params) > payload::CODEX_DEPTH_LIMIT {
        return Err(too_deep());
    }
    let mut kept = Map::new();
    for name in names {
        let ([Some(field)], _) = fields::pick(&call.params, [name]) else { continue };
        if field.get().len() > FIELD_LIMIT {
            return Err(RpcError::invalid_params(format!("`{name}` is larger than {FIELD_LIMIT} bytes")));
        }
        kept.insert((*name).to_owned(), rpc::parse(field.get()).map_err(|_| too_deep())?);
    }
    Ok(Value::Object(kept))
}
