//! The answer to `session/list`, for an agent whose sessions all open in our folder.

use std::{collections::BTreeMap, path::Path};

use dexly_base::wire::{fields, rpc};
use dexly_schema::acp::{ListSessionsResponse, SessionInfo};
use serde_json::value::{RawValue, to_raw_value};

use super::task::Worker;
use crate::records::Record;

/// For an agent that cannot list its sessions.
pub fn from_records(worker: &dyn Worker, wanted: Option<&Path>) -> anyhow::Result<String> {
    let mut sessions = Vec::new();
    for id in worker.recorded_sessions(Record::Workspace)? {
        let Some(workspace) = worker.read_record(Record::Workspace, &id) else { continue };
        if wanted.is_none_or(|wanted| wanted.as_os_str() == workspace.as_str()) {
            sessions.push(SessionInfo::new(workspace, id.into()));
        }
    }
    Ok(rpc::text(&ListSessionsResponse::new(sessions)))
}

/// Gives each session its workspace as `cwd`. A session with none, or with another than `wanted`, is left out. All other
/// fields stay as the agent wrote them.
pub fn with_workspaces(
    list: &str,
    wanted: Option<&Path>,
    workspace_of: impl Fn(&str) -> Option<String>,
) -> serde_json::Result<String> {
    let mut list: BTreeMap<String, &RawValue> = serde_json::from_str(list)?;
    let listed = list.get("sessions").map_or("[]", |sessions| sessions.get());
    let mut kept = Vec::new();
    fields::each_item(listed, |session| {
        let ([id], _) = fields::pick(session.get(), ["sessionId"]);
        let Some(workspace) = fields::read::<String>(id).and_then(|id| workspace_of(&id)) else { return };
        if wanted.is_none_or(|wanted| wanted.as_os_str() == workspace.as_str()) {
            kept.push(with_cwd(session, &workspace));
        }
    })?;
    let sessions = to_raw_value(&kept.into_iter().collect::<Result<Vec<_>, _>>()?)?;
    list.insert("sessions".into(), &sessions);
    serde_json::to_string(&list)
}

fn with_cwd(session: &RawValue, workspace: &str) -> serde_json::Result<Box<RawValue>> {
    let cwd = to_raw_value(workspace)?;
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(session.get())?;
    fields.insert("cwd".into(), &cwd);
    to_raw_value(&fields)
}
