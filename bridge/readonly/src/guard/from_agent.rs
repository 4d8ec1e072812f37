//! What the agent may say to the client. Only the few fields that a verdict needs are read, so that an agent which
//! departs from the schema elsewhere still works.

use std::{
    borrow::Cow,
    path::PathBuf,
    sync::{Arc, LazyLock},
};

use dexly_base::wire::{
    fields,
    rpc::{self, Call, RequestId, RpcError},
};
use dexly_schema::{
    Params,
    acp::{
        PermissionOptionId, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
        SelectedPermissionOutcome, SessionNotification,
    },
};
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::{Map, value::RawValue};

use super::{
    effect::{Side, ToolAccess},
    refusal::{invalid, not_allowed, refusal},
    state::{Asked, Guard, Mode, PENDING_LIMIT, Purpose, Session},
    task::{Task, Work},
};
use crate::{records, runner::ToolServer};

/// The agent has opened a session. The client hears of it once that is recorded.
#[derive(Debug)]
pub(super) struct Opening {
    pub id: RequestId,
    pub session: String,
    pub workspace: PathBuf,
    /// The agent does not know the workspace, so we have to remember it.
    pub is_in_our_folder: bool,
    tool_server: Option<Arc<ToolServer>>,
    model: Option<String>,
    response: String,
}

/// The agent has taken the model that the client selected. The client hears of it once that is recorded.
#[derive(Debug)]
pub(super) struct Selection {
    id: RequestId,
    pub session: String,
    pub model: String,
    response: String,
}

/// What a result or an update says of a session.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Report {
    session_id: Option<String>,
    current_mode_id: Option<String>,
    config_options: Settings,
}

/// The two config options that matter here. The others are passed over as they are read.
#[derive(Default)]
struct Settings {
    mode: Option<String>,
    model: Option<String>,
}

#[derive(Deserialize)]
struct SessionUpdate {
    #[serde(rename = "sessionId")]
    session: String,
    update: Report,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PermissionOption {
    kind: String,
    option_id: PermissionOptionId,
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: serde::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let mut settings = Self::default();
        let Some(list) = Option::<&RawValue>::deserialize(reader)? else { return Ok(settings) };
        let note = |option: &RawValue| {
            let ([id, value], _) = fields::pick(option.get(), ["id", "currentValue"]);
            match fields::read::<String>(id).as_deref() {
                Some("mode") => settings.mode = settings.mode.take().or(fields::read(value)),
                Some("model") => settings.model = settings.model.take().or(fields::read(value)),
                _ => {}
            }
        };
        fields::each_item(list.get(), note).map_err(serde::de::Error::custom)?;
        Ok(settings)
    }
}

