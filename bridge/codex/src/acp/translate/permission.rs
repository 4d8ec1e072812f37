//! Codex's approvals, and the question after a plan, as ACP permission requests.

use dexly_schema::{
    Meta,
    acp::{
        PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest, SessionUpdate,
        ToolCall, ToolCallStatus, ToolCallUpdate, ToolKind,
    },
    extensions::{PermissionFacts, PlanInput, SummaryPart, SummaryPartKind},
    to_json,
};

use super::content;
use crate::app_server::{Approval, Decision};

const PLAN_QUESTION: &str = "Carry out this plan?";

pub struct Offer {
    /// Stands for what is asked, unless the client already has a tool call with its id.
    pub call: ToolCall,
    facts: PermissionFacts,
    choices: Vec<Choice>,
}

struct Choice {
    option: PermissionOption,
    decision: Decision,
}

impl Offer {
    /// `spare_id` is for the tool call, if the approval is about no item.
    pub fn of(approval: Approval, spare_id: String) -> Self {
        let mut choices = vec![choice("allow", "Allow", Decision::Allow)];
        if approval.can_last_the_session {
            choices.push(choice("allow-session", "Allow for this session", Decision::AllowForSession));
        }
        if let Some(subject) = &approval.lasting {
            choices.push(choice("allow-always", &format!("Always allow {subject}"), Decision::AllowAlways));
        }
        choices.push(choice("reject", "Reject", Decision::Decline));
        let summary = approval.summary();
        let title = summary.lines().next().unwrap_or_default().to_owned();
        let call = pending(approval.item_id.unwrap_or(spare_id), ToolKind::Other, title);
        Self { call, facts: PermissionFacts { summary, parts: approval.parts }, choices }
    }

    pub fn of_plan(plan: String, id: String) -> Self {
        let choices = vec![
            choice("carry-out", "Yes, carry it out", Decision::Allow),
            choice("keep-planning", "No, keep planning", Decision::Decline),
        ];
        let raw_input = Some(to_json(&PlanInput { plan }));
        let call = ToolCall { raw_input, ..pending(id, ToolKind::SwitchMode, PLAN_QUESTION.into()) };
        let parts = vec![SummaryPart::new(SummaryPartKind::Question, PLAN_QUESTION.into())];
        Self { call, facts: PermissionFacts { summary: PLAN_QUESTION.into(), parts }, choices }
    }

    /// Repeats `call`, since some clients show only what the request has.
    pub fn request(&self, session: &str, mut call: ToolCall) -> RequestPermissionRequest {
        if self.facts.summary != call.title {
            call.content.push(content::verbatim(&self.facts.summary));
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
            meta: self.facts.to_meta(),
            options: self.choices.iter().map(|choice| choice.option.clone()).collect(),
            session_id: session.to_owned().into(),
            tool_call,
        }
    }

    pub fn decision(&self, outcome: &RequestPermissionOutcome) -> Decision {
        let RequestPermissionOutcome::Selected(selected) = outcome else { return Decision::Cancel };
        let chosen = self.choices.iter().find(|choice| choice.option.option_id == selected.option_id);
        chosen.map_or(Decision::Decline, |choice| choice.decision)
    }
}

/// Ends a tool call that stood only for its question.
pub fn settled(call: &ToolCall, decision: Decision) -> SessionUpdate {
    let status = Some(if decision.is_allowance() { ToolCallStatus::Completed } else { ToolCallStatus::Failed });
    SessionUpdate::ToolCallUpdate(ToolCallUpdate { status, ..ToolCallUpdate::new(call.tool_call_id.clone()) })
}

fn choice(id: &str, name: &str, decision: Decision) -> Choice {
    let kind = match decision {
        Decision::Allow => PermissionOptionKind::AllowOnce,
        Decision::AllowForSession | Decision::AllowAlways => PermissionOptionKind::AllowAlways,
        Decision::Decline | Decision::Cancel => PermissionOptionKind::RejectOnce,
    };
    Choice { option: PermissionOption::new(kind, name.to_owned(), id.to_owned().into()), decision }
}

fn pending(id: String, kind: ToolKind, title: String) -> ToolCall {
    ToolCall { kind: Some(kind), status: Some(ToolCallStatus::Pending), ..ToolCall::new(title, id.into()) }
}
