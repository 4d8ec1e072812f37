//! Codex's requests for something that a person can simply allow. Pure.

use dexly_schema::codex::*;
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    /// The item that it is about, where that is known.
    pub item_id: Option<String>,
    /// What would be allowed, in full, for a person.
    pub summary: String,
    pub can_last_the_session: bool,
    /// What `AllowAlways` would allow, if Codex proposes that.
    pub lasting: Option<String>,
    pub(super) mcp_call: Option<McpCall>,
    subject: Subject,
}

#[derive(Clone, Debug, PartialEq)]
pub struct McpCall {
    pub server: String,
    pub arguments: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Allow,
    AllowForSession,
    /// Codex saves a rule in the user's config.
    AllowAlways,
    /// The turn goes on without it.
    Decline,
    /// The turn ends.
    Cancel,
}

#[derive(Clone, Debug, PartialEq)]
enum Subject {
    /// With the answer that saves a rule.
    Command(Option<CommandExecutionApprovalDecision>),
    FileChange,
    Permissions(Box<RequestPermissionProfile>),
    McpTool,
}

impl Approval {
    fn new(subject: Subject, item_id: Option<String>, lines: impl IntoIterator<Item = Option<String>>) -> Self {
        let summary = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
        Self { item_id, summary, can_last_the_session: true, lasting: None, mcp_call: None, subject }
    }

    pub(super) fn command(request: CommandExecutionRequestApprovalParams) -> Self {
        let (lasting, rule) = proposed_rule(&request).unzip();
        let lines = [
            Some(request.command.map_or("Continue a command".to_owned(), |command| format!("Run {command}"))),
            request.cwd.map(|cwd| format!("In {}", *cwd)),
            request.network_approval_context.map(|network| format!("Reach {}", network.host)),
            request.additional_permissions.map(|more| format!("With {}", json!(more))),
            because(request.reason),
        ];
        Self { lasting, ..Self::new(Subject::Command(rule), Some(request.item_id), lines) }
    }

    pub(super) fn file_change(request: FileChangeRequestApprovalParams) -> Self {
        let root = request.grant_root.map(|root| format!("Write under {root}"));
        let lines = [Some("Change files".to_owned()), root, because(request.reason)];
        Self::new(Subject::FileChange, Some(request.item_id), lines)
    }

    pub(super) fn permissions(request: PermissionsRequestApprovalParams) -> Self {
        let lines = [Some(format!("Grant {}", json!(request.permissions))), because(request.reason)];
        Self::new(Subject::Permissions(Box::new(request.permissions)), Some(request.item_id), lines)
    }

    /// Codex asks about an MCP tool's call with a form that has no fields.
    pub(super) fn mcp_tool(server: String, message: String, meta: &Value) -> Self {
        let offers = |scope: &str| {
            meta["persist"] == scope || meta["persist"].as_array().is_some_and(|all| all.contains(&scope.into()))
        };
        let arguments = meta["tool_params"].clone();
        let shown = (!arguments.is_null() && arguments != json!({})).then(|| format!("With {arguments:#}"));
        Self {
            can_last_the_session: offers("session"),
            lasting: offers("always").then(|| "this tool".to_owned()),
            mcp_call: Some(McpCall { server, arguments }),
            ..Self::new(Subject::McpTool, None, [Some(message), shown])
        }
    }

    /// The result for Codex.
    pub(super) fn answer(&self, decision: Decision) -> Value {
        use Decision::{Allow, AllowAlways, AllowForSession, Cancel, Decline};
        let is_allowed = !matches!(decision, Decline | Cancel);
        match &self.subject {
            Subject::Command(rule) => json!(CommandExecutionRequestApprovalResponse {
                decision: match decision {
                    Allow => CommandExecutionApprovalDecision::Accept,
                    AllowForSession => CommandExecutionApprovalDecision::AcceptForSession,
                    AllowAlways => rule.clone().unwrap_or(CommandExecutionApprovalDecision::Accept),
                    Decline => CommandExecutionApprovalDecision::Decline,
                    Cancel => CommandExecutionApprovalDecision::Cancel,
                }
            }),
            Subject::FileChange => json!(FileChangeRequestApprovalResponse {
                decision: match decision {
                    Allow | AllowAlways => FileChangeApprovalDecision::Accept,
                    AllowForSession => FileChangeApprovalDecision::AcceptForSession,
                    Decline => FileChangeApprovalDecision::Decline,
                    Cancel => FileChangeApprovalDecision::Cancel,
                }
            }),
            Subject::McpTool => json!(McpServerElicitationRequestResponse {
                action: match decision {
                    Allow | AllowForSession | AllowAlways => McpServerElicitationAction::Accept,
                    Decline => McpServerElicitationAction::Decline,
                    Cancel => McpServerElicitationAction::Cancel,
                },
                content: is_allowed.then(|| json!({})),
                meta: match decision {
                    AllowForSession => Some(json!({ "persist": "session" })),
                    AllowAlways => Some(json!({ "persist": "always" })),
                    _ => None,
                },
            }),
            Subject::Permissions(wanted) => {
                let (file_system, network) = (wanted.file_system.clone(), wanted.network.clone());
                let granted = is_allowed.then_some(GrantedPermissionProfile { file_system, network });
                let scope = if decision == AllowForSession {
                    PermissionGrantScope::Session
                } else {
                    PermissionGrantScope::Turn
                };
                json!(PermissionsRequestApprovalResponse {
                    scope,
                    ..PermissionsRequestApprovalResponse::new(granted.unwrap_or_default())
                })
            }
        }
    }
}

fn because(reason: Option<String>) -> Option<String> {
    reason.map(|reason| format!("Reason: {reason}"))
}

/// What the rule would allow, for a person, and the answer that saves it.
fn proposed_rule(
    request: &CommandExecutionRequestApprovalParams,
) -> Option<(String, CommandExecutionApprovalDecision)> {
    use CommandExecutionApprovalDecision::{AcceptWithExecpolicyAmendment, ApplyNetworkPolicyAmendment};
    let label = |decision: &CommandExecutionApprovalDecision| match decision {
        AcceptWithExecpolicyAmendment { execpolicy_amendment: words } => {
            Some(format!("commands that start with `{}`", words.join(" ")))
        }
        ApplyNetworkPolicyAmendment { network_policy_amendment: rule } => {
            (rule.action == NetworkPolicyRuleAction::Allow).then(|| format!("connections to {}", rule.host))
        }
        _ => None,
    };
    request.available_decisions.iter().flatten().find_map(|decision| Some((label(decision)?, decision.clone())))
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
            let answer = |subject| Approval::new(subject, None, []).answer(decision);
            assert_eq!(answer(Subject::Command(None)), json!({ "decision": word }));
            assert_eq!(answer(Subject::FileChange), json!({ "decision": word }));
            assert_eq!(answer(Subject::McpTool)["action"], action);
            let permissions = Subject::Permissions(serde_json::from_value(wanted.clone()).unwrap());
            assert_eq!(answer(permissions), json!({ "permissions": granted, "scope": scope }));
        }
    }
}
