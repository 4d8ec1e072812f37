//! Codex's requests. Each one gets an answer, whatever happens to whoever was asked.

use std::sync::Arc;

use dexly_schema::{
    Params,
    codex::{CommandExecutionRequestApprovalParams, FileChangeRequestApprovalParams, PermissionsRequestApprovalParams},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    process::{Lane, Peer},
    wire::rpc,
};

const ELICITATION: &str = "mcpServer/elicitation/request";
const USER_INPUT: &str = "item/tool/requestUserInput";

#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    /// The item that it is about, where Codex says so.
    pub item_id: Option<String>,
    /// What would be allowed, in full, for a person.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Allow,
    AllowForSession,
    /// The turn goes on without it.
    Decline,
    /// The turn ends.
    Cancel,
}

enum Subject {
    Command,
    FileChange,
    Permissions(Value),
    McpTool,
}

/// Answers with `decision` when it is dropped.
pub struct Question {
    pub id: Value,
    pub approval: Approval,
    pub decision: Decision,
    subject: Subject,
    peer: Arc<Peer>,
}

impl Question {
    /// Answers at once, and returns `None`, if it is not something that a person can simply allow.
    pub fn read(peer: &Arc<Peer>, id: &Value, method: &str, params: Value) -> Option<Self> {
        let Some((subject, approval)) = understand(method, &params) else {
            peer.answer(rpc::line(&match method {
                ELICITATION => rpc::result(id, json!({ "action": "decline" })),
                USER_INPUT => rpc::result(id, json!({ "answers": {} })),
                _ => rpc::error(id, rpc::METHOD_NOT_FOUND, "dexly cannot answer this request"),
            }));
            return None;
        };
        Some(Self { id: id.clone(), approval, decision: Decision::Decline, subject, peer: Arc::clone(peer) })
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        self.peer.enqueue(Lane::Answers, rpc::line(&rpc::result(&self.id, answer(&self.subject, self.decision))));
    }
}

fn understand(method: &str, params: &Value) -> Option<(Subject, Approval)> {
    let approval = |item_id, lines: Vec<Option<String>>| Approval {
        item_id,
        summary: lines.into_iter().flatten().collect::<Vec<_>>().join("\n"),
    };
    let because = |reason: Option<String>| reason.map(|reason| format!("Reason: {reason}"));
    Some(match method {
        CommandExecutionRequestApprovalParams::METHOD => {
            let request = CommandExecutionRequestApprovalParams::deserialize(params).ok()?;
            let lines = vec![
                Some(request.command.map_or("Continue a command".to_owned(), |command| format!("Run {command}"))),
                request.cwd.map(|cwd| format!("In {}", *cwd)),
                request.network_approval_context.map(|network| format!("Reach {}", network.host)),
                request.additional_permissions.map(|more| format!("With {}", json!(more))),
                because(request.reason),
            ];
            (Subject::Command, approval(Some(request.item_id), lines))
        }
        FileChangeRequestApprovalParams::METHOD => {
            let request = FileChangeRequestApprovalParams::deserialize(params).ok()?;
            let lines = vec![
                Some("Change files".to_owned()),
                request.grant_root.map(|root| format!("Write under {root}")),
                because(request.reason),
            ];
            (Subject::FileChange, approval(Some(request.item_id), lines))
        }
        PermissionsRequestApprovalParams::METHOD => {
            let request = PermissionsRequestApprovalParams::deserialize(params).ok()?;
            let wanted = json!(request.permissions);
            let lines = vec![Some(format!("Grant {wanted}")), because(request.reason)];
            (Subject::Permissions(wanted), approval(Some(request.item_id), lines))
        }
        // Codex asks about an MCP tool call with a form that has no fields.
        ELICITATION if params["requestedSchema"]["properties"].as_object()?.is_empty() => {
            (Subject::McpTool, approval(None, vec![params["message"].as_str().map(str::to_owned)]))
        }
        _ => return None,
    })
}

fn answer(subject: &Subject, decision: Decision) -> Value {
    let word = match (decision, subject) {
        (Decision::AllowForSession, Subject::Command | Subject::FileChange) => "acceptForSession",
        (Decision::Allow | Decision::AllowForSession, _) => "accept",
        (Decision::Decline, _) => "decline",
        (Decision::Cancel, _) => "cancel",
    };
    match subject {
        Subject::Command | Subject::FileChange => json!({ "decision": word }),
        Subject::McpTool => json!({ "action": word, "content": (word == "accept").then(|| json!({})) }),
        Subject::Permissions(wanted) if word == "accept" => {
            json!({ "permissions": wanted, "scope": if decision == Decision::AllowForSession { "session" } else { "turn" } })
        }
        Subject::Permissions(_) => json!({ "permissions": {} }),
    }
}

#[cfg(test)]
mod tests {
    use dexly_schema::codex::{
        CommandExecutionRequestApprovalResponse, FileChangeRequestApprovalResponse, PermissionsRequestApprovalResponse,
    };

    use super::*;

    #[test]
    fn each_answer_is_one_that_codex_knows_and_only_an_allowance_grants() {
        for decision in [Decision::Allow, Decision::AllowForSession, Decision::Decline, Decision::Cancel] {
            let command: CommandExecutionRequestApprovalResponse =
                serde_json::from_value(answer(&Subject::Command, decision)).unwrap();
            let change: FileChangeRequestApprovalResponse =
                serde_json::from_value(answer(&Subject::FileChange, decision)).unwrap();
            assert!(!format!("{command:?}{change:?}").contains("Unrecognized"));
            let grant = answer(&Subject::Permissions(json!({"network": {"enabled": true}})), decision);
            let grant: PermissionsRequestApprovalResponse = serde_json::from_value(grant).unwrap();
            assert_eq!(
                grant.permissions.network.is_some(),
                matches!(decision, Decision::Allow | Decision::AllowForSession)
            );
        }
    }
}
