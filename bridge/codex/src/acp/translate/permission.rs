//! Codex's approvals, and the question after a plan, as ACP permission requests.

use dexly_schema::acp::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest, SessionUpdate,
    ToolCall, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use serde_json::json;

use super::{content, meta::meta};
use crate::app_server::{Approval, Decision};

pub struct Offer {
    /// Stands for what is asked, unless the client already has a tool call with its id.
    pub call: ToolCall,
    summary: String,
    choices: Vec<(PermissionOption, Decision)>,
}

impl Offer {
    pub fn of(approval: Approval, spare_id: String) -> Self {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
        let mut choices = vec![choice("allow", "Allow", AllowOnce, Decision::Allow)];
        if approval.can_last_the_session {
            choices.push(choice("allow-session", "Allow for this session", AllowAlways, Decision::AllowForSession));
        }
        if let Some(subject) = &approval.lasting {
            choices.push(choice(
                "allow-always",
                &format!("Always allow {subject}"),
                AllowAlways,
                Decision::AllowAlways,
            ));
        }
        choices.push(choice("reject", "Reject", RejectOnce, Decision::Decline));
        let title = approval.summary.lines().next().unwrap_or_default().to_owned();
        let call = pending(approval.item_id.unwrap_or(spare_id), ToolKind::Other, title);
        Self { call, summary: approval.summary, choices }
    }

    pub fn of_plan(plan: String, id: String) -> Self {
        let question = "Carry out this plan?";
        let choices = vec![
            choice("carry-out", "Yes, carry it out", PermissionOptionKind::AllowOnce, Decision::Allow),
            choice("keep-planning", "No, keep planning", PermissionOptionKind::RejectOnce, Decision::Decline),
        ];
        let raw_input = Some(json!({ "plan": plan }));
        let call = ToolCall { raw_input, ..pending(id, ToolKind::SwitchMode, question.into()) };
        Self { call, summary: question.into(), choices }
    }

    /// Repeats `call`, since some clients show only what the request has.
    pub fn request(&self, session: &str, mut call: ToolCall) -> RequestPermissionRequest {
        if self.summary != call.title {
            call.content.push(content::verbatim(&self.summary));
        }
        let tool_call = ToolCallUpdate {
            title: Some(call.title),
            kind: call.kind,
            content: Some(call.content),
            locations: (!call.locations.is_empty()).then_some(call.locations),
            raw_input: call.raw_input,
            ..ToolCallUpdate::new(call.tool_call_id)
        };
        RequestPermissionRequest {
            meta: meta(json!({ "summary": self.summary })),
            options: self.choices.iter().map(|(option, _)| option.clone()).collect(),
            session_id: session.to_owned().into(),
            tool_call,
        }
    }

    pub fn decision(&self, outcome: &RequestPermissionOutcome) -> Decision {
        let RequestPermissionOutcome::Selected(selected) = outcome else { return Decision::Cancel };
        let chosen = self.choices.iter().find(|(option, _)| option.option_id == selected.option_id);
        chosen.map_or(Decision::Decline, |(_, decision)| *decision)
    }
}

/// Ends a tool call that stood only for its question.
pub fn settled(call: &ToolCall, decision: Decision) -> SessionUpdate {
    let is_refused = matches!(decision, Decision::Decline | Decision::Cancel);
    let status = Some(if is_refused { ToolCallStatus::Failed } else { ToolCallStatus::Completed });
    SessionUpdate::ToolCallUpdate(ToolCallUpdate { status, ..ToolCallUpdate::new(call.tool_call_id.clone()) })
}

fn choice(id: &str, name: &str, kind: PermissionOptionKind, decision: Decision) -> (PermissionOption, Decision) {
    (PermissionOption::new(kind, name.to_owned(), id.to_owned().into()), decision)
}

fn pending(id: String, kind: ToolKind, title: String) -> ToolCall {
    ToolCall { kind: Some(kind), status: Some(ToolCallStatus::Pending), ..ToolCall::new(title, id.into()) }
}
