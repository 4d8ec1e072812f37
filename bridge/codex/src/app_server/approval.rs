//! Codex's requests for something that a person can simply allow. Pure.

use dexly_base::wire::rpc;
use dexly_schema::{
    codex::*,
    extensions::{SummaryPart, SummaryPartKind as Kind},
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{links::Link, overwrites::Overwritten};

/// How much of an overwritten file a summary shows, in bytes.
const LOST_TEXT_LIMIT: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    /// The item that it is about, where that is known.
    pub item_id: Option<String>,
    /// What would be allowed, in full.
    pub parts: Vec<SummaryPart>,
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

/// The result of Codex's request.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Answer {
    Command(CommandExecutionRequestApprovalResponse),
    FileChange(FileChangeRequestApprovalResponse),
    Permissions(Box<PermissionsRequestApprovalResponse>),
    McpTool(McpServerElicitationRequestResponse),
}

/// A rule that Codex offers to save.
struct ProposedRule {
    /// What it would allow, for a person.
    label: String,
    answer: CommandExecutionApprovalDecision,
}

impl Decision {
    pub fn is_allowance(self) -> bool {
        matches!(self, Self::Allow | Self::AllowForSession | Self::AllowAlways)
    }
}

impl Approval {
    fn new(subject: Subject, item_id: Option<String>, parts: Vec<SummaryPart>) -> Self {
        Self { item_id, parts, can_last_the_session: true, lasting: None, mcp_call: None, subject }
    }

    pub(super) fn command(request: CommandExecutionRequestApprovalParams) -> Self {
        let rule = request.available_decisions.iter().flatten().find_map(proposed_rule);
        let mut parts = vec![match request.command {
            Some(command) => fact(Kind::Command, "Run", command),
            None => SummaryPart::new(Kind::Command, "Continue a command".to_owned()),
        }];
        if let Some(cwd) = request.cwd {
            parts.push(fact(Kind::Folder, "In", cwd.into()));
        }
        if let Some(network) = request.network_approval_context {
            parts.push(fact(Kind::Host, "Reach", network.host));
        }
        if let Some(permissions) = request.additional_permissions {
            parts.push(fact(Kind::Permissions, "With", rpc::text(&permissions)));
        }
        parts.extend(request.reason.map(reason));
        let lasting = rule.as_ref().map(|rule| rule.label.clone());
        let subject = Subject::Command(rule.map(|rule| rule.answer));
        Self { lasting, ..Self::new(subject, Some(request.item_id), parts) }
    }

    pub(super) fn file_change(request: FileChangeRequestApprovalParams) -> Self {
        let mut parts = vec![SummaryPart::new(Kind::FileChange, "Change files".to_owned())];
        if let Some(root) = request.grant_root {
            parts.push(fact(Kind::WritableRoot, "Write under", root));
        }
        parts.extend(request.reason.map(reason));
        Self::new(Subject::FileChange, Some(request.item_id), parts)
    }

    pub(super) fn permissions(request: PermissionsRequestApprovalParams) -> Self {
        let mut parts = vec![fact(Kind::Permissions, "Grant", rpc::text(&request.permissions))];
        parts.extend(request.reason.map(reason));
        Self::new(Subject::Permissions(Box::new(request.permissions)), Some(request.item_id), parts)
    }

    /// Codex asks about an MCP tool's call with a form that has no fields.
    pub(super) fn mcp_tool(server: String, message: String, meta: &Value) -> Self {
        let offers = |scope: &str| {
            meta["persist"] == scope || meta["persist"].as_array().is_some_and(|all| all.contains(&scope.into()))
        };
        let arguments = meta["tool_params"].clone();
        let has_no_arguments = arguments.is_null() || arguments.as_object().is_some_and(Map::is_empty);
        let mut parts = vec![SummaryPart::new(Kind::Question, message)];
        if !has_no_arguments {
            parts.push(fact(Kind::Arguments, "With", format!("{arguments:#}")));
        }
        Self {
            can_last_the_session: offers("session"),
            lasting: offers("always").then(|| "this tool".to_owned()),
            mcp_call: Some(McpCall { server, arguments }),
            ..Self::new(Subject::McpTool, None, parts)
        }
    }

