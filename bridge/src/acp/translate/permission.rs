//! Codex's approvals as ACP permission requests.

use dexly_schema::acp::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest, ToolCallContent,
    ToolCallUpdate,
};
use serde_json::json;

use super::{meta::meta, tool_call::output_content};
use crate::codex::{Approval, Decision};

const OPTIONS: [(&str, &str, PermissionOptionKind, Decision); 3] = [
    ("allow", "Allow", PermissionOptionKind::AllowOnce, Decision::Allow),
    ("allow-session", "Allow for this session", PermissionOptionKind::AllowAlways, Decision::AllowForSession),
    ("reject", "Reject", PermissionOptionKind::RejectOnce, Decision::Decline),
];

/// `shown` is the content of the tool call, if the client already has it. Its title and diffs must stay.
pub fn request(
    session: &str,
    Approval { item_id, summary }: Approval,
    shown: Option<Vec<ToolCallContent>>,
) -> RequestPermissionRequest {
    let mut tool_call = ToolCallUpdate::new(item_id.unwrap_or_else(|| "approval".to_owned()).into());
    tool_call.title = summary.lines().next().filter(|_| shown.is_none()).map(str::to_owned);
    tool_call.content = Some(shown.into_iter().flatten().chain([output_content(&summary)]).collect());
    let options = OPTIONS.map(|(id, name, kind, _)| PermissionOption::new(kind, name.to_owned(), id.to_owned().into()));
    RequestPermissionRequest {
        meta: meta(json!({ "summary": summary })),
        options: options.into(),
        session_id: session.to_owned().into(),
        tool_call,
    }
}

pub fn decision(outcome: &RequestPermissionOutcome) -> Decision {
    match outcome {
        RequestPermissionOutcome::Cancelled => Decision::Cancel,
        RequestPermissionOutcome::Selected(selected) => OPTIONS
            .iter()
            .find(|(id, ..)| *selected.option_id == *id)
            .map_or(Decision::Decline, |(.., decision)| *decision),
    }
}
