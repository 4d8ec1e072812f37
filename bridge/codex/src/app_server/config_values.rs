//! The few settings that we read from Codex's config, and from an administrator's requirements. Pure.
//!
//! The generated types lack some of them. Each is read by itself, so one that a newer Codex reshapes hides no other.

use dexly_base::wire::tables::merge;
use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxPolicy};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::overrides::Overrides;

pub struct ConfigValues {
    /// False if Codex's answer had no config that we know how to read.
    pub is_readable: bool,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub sandbox_mode: Option<String>,
    /// The id of a permission profile.
    pub default_permissions: Option<String>,
    /// Of those two the higher layer wins, and in one layer the profile does.
    pub sandbox_mode_wins: bool,
    /// `workspace-write`, with `[sandbox_workspace_write]` applied.
    pub workspace_write: SandboxPolicy,
    pub approval_policy: Option<AskForApproval>,
    pub approvals_reviewer: Option<ApprovalsReviewer>,
    /// Permission profiles, by id.
    pub permissions: Map<String, Value>,
    /// By folder.
    pub projects: Map<String, Value>,
    /// By name.
    pub mcp_servers: Map<String, Value>,
}

pub struct Requirements {
    pub default_permissions: Option<String>,
    allowed_sandbox_modes: Option<Vec<Value>>,
    allowed_approval_policies: Option<Vec<AskForApproval>>,
}

impl ConfigValues {
    /// From the answer to `config/read` with its layers.
    pub fn read(answer: &Value, overrides: &Overrides) -> Self {
        let mut config = answer["config"].as_object().cloned().unwrap_or_default();
        merge(&mut config, overrides.0.clone());
        let config = Value::Object(config);
        let workspace_write = &config["sandbox_workspace_write"];
        Self {
            is_readable: answer["config"].is_object(),
            model: field(&config, "model"),
            effort: field(&config, "model_reasoning_effort"),
            sandbox_mode: field(&config, "sandbox_mode"),
            default_permissions: field(&config, "default_permissions"),
            sandbox_mode_wins: sandbox_mode_wins(answer, overrides),
            workspace_write: workspace_write_of(workspace_write),
            approval_policy: field(&config, "approval_policy"),
            approvals_reviewer: field(&config, "approvals_reviewer"),
            permissions: field(&config, "permissions").unwrap_or_default(),
            projects: field(&config, "projects").unwrap_or_default(),
            mcp_servers: field(&config, "mcp_servers").unwrap_or_default(),
        }
    }
}

impl Requirements {
    /// From `requirements` in the answer to `configRequirements/read`.
    pub fn read(requirements: &Value) -> Self {
        Self {
            default_permissions: field(requirements, "defaultPermissions"),
            allowed_sandbox_modes: field(requirements, "allowedSandboxModes"),
            allowed_approval_policies: field(requirements, "allowedApprovalPolicies"),
        }
    }

    pub fn forbids_writing(&self) -> bool {
        self.allowed_sandbox_modes.as_ref().is_some_and(|modes| modes.iter().all(|mode| mode != "workspace-write"))
    }

    /// The first policy that is allowed, if `on-request` is not.
    pub fn forced_approval_policy(&self) -> Option<AskForApproval> {
        let allowed = self.allowed_approval_policies.as_ref()?;
        if allowed.contains(&AskForApproval::OnRequest) {
            return None;
        }
        Some(allowed.first().cloned().unwrap_or(AskForApproval::Untrusted))
    }
}

/// From a table in the spelling of config.toml, which a thread's file has too.
pub fn workspace_write_of(table: &Value) -> SandboxPolicy {
    SandboxPolicy::WorkspaceWrite {
        exclude_slash_tmp: field(table, "exclude_slash_tmp").unwrap_or(false),
        exclude_tmpdir_env_var: field(table, "exclude_tmpdir_env_var").unwrap_or(false),
        network_access: field(table, "network_access").unwrap_or(false),
        writable_roots: field(table, "writable_roots").unwrap_or_default(),
    }
}

/// `None` if it is absent, null or of another type.
fn field<T: DeserializeOwned>(table: &Value, key: &str) -> Option<T> {
    Option::<T>::deserialize(&table[key]).ok()?
}

fn sandbox_mode_wins(answer: &Value, overrides: &Overrides) -> bool {
    // From the highest to the lowest.
    let mut layers = vec![&overrides.0];
    for layer in answer["layers"].as_array().into_iter().flatten() {
        if layer["disabledReason"].is_null() {
            layers.extend(layer["config"].as_object());
        }
    }
    for layer in layers {
        if layer.contains_key("default_permissions") {
            return false;
        }
        if layer.contains_key("sandbox_mode") {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_reshaped_setting_hides_no_other() {
        let answer =
            json!({"config": {"model": {"name": "new"}, "sandbox_mode": "read-only", "approval_policy": null}});
        let values = ConfigValues::read(&answer, &Overrides::default());
        assert_eq!(values.model, None);
        assert_eq!(values.approval_policy, None);
        assert_eq!(values.sandbox_mode.as_deref(), Some("read-only"));
    }

    #[test]
    fn the_sandbox_mode_wins_only_from_a_higher_layer_that_is_enabled() {
        let mode = json!({"config": {"sandbox_mode": "read-only"}});
        let disabled_mode = json!({"config": {"sandbox_mode": "read-only"}, "disabledReason": "untrusted"});
        let profile = json!({"config": {"default_permissions": "p"}});
        let both = json!({"config": {"sandbox_mode": "read-only", "default_permissions": "p"}});
        let wins = |layers: Value| sandbox_mode_wins(&json!({ "layers": layers }), &Overrides::default());
        assert!(wins(json!([mode, profile])));
        assert!(!wins(json!([profile, mode])));
        assert!(!wins(json!([disabled_mode, profile])));
        assert!(!wins(json!([both])));
    }
}
