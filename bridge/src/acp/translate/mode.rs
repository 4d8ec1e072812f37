//! The three permission modes.

use std::path::Path;

use anyhow::{Result, ensure};
use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxMode, SandboxPolicy};
use serde_json::json;

pub struct Mode {
    pub id: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    pub sandbox: SandboxMode,
    pub approval: AskForApproval,
    pub reviewer: ApprovalsReviewer,
}

pub static ALL: [Mode; 3] = [
    Mode {
        id: "ask",
        name: "Ask for approval",
        description: "Codex works in the workspace, and asks you before it goes further.",
        sandbox: SandboxMode::WorkspaceWrite,
        approval: AskForApproval::OnRequest,
        reviewer: ApprovalsReviewer::User,
    },
    Mode {
        id: "auto-review",
        name: "Approve for me",
        description: "Codex works in the workspace, and a reviewing model decides whether it goes further.",
        sandbox: SandboxMode::WorkspaceWrite,
        approval: AskForApproval::OnRequest,
        reviewer: ApprovalsReviewer::AutoReview,
    },
    Mode {
        id: "full-access",
        name: "Full access",
        description: "Codex runs with no sandbox, and never asks.",
        sandbox: SandboxMode::DangerFullAccess,
        approval: AskForApproval::Never,
        reviewer: ApprovalsReviewer::User,
    },
];

pub static DEFAULT: &Mode = &ALL[0];

impl Mode {
    pub fn is_full_access(&self) -> bool {
        self.sandbox == SandboxMode::DangerFullAccess
    }

    pub fn sandbox_policy(&self) -> SandboxPolicy {
        match self.sandbox {
            SandboxMode::DangerFullAccess => SandboxPolicy::DangerFullAccess,
            _ => SandboxPolicy::WorkspaceWrite {
                exclude_slash_tmp: false,
                exclude_tmpdir_env_var: false,
                network_access: false,
                writable_roots: Vec::new(),
            },
        }
    }

    /// An administrator's rules may narrow what we asked for. What cannot be shown to be as narrow counts as wider.
    pub fn check(
        &self,
        sandbox: &SandboxPolicy,
        approval: &AskForApproval,
        reviewer: ApprovalsReviewer,
        cwd: &str,
    ) -> Result<()> {
        let is_confined = match sandbox {
            SandboxPolicy::ReadOnly { network_access } => !network_access,
            SandboxPolicy::WorkspaceWrite { network_access, writable_roots, .. } => {
                !network_access && writable_roots.iter().all(|root| Path::new(root.as_str()).starts_with(cwd))
            }
            _ => false,
        };
        // In a sandbox, `never` refuses whatever would have been asked.
        let asks_enough =
            matches!(approval, AskForApproval::OnRequest | AskForApproval::Untrusted | AskForApproval::Never);
        let is_within = is_confined && asks_enough && [self.reviewer, ApprovalsReviewer::User].contains(&reviewer);
        ensure!(
            is_within || self.is_full_access(),
            "Codex reports wider access than \"{}\" gives: {}. Check Codex's config.toml and any managed requirements",
            self.name,
            json!({ "sandbox": sandbox, "approvalPolicy": approval, "approvalsReviewer": reviewer }),
        );
        Ok(())
    }
}
