//! What a turn may do, and whether one access lies within another. Pure.

use std::path::Path;

use anyhow::{Result, bail};
use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxPolicy, ThreadSettings};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub const READ_ONLY: SandboxPolicy = SandboxPolicy::ReadOnly { network_access: false };

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Access {
    pub sandbox: SandboxPolicy,
    /// A permission profile of the user's. `sandbox` is then Codex's summary of it, which shows no denied path.
    pub profile: Option<String>,
    pub approval: AskForApproval,
    pub reviewer: ApprovalsReviewer,
}

impl Access {
    /// `sandbox`, and the user is asked before anything beyond it.
    pub const fn asking(sandbox: SandboxPolicy) -> Self {
        Self { sandbox, profile: None, approval: AskForApproval::OnRequest, reviewer: ApprovalsReviewer::User }
    }

    pub fn is_sandboxed(&self) -> bool {
        self.sandbox != SandboxPolicy::DangerFullAccess
    }

    /// No sandbox, and no question.
    pub fn is_full(&self) -> bool {
        !self.is_sandboxed() && self.approval == AskForApproval::Never
    }

    /// Whether all that this allows without asking the user, `outer` allows so too.
    pub fn is_within(&self, outer: &Self, roots: &[String]) -> bool {
        use AskForApproval::{Never, OnRequest, Untrusted};
        // Every sandbox keeps a profile's denied paths, but only one that writes nothing keeps its read-only ones.
        let keeps_profile = outer.profile.is_none()
            || self.profile == outer.profile
            || matches!(self.sandbox, SandboxPolicy::ReadOnly { .. });
        let asks_as_often = self.approval == outer.approval
            || self.approval == Untrusted
            || (self.is_sandboxed() && matches!(outer.approval, OnRequest | Never));
        let keeps_reviewer = !self.lets_a_model_approve() || outer.lets_a_model_approve();
        outer.is_full()
            || (is_within(&self.sandbox, &outer.sandbox, roots) && keeps_profile && asks_as_often && keeps_reviewer)
    }

    fn lets_a_model_approve(&self) -> bool {
        self.reviewer != ApprovalsReviewer::User && self.approval != AskForApproval::Never
    }

    /// An administrator's rules may narrow what we asked for. What cannot be read, or shown to be as narrow, is wider.
    pub fn check(&self, reported: Option<&ThreadSettings>, roots: &[String]) -> Result<()> {
        if self.is_full() || reported.is_some_and(|reported| self.covers(reported, roots)) {
            return Ok(());
        }
        let shown = match reported {
            Some(reported) => json!({
                "sandbox": reported.sandbox_policy,
                "approvalPolicy": reported.approval_policy,
                "approvalsReviewer": reported.approvals_reviewer,
            }),
            None => "settings that cannot be read".into(),
        };
        bail!(
            "Codex reports wider access than was chosen: {shown}. Check Codex's config.toml and any managed requirements"
        )
    }

    fn covers(&self, reported: &ThreadSettings, roots: &[String]) -> bool {
        let active = reported.active_permission_profile.as_ref().map(|profile| &profile.id);
        // In a sandbox, `never` refuses whatever would have been asked.
        let asks_more = self.is_sandboxed()
            && self.approval == AskForApproval::OnRequest
            && matches!(reported.approval_policy, AskForApproval::Untrusted | AskForApproval::Never);
        let keeps_sandbox = is_within(&reported.sandbox_policy, &self.sandbox, roots);
        let keeps_profile = self.profile.is_none() || active == self.profile.as_ref();
        let keeps_approval = reported.approval_policy == self.approval || asks_more;
        let keeps_reviewer = [self.reviewer, ApprovalsReviewer::User].contains(&reported.approvals_reviewer);
        keeps_sandbox && keeps_profile && keeps_approval && keeps_reviewer
    }
}

/// Writes in the workspace and the temporary folders, and no network.
pub const fn workspace_write() -> SandboxPolicy {
    SandboxPolicy::WorkspaceWrite {
        exclude_slash_tmp: false,
        exclude_tmpdir_env_var: false,
        network_access: false,
        writable_roots: Vec::new(),
    }
}

