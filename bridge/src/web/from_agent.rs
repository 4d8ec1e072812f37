//! What the agent may say to the client.

use std::path::PathBuf;

use dexly_schema::{Params, acp};
use serde_json::{Value, json};

use super::{Guard, Mode, PENDING_LIMIT, Pending, Purpose, Refusal, Session, Side, current_option, readdressed};
use crate::wire::rpc;

impl Guard {
    pub(super) fn agent_request(&mut self, id: &Value, method: &str, params: Value) -> Result<(), Refusal> {
        if method == acp::RequestPermissionRequest::METHOD {
            // Not `reject_always`: Cursor would save that for the user's other sessions.
            let reject =
                params["options"].as_array().into_iter().flatten().find(|option| option["kind"] == "reject_once");
            let outcome = reject.map_or(
                json!({ "outcome": "cancelled" }),
                |option| json!({ "outcome": "selected", "optionId": option["optionId"] }),
            );
            let meta = json!({ "reason": "The web-readonly profile grants no permission." });
            self.answer(Side::Agent, rpc::result(id, json!({ "outcome": outcome, "_meta": meta })));
        } else if self.rules.extensions.contains(&method) && self.asked.len() < PENDING_LIMIT {
            self.asked.push(id.clone());
            self.answer(Side::Client, json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        } else {
            return Err(Refusal::method(method));
        }
        Ok(())
    }

    pub(super) fn agent_notification(&mut self, method: &str, params: Value) {
        if method == acp::SessionNotification::METHOD {
            let session = params["sessionId"].as_str().unwrap_or_default();
            self.watch_mode(session, &params["update"]);
            self.note_model(session, current_option(&params["update"], "model"));
        } else if !self.rules.extensions.contains(&method) {
            return;
        }
        self.answer(Side::Client, rpc::notification(method, params));
    }

    /// An agent that leaves the required mode by itself has its turn cancelled.
    fn watch_mode(&mut self, id: &str, update: &Value) {
        let reported = update["currentModeId"].as_str().or(current_option(update, "mode"));
        let (Some(required), Some(reported), Some(session)) =
            (self.rules.required_mode, reported, self.sessions.get_mut(id))
        else {
            return;
        };
        match &mut session.mode {
            Mode::Switching { is_denied, .. } => *is_denied = reported != required,
            Mode::Safe if reported != required => {
                session.mode = Mode::Unsafe;
                self.answer(
                    Side::Agent,
                    rpc::notification(acp::CancelNotification::METHOD, json!({ "sessionId": id })),
                );
            }
            _ => {}
        }
    }

    pub(super) fn agent_response(&mut self, id: &Value, response: Value) {
        match id.as_u64().and_then(|id| self.pending.remove(&id)) {
            Some(Pending::Mode { session }) => {
                self.finish_switch(&session, readdressed(id, response).get("result").is_some())
            }
            Some(Pending::Client { id, purpose }) => {
                let mut response = readdressed(&id, response);
                match (purpose, response.get_mut("result")) {
                    (Purpose::Open { workspace, session }, Some(result)) => {
                        let session = session.or_else(|| result["sessionId"].as_str().map(str::to_owned));
                        let model = current_option(result, "model").map(str::to_owned);
                        if let Err(refusal) = self.opened(session.unwrap_or_default(), workspace, model) {
                            response = refusal.answer(&id);
                        }
                    }
                    (Purpose::Select { session, model }, Some(result)) => {
                        let model = current_option(result, "model").unwrap_or(&model);
                        self.note_model(&session, Some(model));
                        if let Err(refusal) = self.workspaces.select(&session, model) {
                            response = refusal.answer(&id);
                        }
                    }
                    (Purpose::List { workspace }, Some(result)) => self.show_workspaces(result, workspace),
                    _ => {}
                }
                self.answer(Side::Client, response);
            }
            None => {}
        }
    }

    fn note_model(&mut self, session: &str, model: Option<&str>) {
        if let (Some(session), Some(model)) = (self.sessions.get_mut(session), model) {
            session.model = Some(model.to_owned());
        }
    }

    fn opened(&mut self, id: String, workspace: PathBuf, model: Option<String>) -> Result<(), Refusal> {
        if self.rules.session_folder.is_some() {
            self.workspaces.bind(&id, &workspace)?;
        }
        self.forget(&id);
        let mode = if self.rules.required_mode.is_some() { Mode::Unsafe } else { Mode::Safe };
        self.sessions.insert(id.clone(), Session { workspace, mode, model });
        self.start_switch(&id);
        Ok(())
    }

    /// To an agent whose sessions all open in our folder, they are all in one place.
    fn show_workspaces(&self, list: &mut Value, wanted: Option<PathBuf>) {
        let Some(sessions) =
            list.get_mut("sessions").and_then(Value::as_array_mut).filter(|_| self.rules.session_folder.is_some())
        else {
            return;
        };
        sessions.retain_mut(|session| {
            let Some(workspace) = session["sessionId"].as_str().and_then(|id| self.workspaces.bound(id)) else {
                return false;
            };
            session["cwd"] = workspace.to_string_lossy().into();
            wanted.as_ref().is_none_or(|wanted| *wanted == workspace)
        });
    }
}
