//! The access that a call's thread gets, when it is new and when it is resumed. Pure.

use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxMode};

use super::tools::{ApprovalPolicy, Sandbox, Start};
use crate::app_server::{Choice, Configured, FULL_ACCESS_MODE, Overrides, access::Access};

pub fn first_access(configured: &Configured, input: &Start, overrides: &Overrides) -> Access {
    let mode = input.sandbox.map(|sandbox| match sandbox {
        Sandbox::ReadOnly => SandboxMode::ReadOnly,
        Sandbox::WorkspaceWrite => SandboxMode::WorkspaceWrite,
        Sandbox::DangerFullAccess => SandboxMode::DangerFullAccess,
    });
    let mut access = configured.access(mode);
    if let Some(policy) = input.approval_policy {
        access.approval = match policy {
            ApprovalPolicy::Untrusted => AskForApproval::Untrusted,
            ApprovalPolicy::OnRequest => AskForApproval::OnRequest,
            ApprovalPolicy::Never => AskForApproval::Never,
        };
    }
    if !overrides.has("approvals_reviewer") {
        access.reviewer = ApprovalsReviewer::User;
    }
    access
}

/// The access that was chosen last, or the reason why the thread cannot have it.
pub fn access_to_resume_with(last_choice: Option<Choice>, configured: &Configured) -> Result<Access, &'static str> {
    let Some(Choice { access, mode, .. }) = last_choice else {
        return Err("The thread's earlier access could not be read");
    };
    if mode.as_deref() == Some(FULL_ACCESS_MODE) {
        return Err("The thread had Full access in an editor, which does not outlast its session");
    }
    let present_profile = configured.profile.as_ref().map(|profile| &profile.id);
    if access.profile.is_some() && access.profile.as_ref() != present_profile {
        return Err("The thread's permission profile is no longer the config's");
    }
    // The profile may have grown since. It comes back only if it is no wider than the sandbox that it gave then.
    Ok(Access { profile: None, ..access })
}