/// Whether `inner` provably allows nothing that `outer` does not, for a thread that works in `roots`.
pub fn is_within(inner: &SandboxPolicy, outer: &SandboxPolicy, roots: &[String]) -> bool {
    use SandboxPolicy::{DangerFullAccess, ReadOnly, WorkspaceWrite};
    match (inner, outer) {
        (_, DangerFullAccess) => true,
        (
            ReadOnly { network_access: uses_network },
            ReadOnly { network_access: may_use_network } | WorkspaceWrite { network_access: may_use_network, .. },
        ) => !uses_network || *may_use_network,
        (
            WorkspaceWrite { network_access, writable_roots, exclude_slash_tmp, exclude_tmpdir_env_var },
            WorkspaceWrite {
                network_access: may_use_network,
                writable_roots: allowed_roots,
                exclude_slash_tmp: must_exclude_slash_tmp,
                exclude_tmpdir_env_var: must_exclude_tmpdir,
            },
        ) => {
            let allowed = || allowed_roots.iter().map(|root| root.as_str()).chain(roots.iter().map(String::as_str));
            let is_allowed = |root: &str| allowed().any(|above| Path::new(root).starts_with(above));
            let keeps_network = !network_access || *may_use_network;
            let keeps_slash_tmp = *exclude_slash_tmp || !must_exclude_slash_tmp;
            let keeps_tmpdir = *exclude_tmpdir_env_var || !must_exclude_tmpdir;
            keeps_network && keeps_slash_tmp && keeps_tmpdir && writable_roots.iter().all(|root| is_allowed(root))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_access_that_is_provably_as_narrow_passes() {
        let ask = Access::asking(workspace_write());
        let chosen = [
            Access::asking(READ_ONLY),
            ask.clone(),
            Access { reviewer: ApprovalsReviewer::AutoReview, ..ask },
            Access { approval: AskForApproval::Never, ..Access::asking(SandboxPolicy::DangerFullAccess) },
        ];
        let workspace = json!({"type": "workspaceWrite", "writableRoots": ["/w/inner"]});
        for (sandbox, approval, reviewer, first_passing) in [
            (json!({"type": "readOnly"}), "untrusted", "user", 0),
            (workspace.clone(), "on-request", "user", 1),
            (workspace.clone(), "on-request", "auto_review", 2),
            (workspace.clone(), "on-request", "someone_new", 3),
            (workspace, "always-yes", "user", 3),
            (json!({"type": "workspaceWrite", "networkAccess": true}), "on-request", "user", 3),
            (json!({"type": "workspaceWrite", "writableRoots": ["/wider"]}), "on-request", "user", 3),
            (json!({"type": "dangerFullAccess"}), "on-request", "user", 3),
            (json!({"type": "bubble"}), "on-request", "user", 3),
        ] {
            let settings = json!({"sandboxPolicy": sandbox, "approvalPolicy": approval, "approvalsReviewer": reviewer});
            let reported = ThreadSettings::deserialize(&settings).unwrap();
            for (index, access) in chosen.iter().enumerate() {
                assert_eq!(
                    access.check(Some(&reported), &["/w".into()]).is_ok(),
                    index >= first_passing,
                    "{index}: {settings}"
                );
            }
        }
    }

    #[test]
    fn the_loss_of_a_profile_is_seen_though_the_sandbox_looks_the_same() {
        let access = Access { profile: Some("mine".into()), ..Access::asking(READ_ONLY) };
        for (active, passes) in [(json!({"id": "mine"}), true), (json!(null), false)] {
            let settings = json!({
                "sandboxPolicy": READ_ONLY, "approvalPolicy": "on-request", "approvalsReviewer": "user",
                "activePermissionProfile": active,
            });
            assert_eq!(
                access.check(ThreadSettings::deserialize(settings).ok().as_ref(), &["/w".into()]).is_ok(),
                passes
            );
        }
    }
}
