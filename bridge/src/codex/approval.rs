//! Codex's requests. Each one gets an answer, whatever happens to whoever was asked.

use std::sync::Arc;

use dexly_schema::{Params, codex::*};
use serde_json::{Value, json};

use crate::{
    process::{Lane, Peer},
    wire::rpc::{self, Call, RequestId, RpcError},
};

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
    Permissions(Box<RequestPermissionProfile>),
    McpTool,
}

/// Answers with `decision` when it is dropped.
pub struct Question {
    pub id: RequestId,
    pub approval: Approval,
    pub decision: Decision,
    subject: Subject,
    peer: Arc<Peer>,
}

impl Question {
    /// Answers at once, and returns `None`, if it is not something that a person can simply allow.
    pub fn read(peer: &Arc<Peer>, id: RequestId, call: &Call<'_>) -> Option<Self> {
        let Some((subject, approval)) = call.decode().ok().and_then(understand) else {
            peer.answer(&match call.method.as_str() {
                McpServerElicitationRequestParams::METHOD => {
                    rpc::result(&id, &answer(&Subject::McpTool, Decision::Decline))
                }
                ToolRequestUserInputParams::METHOD => {
                    rpc::result(&id, &ToolRequestUserInputResponse { answers: Default::default() })
                }
                _ => rpc::error(
                    Some(&id),
                    &RpcError::new(RpcError::METHOD_NOT_FOUND, "dexly cannot answer this request"),
                ),
            });
            return None;
        };
        Some(Self { id, approval, decision: Decision::Decline, subject, peer: Arc::clone(peer) })
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        self.peer.enqueue(Lane::Answers, &rpc::result(&self.id, &answer(&self.subject, self.decision)));
    }
}

fn understand(request: AgentRequest) -> Option<(Subject, Approval)> {
    let approval = |item_id, lines: Vec<Option<String>>| Approval {
        item_id,
        summary: lines.into_iter().flatten().collect::<Vec<_>>().join("\n"),
    };
    let because = |reason: Option<String>| reason.map(|reason| format!("Reason: {reason}"));
    Some(match request {
        AgentRequest::ItemCommandExecutionRequestApproval(request) => {
            let lines = vec![
                Some(request.command.map_or("Continue a command".to_owned(), |command| format!("Run {command}"))),
                request.cwd.map(|cwd| format!("In {}", *cwd)),
                request.network_approval_context.map(|network| format!("Reach {}", network.host)),
                request.additional_permissions.map(|more| format!("With {}", json!(more))),
                because(request.reason),
            ];
            (Subject::Command, approval(Some(request.item_id), lines))
        }
        AgentRequest::ItemFileChangeRequestApproval(request) => {
            let lines = vec![
                Some("Change files".to_owned()),
                request.grant_root.map(|root| format!("Write under {root}")),
                because(request.reason),
            ];
            (Subject::FileChange, approval(Some(request.item_id), lines))
        }
        AgentRequest::ItemPermissionsRequestApproval(request) => {
            let lines = vec![Some(format!("Grant {}", json!(request.permissions))), because(request.reason)];
            (Subject::Permissions(Box::new(request.permissions)), approval(Some(request.item_id), lines))
        }
        // Codex asks about an MCP tool call with a form that has no fields.
        AgentRequest::McpServerElicitationRequest(McpServerElicitationRequestParams::Form {
            message,
            requested_schema,
            ..
        }) if requested_schema.properties.is_empty() => (Subject::McpTool, approval(None, vec![Some(message)])),
        _ => return None,
    })
}

fn answer(subject: &Subject, decision: Decision) -> Value {
    use Decision::{Allow, AllowForSession, Cancel, Decline};
    let is_allowed = matches!(decision, Allow | AllowForSession);
    match subject {
        Subject::Command => json!(CommandExecutionRequestApprovalResponse {
            decision: match decision {
                Allow => CommandExecutionApprovalDecision::Accept,
                AllowForSession => CommandExecutionApprovalDecision::AcceptForSession,
                Decline => CommandExecutionApprovalDecision::Decline,
                Cancel => CommandExecutionApprovalDecision::Cancel,
            }
        }),
        Subject::FileChange => json!(FileChangeRequestApprovalResponse {
            decision: match decision {
                Allow => FileChangeApprovalDecision::Accept,
                AllowForSession => FileChangeApprovalDecision::AcceptForSession,
                Decline => FileChangeApprovalDecision::Decline,
                Cancel => FileChangeApprovalDecision::Cancel,
            }
        }),
        Subject::McpTool => json!(McpServerElicitationRequestResponse {
            content: is_allowed.then(|| json!({})),
            ..McpServerElicitationRequestResponse::new(match decision {
                Allow | AllowForSession => McpServerElicitationAction::Accept,
                Decline => McpServerElicitationAction::Decline,
                Cancel => McpServerElicitationAction::Cancel,
            })
        }),
        Subject::Permissions(wanted) => {
            let granted =
                GrantedPermissionProfile { file_system: wanted.file_system.clone(), network: wanted.network.clone() };
            json!(PermissionsRequestApprovalResponse {
                scope: if decision == AllowForSession {
                    PermissionGrantScope::Session
                } else {
                    PermissionGrantScope::Turn
                },
                ..PermissionsRequestApprovalResponse::new(if is_allowed { granted } else { Default::default() })
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_decision_has_its_answer_and_only_an_allowance_grants() {
        let wanted = json!({"network": {"enabled": true}});
        for (decision, word, action, granted, scope) in [
            (Decision::Allow, "accept", "accept", &wanted, "turn"),
            (Decision::AllowForSession, "acceptForSession", "accept", &wanted, "session"),
            (Decision::Decline, "decline", "decline", &json!({}), "turn"),
            (Decision::Cancel, "cancel", "cancel", &json!({}), "turn"),
        ] {
            assert_eq!(answer(&Subject::Command, decision), json!({ "decision": word }));
            assert_eq!(answer(&Subject::FileChange, decision), json!({ "decision": word }));
            assert_eq!(answer(&Subject::McpTool, decision)["action"], action);
            let permissions = Subject::Permissions(serde_json::from_value(wanted.clone()).unwrap());
            assert_eq!(answer(&permissions, decision), json!({ "permissions": granted, "scope": scope }));
        }
    }
}