    /// Codex's request for a change of files does not name them.
    pub(super) fn add_file(&mut self, path: &str) {
        self.parts.push(SummaryPart { kind: Kind::File, text: path.to_owned(), value: Some(path.to_owned()) });
    }

    pub(super) fn add_link(&mut self, Link { path, target }: &Link) {
        self.parts.push(fact(Kind::File, &format!("Through a symbolic link, {path} is really"), target.clone()));
    }

    pub(super) fn add_overwritten(&mut self, Overwritten { path, size, text }: &Overwritten) {
        let warning = format!("Overwrites {path}, whose {size} bytes would be lost");
        self.parts.push(SummaryPart { kind: Kind::OverwrittenFile, text: warning, value: Some(path.clone()) });
        if let Some(text) = text {
            let start = &text[..text.floor_char_boundary(LOST_TEXT_LIMIT)];
            let shown = if start.len() < text.len() { format!("{start}…") } else { start.trim_end().to_owned() };
            self.parts.push(SummaryPart { kind: Kind::LostText, text: shown, value: Some(start.to_owned()) });
        }
    }

    /// All the parts, for a person.
    pub fn summary(&self) -> String {
        self.parts.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn answer(&self, decision: Decision) -> Answer {
        match &self.subject {
            Subject::Command(rule) => Answer::Command(command_answer(decision, rule.clone())),
            Subject::FileChange => Answer::FileChange(file_change_answer(decision)),
            Subject::Permissions(wanted) => Answer::Permissions(Box::new(permissions_answer(decision, wanted))),
            Subject::McpTool => Answer::McpTool(mcp_tool_answer(decision)),
        }
    }
}

/// A part whose text is its value after some words.
fn fact(kind: Kind, words: &str, value: String) -> SummaryPart {
    SummaryPart { kind, text: format!("{words} {value}"), value: Some(value) }
}

fn reason(reason: String) -> SummaryPart {
    fact(Kind::Reason, "Reason:", reason)
}

fn proposed_rule(decision: &CommandExecutionApprovalDecision) -> Option<ProposedRule> {
    use CommandExecutionApprovalDecision::{AcceptWithExecpolicyAmendment, ApplyNetworkPolicyAmendment};
    let label = match decision {
        AcceptWithExecpolicyAmendment { execpolicy_amendment: words } => {
            format!("commands that start with `{}`", words.join(" "))
        }
        ApplyNetworkPolicyAmendment { network_policy_amendment: rule }
            if rule.action == NetworkPolicyRuleAction::Allow =>
        {
            format!("connections to {}", rule.host)
        }
        _ => return None,
    };
    Some(ProposedRule { label, answer: decision.clone() })
}

fn command_answer(
    decision: Decision,
    rule: Option<CommandExecutionApprovalDecision>,
) -> CommandExecutionRequestApprovalResponse {
    let decision = match decision {
        Decision::Allow => CommandExecutionApprovalDecision::Accept,
        Decision::AllowForSession => CommandExecutionApprovalDecision::AcceptForSession,
        Decision::AllowAlways => rule.unwrap_or(CommandExecutionApprovalDecision::Accept),
        Decision::Decline => CommandExecutionApprovalDecision::Decline,
        Decision::Cancel => CommandExecutionApprovalDecision::Cancel,
    };
    CommandExecutionRequestApprovalResponse { decision }
}

fn file_change_answer(decision: Decision) -> FileChangeRequestApprovalResponse {
    let decision = match decision {
        Decision::Allow | Decision::AllowAlways => FileChangeApprovalDecision::Accept,
        Decision::AllowForSession => FileChangeApprovalDecision::AcceptForSession,
        Decision::Decline => FileChangeApprovalDecision::Decline,
        Decision::Cancel => FileChangeApprovalDecision::Cancel,
    };
    FileChangeRequestApprovalResponse { decision }
}

fn permissions_answer(decision: Decision, wanted: &RequestPermissionProfile) -> PermissionsRequestApprovalResponse {
    let granted = if decision.is_allowance() {
        GrantedPermissionProfile { file_system: wanted.file_system.clone(), network: wanted.network.clone() }
    } else {
        GrantedPermissionProfile::default()
    };
    let scope = match decision {
        Decision::AllowForSession => PermissionGrantScope::Session,
        _ => PermissionGrantScope::Turn,
    };
    PermissionsRequestApprovalResponse { scope, ..PermissionsRequestApprovalResponse::new(granted) }
}

fn mcp_tool_answer(decision: Decision) -> McpServerElicitationRequestResponse {
    let action = match decision {
        Decision::Allow | Decision::AllowForSession | Decision::AllowAlways => McpServerElicitationAction::Accept,
        Decision::Decline => McpServerElicitationAction::Decline,
        Decision::Cancel => McpServerElicitationAction::Cancel,
    };
    let persist = match decision {
        Decision::AllowForSession => Some("session"),
        Decision::AllowAlways => Some("always"),
        _ => None,
    };
    let empty_form = Value::Object(Map::new());
    McpServerElicitationRequestResponse {
        action,
        content: decision.is_allowance().then_some(empty_form),
        // Codex's schema leaves this `_meta` open.
        meta: persist.map(|scope| json!({ "persist": scope })),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(subject: Subject, decision: Decision) -> Value {
        json!(Approval::new(subject, None, Vec::new()).answer(decision))
    }

    #[test]
    fn a_command_and_a_change_of_files_get_the_decisions_word() {
        for (decision, word) in [
            (Decision::Allow, "accept"),
            (Decision::AllowForSession, "acceptForSession"),
            (Decision::Decline, "decline"),
            (Decision::Cancel, "cancel"),
        ] {
            assert_eq!(answer(Subject::Command(None), decision), json!({ "decision": word }));
            assert_eq!(answer(Subject::FileChange, decision), json!({ "decision": word }));
        }
    }

    #[test]
    fn an_mcp_tools_answer_says_how_long_it_lasts() {
        let check = |decision, expected| assert_eq!(answer(Subject::McpTool, decision), expected);
        check(Decision::Allow, json!({"action": "accept", "content": {}}));
        check(Decision::AllowForSession, json!({"action": "accept", "content": {}, "_meta": {"persist": "session"}}));
        check(Decision::AllowAlways, json!({"action": "accept", "content": {}, "_meta": {"persist": "always"}}));
        check(Decision::Decline, json!({"action": "decline"}));
        check(Decision::Cancel, json!({"action": "cancel"}));
    }

    #[test]
    fn only_an_allowance_grants_permissions() {
        let wanted = json!({"network": {"enabled": true}});
        let subject = Subject::Permissions(serde_json::from_value(wanted.clone()).unwrap());
        let check = |decision, expected| assert_eq!(answer(subject.clone(), decision), expected);
        check(Decision::Allow, json!({"permissions": wanted, "scope": "turn"}));
        check(Decision::AllowForSession, json!({"permissions": wanted, "scope": "session"}));
        check(Decision::Decline, json!({"permissions": {}, "scope": "turn"}));
        check(Decision::Cancel, json!({"permissions": {}, "scope": "turn"}));
    }

    #[test]
    fn a_commands_summary_has_each_fact_as_a_part() {
        let request = json!({
            "threadId": "t", "turnId": "u", "itemId": "i", "startedAtMs": 0,
            "command": "curl a.test", "cwd": "/w", "reason": "To fetch",
            "networkApprovalContext": {"host": "a.test", "protocol": "https"},
            "additionalPermissions": {"network": {"enabled": true}},
        });
        let approval = Approval::command(serde_json::from_value(request).unwrap());
        let permissions = r#"{"network":{"enabled":true}}"#;
        let summary = format!("Run curl a.test\nIn /w\nReach a.test\nWith {permissions}\nReason: To fetch");
        assert_eq!(approval.summary(), summary);
        let kinds: Vec<_> = approval.parts.iter().map(|part| part.kind).collect();
        assert_eq!(kinds, [Kind::Command, Kind::Folder, Kind::Host, Kind::Permissions, Kind::Reason]);
        let values: Vec<_> = approval.parts.iter().filter_map(|part| part.value.as_deref()).collect();
        assert_eq!(values, ["curl a.test", "/w", "a.test", permissions, "To fetch"]);
    }
}
