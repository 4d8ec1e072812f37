//! What the agent may say to the client. Only the few fields that a verdict needs are read, so that an agent which
//! departs from the schema elsewhere still works.

use std::{borrow::Cow, collections::BTreeMap, path::PathBuf, sync::LazyLock};

use dexly_base::wire::{
    fields,
    rpc::{self, Call, RequestId, RpcError},
};
use dexly_schema::{
    Params,
    acp::{
        CancelNotification, PermissionOptionId, RequestPermissionOutcome, RequestPermissionRequest,
        RequestPermissionResponse, SelectedPermissionOutcome, SessionNotification,
    },
};
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::{
    Map,
    value::{RawValue, to_raw_value},
};

use super::{
    deletion,
    state::{Asked, Guard, Mode, PENDING_LIMIT, Purpose, Session, Side, not_allowed, refusal},
};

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
            let options = call.param::<Vec<Offer>>("options").unwrap_or_default();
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
            match call.params_as::<Notice>() {
                Ok(Notice { session, update }) => {
                    self.watch_mode(
                        &session,
                        update.current_mode_id.as_deref().or(update.config_options.mode.as_deref()),
                    );
                    self.note_model(&session, update.config_options.model.as_deref());
                }
                // It may have left its mode.
                Err(_) => self.watch_mode(&call.param::<String>("sessionId").unwrap_or_default(), Some("")),
            }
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
            Some(Asked::Release { session }) => self.released(session, outcome.map(drop)),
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
            Purpose::Initialize => {
                let result = deletion::with_delete_capability(&result);
                return Ok(result.map_err(|_| RpcError::internal("the agent's capabilities cannot be read"))?.into());
            }
            Purpose::Open { workspace, session, is_bound } => {
                let report = report();
                let id = session.or(report.session_id).unwrap_or_default();
                if is_bound {
                    self.bindings.write(&id, &workspace.to_string_lossy())?;
                }
                self.opened(id, workspace, report.config_options.model);
            }
            Purpose::Select { session, model } => {
                let report = report();
                let model = report.config_options.model.as_deref().unwrap_or(&model);
                self.note_model(&session, Some(model));
                self.selections.write(&session, model)?;
            }
            Purpose::List { workspace } if self.rules.session_folder.is_some() => {
                let list = self.with_workspaces(&result, workspace);
                return Ok(list.map_err(|_| RpcError::internal("the list of sessions cannot be read"))?.into());
            }
            _ => {}
        }
        Ok(result)
    }

    fn opened(&mut self, id: String, workspace: PathBuf, model: Option<String>) {
        self.forget(&id);
        let mode = if self.rules.required_mode.is_some() { Mode::Unsafe } else { Mode::Safe };
        self.tools.open(&id, workspace.clone());
        self.sessions.insert(id.clone(), Session { workspace, mode, model });
        self.start_switch(&id);
    }

    /// To an agent whose sessions all open in our folder, they are all in one place. Its other fields are kept.
    fn with_workspaces(&self, list: &str, wanted: Option<PathBuf>) -> serde_json::Result<String> {
        let mut list: BTreeMap<String, &RawValue> = serde_json::from_str(list)?;
        let mut kept = Vec::new();
        fields::each_item(list.get("sessions").map_or("[]", |sessions| sessions.get()), |session| {
            let ([id, cwd], _) = fields::pick(session.get(), ["sessionId", "cwd"]);
            // That is the agent's word, so it counts only for a workspace that the client has named itself.
            let own = || fields::read::<String>(cwd).filter(|_| self.rules.has_unbound_sessions && wanted.is_some());
            let workspace = fields::read::<String>(id).and_then(|id| self.bindings.read(&id).or_else(own));
            let workspace =
                workspace.filter(|its| wanted.as_ref().is_none_or(|wanted| wanted.as_os_str() == its.as_str()));
            kept.extend(workspace.map(|workspace| (session, workspace)));
        })?;
        let relocate = |(session, workspace): (&RawValue, String)| {
            let (mut fields, cwd) =
                (serde_json::from_str::<BTreeMap<String, &RawValue>>(session.get())?, to_raw_value(&workspace)?);
            fields.insert("cwd".into(), &cwd);
            to_raw_value(&fields)
        };
        let sessions = to_raw_value(&kept.into_iter().map(relocate).collect::<Result<Vec<_>, _>>()?)?;
        list.insert("sessions".into(), &sessions);
        serde_json::to_string(&list)
    }
}
