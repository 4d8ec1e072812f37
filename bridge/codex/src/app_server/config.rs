//! The access that the user's Codex config gives in one folder, and how a chosen access keeps its limits.
//!
//! Codex would tell us this for a thread that is started with no access settings, but if they let it write, it also
//! trusts the folder. So threads start read-only, and the config is read here.

use std::path::Path;

use anyhow::{Result, ensure};
use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxMode, SandboxPolicy};
use serde_json::Value;

use super::{
    access::{self, Access, READ_ONLY, is_within},
    config_values::{ConfigValues, Requirements},
    overrides::Overrides,
    permission_profile::{self, Profile},
    trust::Trust,
};

#[derive(Clone, Debug)]
pub struct Configured {
    /// The sandbox that Codex would have in a terminal. `None` if it would have `profile`.
    sandbox: Option<SandboxPolicy>,
    /// With `[sandbox_workspace_write]` applied.
    workspace_write: SandboxPolicy,
    approval: AskForApproval,
    reviewer: ApprovalsReviewer,
    /// The config itself asks for read-only, which is also Codex's default in a folder that it knows nothing of.
    chose_read_only: bool,
    pub profile: Option<Profile>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl Configured {
    /// From the answers to `config/read` with its layers, and to `configRequirements/read`.
    pub fn read(answer: &Value, requirements: &Value, overrides: &Overrides, cwd: &Path) -> Self {
        let config = ConfigValues::read(answer, overrides);
        let requirements = Requirements::read(requirements);
        let trust = Trust::of(cwd, &config.projects);

        let profile_id = config.default_permissions.as_deref().or(requirements.default_permissions.as_deref());
        let own_profile_id = profile_id.filter(|id| !permission_profile::is_built_in(id));

        // The name of a sandbox mode, or the id of a profile.
        let chosen = if !config.is_readable || requirements.forbids_writing() {
            Some("read-only")
        } else if config.sandbox_mode_wins {
            config.sandbox_mode.as_deref()
        } else {
            profile_id.or(config.sandbox_mode.as_deref())
        };
        let sandbox = match chosen {
            Some(_) if chosen == own_profile_id => None,
            Some("danger-full-access" | ":danger-full-access") => Some(SandboxPolicy::DangerFullAccess),
            Some(":workspace") => Some(access::workspace_write()),
            Some("workspace-write") => Some(config.workspace_write.clone()),
            None if trust != Trust::Undecided => Some(config.workspace_write.clone()),
            _ => Some(READ_ONLY),
        };

        let default_approval = match trust {
            Trust::Untrusted => AskForApproval::Untrusted,
            Trust::Trusted | Trust::Undecided => AskForApproval::OnRequest,
        };
        Self {
            chose_read_only: chosen.is_some() && sandbox == Some(READ_ONLY),
            sandbox,
            workspace_write: config.workspace_write,
            approval: requirements.forced_approval_policy().or(config.approval_policy).unwrap_or(default_approval),
            reviewer: config.approvals_reviewer.unwrap_or(ApprovalsReviewer::User),
            profile: own_profile_id.map(|id| Profile::read(id, &config.permissions)),
            model: config.model,
            effort: config.effort,
        }
    }

    /// What Codex would have in a terminal, or with `codex --sandbox MODE`.
    pub fn access(&self, mode: Option<SandboxMode>) -> Access {
        let sandbox = match mode {
            Some(SandboxMode::DangerFullAccess) => Some(SandboxPolicy::DangerFullAccess),
            Some(SandboxMode::WorkspaceWrite) => Some(self.workspace_write.clone()),
            Some(_) => Some(READ_ONLY),
            None => self.sandbox.clone(),
        };
        let mut access =
            Access { approval: self.approval.clone(), reviewer: self.reviewer, ..Access::asking(READ_ONLY) };
        if let Some(sandbox) = sandbox {
            access.sandbox = sandbox;
        } else if let Some(profile) = &self.profile {
            access.sandbox = profile.sandbox.clone();
            access.profile = Some(profile.id.clone());
        }
        access
    }

    /// Whether the config holds back anything that working in the workspace, and asking beyond it, would allow.
    pub fn is_narrower(&self) -> bool {
        self.chose_read_only
            || self.limits_reading()
            || self.confined_workspace() != access::workspace_write()
            || self.narrower_approval().is_some()
    }

    /// Whether a profile may keep some file from being read.
    pub fn limits_reading(&self) -> bool {
        self.profile.as_ref().is_some_and(|profile| profile.has_limits)
    }

    /// `workspaceWrite` with the config's limits, and without its network and its other writable folders.
    pub fn confined_workspace(&self) -> SandboxPolicy {
        let mut sandbox = self.workspace_write.clone();
        if let SandboxPolicy::WorkspaceWrite { network_access, writable_roots, .. } = &mut sandbox {
            *network_access = false;
            writable_roots.clear();
        }
        sandbox
    }

    /// `wanted`, with the profile's limits on reading. The profile itself takes its place where that is no wider.
    pub fn keep_read_limits(&self, wanted: Access, roots: &[String]) -> Result<Access> {
        let Some(profile) = &self.profile else { return Ok(wanted) };
        if !wanted.is_sandboxed() || wanted.profile.is_some() {
            return Ok(wanted);
        }
        let loses_writing = matches!(profile.sandbox, SandboxPolicy::ReadOnly { .. }) && profile.reads_by_default;
        if is_within(&profile.sandbox, &wanted.sandbox, roots) && !loses_writing {
            return Ok(Access { sandbox: profile.sandbox.clone(), profile: Some(profile.id.clone()), ..wanted });
        }
        ensure!(
            profile.reads_by_default,
            "Codex's permission profile `{}` lists what may be read, and Codex drops that list under another sandbox. \
             Work under the profile itself, or narrow it in config.toml",
            profile.id
        );
        Ok(wanted)
    }

    /// A sandboxed `wanted`, with every limit of the config, so that it is no wider than either.
    pub fn keep_all_limits(&self, mut wanted: Access, roots: &[String]) -> Result<Access> {
        wanted.approval = self.narrower_approval().unwrap_or(wanted.approval);
        let kept = self.keep_read_limits(wanted, roots)?;
        let drops_limits = kept.profile.is_none() && self.limits_reading();
        if self.chose_read_only || drops_limits {
            return self.keep_read_limits(Access { sandbox: READ_ONLY, profile: None, ..kept }, roots);
        }
        Ok(kept)
    }

    fn narrower_approval(&self) -> Option<AskForApproval> {
        let is_narrower = match self.approval {
            AskForApproval::OnRequest => false,
            AskForApproval::Never => self.sandbox != Some(SandboxPolicy::DangerFullAccess),
            _ => true,
        };
        is_narrower.then(|| self.approval.clone())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn configured(config: Value, requirements: Value) -> Configured {
        Configured::read(&json!({ "config": config }), &requirements, &Overrides::default(), Path::new("/w"))
    }

    #[test]
    fn each_way_of_being_narrower_is_seen() {
        let profile = |table: Value| json!({"default_permissions": "p", "permissions": {"p": table}});
        for (config, expected) in [
            (json!({}), false),
            (json!({"sandbox_mode": "danger-full-access", "approval_policy": "never"}), false),
            (json!({"sandbox_workspace_write": {"network_access": true}, "approvals_reviewer": "auto_review"}), false),
            (json!({"projects": {"/w": {"trust_level": "trusted"}}}), false),
            (profile(json!({"extends": ":workspace", "filesystem": {"/more": "write"}})), false),
            (json!(null), true),
            (json!({"sandbox_mode": "read-only"}), true),
            (json!({"sandbox_mode": "bubble"}), true),
            (json!({"sandbox_mode": "workspace-write", "approval_policy": "never"}), true),
            (json!({"sandbox_mode": "danger-full-access", "approval_policy": "untrusted"}), true),
            (
                json!({"approval_policy": {"granular": {"mcp_elicitations": true, "rules": true, "sandbox_approval": false}}}),
                true,
            ),
            (json!({"sandbox_workspace_write": {"exclude_tmpdir_env_var": true}}), true),
            (json!({"projects": {"/w": {"trust_level": "untrusted"}}}), true),
            (profile(json!({"extends": ":read-only"})), true),
            (profile(json!({"extends": "p"})), true),
            (profile(json!({"extends": ":workspace", "filesystem": {":workspace_roots": {"docs": "read"}}})), true),
        ] {
            assert_eq!(configured(config.clone(), json!(null)).is_narrower(), expected, "{config}");
        }
    }

    #[test]
    fn an_administrators_requirements_narrow_the_config() {
        let requirements = json!({"allowedSandboxModes": ["read-only"], "allowedApprovalPolicies": ["untrusted"]});
        let access = configured(json!({"sandbox_mode": "workspace-write"}), requirements).access(None);
        assert_eq!(access, Access { approval: AskForApproval::Untrusted, ..Access::asking(READ_ONLY) });
    }

    #[test]
    fn an_administrators_profile_counts_as_narrower() {
        let managed = configured(json!({}), json!({"defaultPermissions": "corp"}));
        assert!(managed.is_narrower());
        assert_eq!(managed.access(None).profile.as_deref(), Some("corp"));
    }
}