/// Most updates are text, and are not parsed again. An escape could hide either name.
fn may_report_settings(params: &str) -> bool {
    static SIGNS: LazyLock<[Finder<'_>; 3]> =
        LazyLock::new(|| ["currentModeId", "configOptions", r"\u"].map(Finder::new));
    SIGNS.iter().any(|sign| sign.find(params.as_bytes()).is_some())
}

impl Guard {
    pub(super) fn agent_request(&mut self, id: &RequestId, call: &Call<'_>) -> Result<(), RpcError> {
        if call.method == RequestPermissionRequest::METHOD {
            // Not `reject_always`: Cursor would save that for the user's other sessions.
            let options = call.param::<Vec<PermissionOption>>("options").unwrap_or_default();
            let outcome = match options.into_iter().find(|option| option.kind == "reject_once") {
                Some(reject) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(reject.option_id)),
                None => RequestPermissionOutcome::Cancelled,
            };
            let meta = Map::from_iter([("reason".to_owned(), "The web-readonly profile grants no permission.".into())]);
            self.send(Side::Agent, rpc::result(id, &RequestPermissionResponse { outcome, meta: Some(meta) }));
        } else if self.rules.extensions.contains(&call.method.as_str()) && self.questions.len() < PENDING_LIMIT {
            let request = rpc::request(id, &call.method, &call.params_as::<Box<RawValue>>()?);
            self.questions.push(id.clone());
            self.send(Side::Client, request);
        } else {
            return Err(not_allowed(&call.method));
        }
        Ok(())
    }

    pub(super) fn agent_notification(&mut self, call: &Call<'_>) {
        if call.method != SessionNotification::METHOD && !self.rules.extensions.contains(&call.method.as_str()) {
            return;
        }
        if call.method == SessionNotification::METHOD && may_report_settings(&call.params) {
            self.note_settings(call);
        }
        self.send(Side::Client, rpc::raw_notification(&call.method, &call.params));
    }

    fn note_settings(&mut self, call: &Call<'_>) {
        let Ok(SessionUpdate { session, update }) = call.params_as() else {
            // It may have left its mode, or its model.
            let id = call.param::<String>("sessionId").unwrap_or_default();
            self.watch_mode(&id, None);
            if let Some(session) = self.sessions.get_mut(&id) {
                session.model = None;
            }
            return;
        };
        if let Some(mode) = update.current_mode_id.or(update.config_options.mode) {
            self.watch_mode(&session, Some(&mode));
        }
        if let Some(model) = update.config_options.model
            && let Some(session) = self.sessions.get_mut(&session)
        {
            session.model = Some(model);
        }
    }

    pub(super) fn agent_response(&mut self, id: &RequestId, outcome: Result<Cow<'_, str>, RpcError>) {
        match self.pending.take(id) {
            Some(Asked::Mode { session }) => self.finish_switch(&session, outcome.is_ok()),
            Some(Asked::OwnTools { id, result }) => self.check_own_tools(&id, result, outcome),
            Some(Asked::Release { session }) => self.released(session, outcome.err()),
            Some(Asked::ForClient { id, purpose }) => match outcome {
                Ok(result) => {
                    if let Err(cause) = self.conclude(&id, purpose, result) {
                        self.answer_client(&id, Err(refusal(cause)));
                    }
                }
                Err(error) => self.answer_client(&id, Err(error)),
            },
            None => {}
        }
    }

    pub(super) fn answer_client(&mut self, id: &RequestId, outcome: Result<Cow<'_, str>, RpcError>) {
        self.send(Side::Client, rpc::response(id, &outcome));
    }

    /// Passes the result on, at once or after a task.
    fn conclude(&mut self, id: &RequestId, purpose: Purpose, result: Cow<'_, str>) -> Result<(), RpcError> {
        let is_in_our_folder = self.rules.session_folder.is_some();
        let work = match purpose.clone() {
            Purpose::Initialize => return self.initialized(id, &result),
            Purpose::Open { workspace, session, tool_server } => {
                let report: Report = rpc::parse(&result).unwrap_or_default();
                let session = session.or(report.session_id).unwrap_or_default();
                if is_in_our_folder {
                    records::check_name(&session).map_err(invalid)?;
                }
                let model = report.config_options.model;
                let response = rpc::response(id, &Ok(result));
                Work::RecordOpening(Opening {
                    id: id.clone(),
                    session,
                    workspace,
                    is_in_our_folder,
                    tool_server,
                    model,
                    response,
                })
            }
            Purpose::Select { session, model } => {
                let report: Report = rpc::parse(&result).unwrap_or_default();
                let model = report.config_options.model.unwrap_or(model);
                let response = rpc::response(id, &Ok(result));
                Work::RecordSelection(Selection { id: id.clone(), session, model, response })
            }
            Purpose::List { workspace } if is_in_our_folder => {
                Work::ListWorkspaces { id: id.clone(), list: result.into_owned(), wanted: workspace }
            }
            Purpose::List { .. } | Purpose::Prompt { .. } | Purpose::Other => {
                self.answer_client(id, Ok(result));
                return Ok(());
            }
        };
        self.concluding = Some(Asked::ForClient { id: id.clone(), purpose });
        self.run(Task(work));
        Ok(())
    }

    pub(super) fn opened(&mut self, opening: Opening, selection: Option<String>) {
        let Opening { session: id, workspace, tool_server, model, response, .. } = opening;
        self.forget(&id);
        if let Some(server) = tool_server {
            self.change_tools(&id, ToolAccess::Serve(server));
        }
        self.change_tools(&id, ToolAccess::Open(workspace.clone()));
        let mode = if self.rules.required_mode.is_some() { Mode::Unsafe } else { Mode::Safe };
        self.sessions.insert(id.clone(), Session { workspace, mode, model, selection });
        self.start_switch(&id);
        self.send(Side::Client, response);
    }

    /// The agent has the new model even if that could not be recorded. It then does not count as selected.
    pub(super) fn selected(&mut self, selection: Selection, written: Result<(), RpcError>) {
        if let Some(session) = self.sessions.get_mut(&selection.session) {
            session.model = Some(selection.model.clone());
            if written.is_ok() {
                session.selection = Some(selection.model);
            }
        }
        match written {
            Ok(()) => self.send(Side::Client, selection.response),
            Err(cause) => self.refuse(Side::Client, &selection.id, cause),
        }
    }
}
