//! What the agent may say to the client. Only the few fields that a verdict needs are read, so that an agent which
//! departs from the schema elsewhere still works.

use std::{borrow::Cow, path::PathBuf};

use dexly_schema::{
    Params,
    acp::{
        CancelNotification, PermissionOptionId, RequestPermissionOutcome, RequestPermissionRequest,
        RequestPermissionResponse, SelectedPermissionOutcome, SessionNotification,
    },
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::state::{Asked, Guard, Mode, PENDING_LIMIT, Purpose, Session, Side, not_allowed, refusal};
use crate::wire::rpc::{self, Call, RequestId, RpcError};

/// What a result or an update says of a session.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Report {
    session_id: Option<String>,
    current_mode_id: Option<String>,
    config_options: Option<Vec<Setting>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Setting {
    id: String,
    current_value: Value,
}

#[derive(Deserialize)]
struct Notice {
    #[serde(rename = "sessionId")]
    session: String,
    update: Report,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Offer {
    kind: String,
    option_id: PermissionOptionId,
}

impl Report {
    fn option(&self, id: &str) -> Option<&str> {
        self.config_options.as_ref()?.iter().find(|option| option.id == id)?.current_value.as_str()
    }
}

impl Guard {
    pub(super) fn agent_request(&mut self, id: &RequestId, call: &Call<'_>) -> Result<(), RpcError> {
        if call.method == RequestPermissionRequest::METHOD {
            // Not `reject_always`: Cursor would save that for the user's other sessions.
            let options = call.param::<Vec<Offer>>("options").unwrap_or_default();
            let outcome = match options.into_iter().find(|option| option.kind == "reject_once") {
                Some(reject) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(reject.option_id)),
                None => RequestPermissionOutcome::Cancelled,
            };
            let meta = Map::from_iter([("reason".to_owned(), "The web-readonly profile grants no permission.".into())]);
            self.send(Side::Agent, rpc::result(id, &RequestPermissionResponse { outcome, meta: Some(meta) }));
        } else if self.rules.extensions.contains(&call.method.as_str()) && self.questions.len() < PENDING_LIMIT {
            let request = rpc::request(id, &call.method, &call.params_as::<Value>()?);
            self.questions.push(id.clone());
            self.send(Side::Client, request);
        } else {
            return Err(not_allowed(&call.method));
        }
        Ok(())
    }

    pub(super) fn agent_notification(&mut self, call: &Call<'_>) {
        if call.method == SessionNotification::METHOD {
            match call.params_as::<Notice>() {
                Ok(Notice { session, update }) => {
                    self.watch_mode(&session, update.current_mode_id.as_deref().or(update.option("mode")));
                    self.note_model(&session, update.option("model"));
                }
                // It may have left its mode.
                Err(_) => self.watch_mode(&call.param::<String>("sessionId").unwrap_or_default(), Some("")),
            }
        } else if !self.rules.extensions.contains(&call.method.as_str()) {
            return;
        }
        self.send(Side::Client, rpc::raw_notification(&call.method, &call.params));
    }

    /// An agent that leaves the required mode by itself has its turn cancelled.
    fn watch_mode(&mut self, id: &str, reported: Option<&str>) {
        let (Some(required), Some(reported), Some(session)) =
            (self.rules.required_mode, reported, self.sessions.get_mut(id))
        else {
            return;
        };
        match &mut session.mode {
            Mode::Switching { is_denied, .. } => *is_denied = reported != required,
            Mode::Safe if reported != required => {
                session.mode = Mode::Unsafe;
                self.send(Side::Agent, rpc::notification(&CancelNotification::new(id.to_owned().into())));
            }
            _ => {}
        }
    }

    fn note_model(&mut self, session: &str, model: Option<&str>) {
        if let (Some(session), Some(model)) = (self.sessions.get_mut(session), model) {
            session.model = Some(model.to_owned());
        }
    }

    pub(super) fn agent_response(&mut self, id: &RequestId, outcome: Result<Cow<'_, str>, RpcError>) {
        match self.pending.take(id) {
            Some(Asked::Mode { session }) => self.finish_switch(&session, outcome.is_ok()),
            Some(Asked::ForClient { id, purpose }) => {
                let outcome = outcome.and_then(|result| self.conclude(purpose, result).map_err(refusal));
                self.send(Side::Client, rpc::response(&id, &outcome));
            }
            None => {}
        }
    }

    fn conclude<'a>(&mut self, purpose: Purpose, result: Cow<'a, str>) -> Result<Cow<'a, str>, RpcError> {
        let report = || rpc::parse::<Report>(&result).unwrap_or_default();
        match purpose {
            Purpose::Open { workspace, session } => {
                let report = report();
                let model = report.option("model").map(str::to_owned);
                self.opened(session.or(report.session_id).unwrap_or_default(), workspace, model)?;
            }
            Purpose::Select { session, model } => {
                let report = report();
                let model = report.option("model").unwrap_or(&model);
                self.note_model(&session, Some(model));
                self.selections.write(&session, model)?;
            }
            Purpose::List { workspace } if self.rules.session_folder.is_some() => {
                let list =
                    rpc::parse(&result).map_err(|_| RpcError::internal("the list of sessions cannot be read"))?;
                return Ok(self.with_workspaces(list, workspace).to_string().into());
            }
            _ => {}
        }
        Ok(result)
    }

    fn opened(&mut self, id: String, workspace: PathBuf, model: Option<String>) -> Result<(), RpcError> {
        if self.rules.session_folder.is_some() {
            self.bindings.write(&id, &workspace.to_string_lossy())?;
        }
        self.forget(&id);
        let mode = if self.rules.required_mode.is_some() { Mode::Unsafe } else { Mode::Safe };
        self.sessions.insert(id.clone(), Session { workspace, mode, model });
        self.start_switch(&id);
        Ok(())
    }

    /// To an agent whose sessions all open in our folder, they are all in one place. Its other fields are kept.
    fn with_workspaces(&self, mut list: Value, wanted: Option<PathBuf>) -> Value {
        if let Some(sessions) = list.get_mut("sessions").and_then(Value::as_array_mut) {
            sessions.retain_mut(|session| {
                let Some(workspace) = session["sessionId"].as_str().and_then(|id| self.bindings.read(id)) else {
                    return false;
                };
                session["cwd"] = workspace.as_str().into();
                wanted.as_ref().is_none_or(|wanted| wanted.as_os_str() == workspace.as_str())
            });
        }
        list
    }
}
