//! The access that the user's Codex config gives in one folder, and how a chosen access keeps its limits.
//!
//! Codex would tell us this for a thread that is started with no access settings, but if they let it write, it also
//! trusts the folder. So threads start read-only, and the config is read here.

use std::{fs, path::Path};

use anyhow::{Result, ensure};
use dexly_base::wire::tables::merge;
use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxMode, SandboxPolicy};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::access::{self, Access, READ_ONLY, is_within};

/// Profiles that extend one another, before the chain counts as a circle.
const CHAIN_LIMIT: usize = 32;
const LIMITING_KEYS: [&str; 8] = [
    "apps",
    "default_permissions",
    "features",
    "mcp_servers",
    "permissions",
    "shell_environment_policy",
    "tools",
    "web_search",
];
const SERVER_SWITCHES: [&str; 4] = ["enabled", "enabled_tools", "disabled_tools", "default_tools_approval_mode"];

/// Settings in place of those in config.toml, as nested tables.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Overrides(pub Map<String, Value>);

impl Overrides {
    /// Sets `a.b.c` as Codex's `-c` does. Tables merge.
    pub fn set(&mut self, key: &str, value: Value) {
        let nested = key.rsplit('.').fold(value, |inner, name| Map::from_iter([(name.to_owned(), inner)]).into());
        if let Value::Object(nested) = nested {
            merge(&mut self.0, nested);
        }
    }

    /// With dotted keys: Codex lets a whole table replace the one that `-c` has set. A table whose own keys have
    /// dots stays whole.
    pub fn dotted(&self) -> Map<String, Value> {
        fn add(key: String, value: &Value, dotted: &mut Map<String, Value>) {
            match value.as_object().filter(|table| !table.is_empty() && table.keys().all(|name| !name.contains('.'))) {
                Some(table) => table.iter().for_each(|(name, value)| add(format!("{key}.{name}"), value, dotted)),
                None => drop(dotted.insert(key, value.clone())),
            }
        }
        let mut dotted = Map::new();
        self.0.iter().for_each(|(key, value)| add(key.clone(), value, &mut dotted));
        dotted
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// The settings that can limit a thread, without any that can hold a secret.
    pub fn limits(&self) -> Self {
        let mut limits = self.0.clone();
        limits.retain(|key, _| LIMITING_KEYS.contains(&key.as_str()));
        if let Some(Value::Object(policy)) = limits.get_mut("shell_environment_policy") {
            policy.remove("set");
        }
        // A server that these settings define is left out whole, since half of one would fail the thread.
        if let Some(Value::Object(servers)) = limits.get_mut("mcp_servers") {
            let is_switch = |key: &String| SERVER_SWITCHES.contains(&key.as_str());
            servers.retain(|_, server| server.as_object().is_some_and(|server| server.keys().all(is_switch)));
        }
        limits.retain(|_, value| !value.as_object().is_some_and(Map::is_empty));
        Self(limits)
    }
}

impl FromIterator<(String, Value)> for Overrides {
    fn from_iter<T: IntoIterator<Item = (String, Value)>>(settings: T) -> Self {
        let mut overrides = Self::default();
        settings.into_iter().for_each(|(key, value)| overrides.set(&key, value));
        overrides
    }
}

#[derive(Clone, Debug)]
pub struct Configured {
    /// The sandbox of a terminal, unless that is `profile`.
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

/// A permission profile that is not built in.
#[derive(Clone, Debug)]
pub struct Profile {
    pub id: String,
    /// Codex's summary of it. Until Codex has given one, the widest.
    pub sandbox: SandboxPolicy,
    /// Otherwise it lists what may be read, which a sandbox setting cannot keep. Denied paths are kept.
    reads_by_default: bool,
    /// It takes something away from `:workspace`.
    has_limits: bool,
}

impl Configured {
    /// From the answers to `config/read` with its layers, and to `configRequirements/read`.
    pub fn read(answer: &Value, requirements: &Value, overrides: &Overrides, cwd: &Path) -> Self {
        let mut config = answer["config"].as_object().cloned().unwrap_or_default();
        merge(&mut config, overrides.0.clone());
        let config = Value::Object(config);
        let trust = trust_level(&config, cwd);
        let profile_id = config["default_permissions"].as_str().or(requirements["defaultPermissions"].as_str());
        let profile = profile_id.filter(|id| !id.starts_with(':')).map(|id| Profile::read(&config, id));

        let table = &config["sandbox_workspace_write"];
        let workspace_write = SandboxPolicy::WorkspaceWrite {
            exclude_slash_tmp: table["exclude_slash_tmp"] == true,
            exclude_tmpdir_env_var: table["exclude_tmpdir_env_var"] == true,
            network_access: table["network_access"] == true,
            writable_roots: Vec::deserialize(&table["writable_roots"]).unwrap_or_default(),
        };
        let forbids = |list: &str, value: &str| {
            requirements[list].as_array().is_some_and(|allowed| !allowed.iter().any(|entry| entry == value))
        };
        let named = profile_id.filter(|_| !sandbox_mode_wins(answer, overrides)).or(config["sandbox_mode"].as_str());
        let named = match named {
            _ if !answer["config"].is_object() || forbids("allowedSandboxModes", "workspace-write") => {
                Some("read-only")
            }
            named => named,
        };
        let sandbox = match named {
            Some(_) if named == profile.as_ref().map(|profile| profile.id.as_str()) => None,
            Some("danger-full-access" | ":danger-full-access") => Some(SandboxPolicy::DangerFullAccess),
            Some(":workspace") => Some(access::workspace_write()),
            Some("workspace-write") => Some(workspace_write.clone()),
            None if trust.is_some() => Some(workspace_write.clone()),
            _ => Some(READ_ONLY),
        };

        let approval = match &config["approval_policy"] {
            _ if forbids("allowedApprovalPolicies", "on-request") => &requirements["allowedApprovalPolicies"][0],
            Value::Null if trust == Some("untrusted") => &"untrusted".into(),
            Value::Null => &"on-request".into(),
            named => named,
        };
        let text = |key: &str| config[key].as_str().map(str::to_owned);
        Self {
            model: text("model"),
            effort: text("model_reasoning_effort"),
            chose_read_only: named.is_some() && sandbox == Some(READ_ONLY),
            sandbox,
            workspace_write,
            approval: AskForApproval::deserialize(approval).unwrap_or(AskForApproval::Untrusted),
            reviewer: ApprovalsReviewer::deserialize(&config["approvals_reviewer"]).unwrap_or(ApprovalsReviewer::User),
            profile,
        }
    }

    /// What Codex would have in a terminal, or with `codex --sandbox MODE`.
    pub fn access(&self, mode: Option<SandboxMode>) -> Access {
        let sandbox = mode.map(|mode| match mode {
            SandboxMode::DangerFullAccess => SandboxPolicy::DangerFullAccess,
            SandboxMode::WorkspaceWrite => self.workspace_write.clone(),
            _ => READ_ONLY,
        });
        let (sandbox, profile) = match (sandbox.or(self.sandbox.clone()), &self.profile) {
            (None, Some(profile)) => (profile.sandbox.clone(), Some(profile.id.clone())),
            (sandbox, _) => (sandbox.unwrap_or(READ_ONLY), None),
        };
        Access { sandbox, profile, approval: self.approval.clone(), reviewer: self.reviewer }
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
        let Some(profile) = self.profile.as_ref().filter(|_| wanted.is_sandboxed() && wanted.profile.is_none()) else {
            return Ok(wanted);
        };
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

impl Profile {
    /// One that the config does not define, such as an administrator's, counts as limiting everything.
    fn read(config: &Value, id: &str) -> Self {
        let (mut base, mut root_rule, mut has_rules) = (Some(id), None, false);
        for _ in 0..CHAIN_LIMIT {
            let Some(table) = base.and_then(|name| config["permissions"].get(name)) else { break };
            root_rule = root_rule.or(table["filesystem"].get(":root"));
            has_rules |= holds_back(&table["filesystem"]);
            base = table["extends"].as_str();
        }
        let reads_by_default = match root_rule {
            Some(rule) => rule == "read" || rule == "write",
            None => matches!(base, Some(":workspace" | ":read-only")),
        };
        let has_limits = has_rules || base != Some(":workspace");
        Self { id: id.to_owned(), sandbox: SandboxPolicy::DangerFullAccess, reads_by_default, has_limits }
    }
}

fn holds_back(rules: &Value) -> bool {
    match rules {
        Value::String(access) => access != "write",
        Value::Object(paths) => paths.values().any(holds_back),
        _ => false,
    }
}

/// Of `sandbox_mode` and `default_permissions`, the higher layer wins, and in one layer the profile does.
fn sandbox_mode_wins(answer: &Value, overrides: &Overrides) -> bool {
    let layers = answer["layers"].as_array().into_iter().flatten().filter(|layer| layer["disabledReason"].is_null());
    let mut layers = [&overrides.0].into_iter().chain(layers.filter_map(|layer| layer["config"].as_object()));
    layers
        .find(|layer| layer.contains_key("sandbox_mode") || layer.contains_key("default_permissions"))
        .is_some_and(|layer| !layer.contains_key("default_permissions"))
}

/// What the user has said of the folder, or else of its repository.
fn trust_level<'a>(config: &'a Value, cwd: &Path) -> Option<&'a str> {
    let real = dunce::canonicalize(cwd).unwrap_or_else(|_| cwd.to_owned());
    let repository = real.ancestors().find(|folder| folder.join(".git").exists()).map(|root| {
        // A work tree shares the trust of its main checkout.
        let link = fs::read_to_string(root.join(".git")).unwrap_or_default();
        let main = link.trim().strip_prefix("gitdir: ").and_then(|folder| folder.split_once("/.git/worktrees/"));
        main.map_or_else(|| root.to_owned(), |(main, _)| root.join(main))
    });
    let projects = config["projects"].as_object()?;
    [cwd, &real].into_iter().chain(repository.as_deref()).find_map(|folder| {
        // Codex writes Windows paths in lower case.
        let is_folder =
            |key: &str| Path::new(key) == folder || (cfg!(windows) && folder.as_os_str().eq_ignore_ascii_case(key));
        projects.iter().find(|(key, _)| is_folder(key))?.1["trust_level"].as_str()
    })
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
        let managed = configured(json!({}), json!({"defaultPermissions": "corp"}));
        assert_eq!((managed.is_narrower(), managed.access(None).profile), (true, Some("corp".into())));
    }

    #[test]
    fn the_limits_of_overrides_hold_no_secret() {
        let overrides = Overrides::from_iter([
            ("web_search".into(), json!("disabled")),
            ("model_providers.own.experimental_bearer_token".into(), json!("secret")),
            ("shell_environment_policy".into(), json!({"inherit": "none", "set": {"TOKEN": "secret"}})),
            ("mcp_servers.theirs.enabled".into(), json!(false)),
            ("mcp_servers.own".into(), json!({"enabled": true, "command": "run", "env": {"TOKEN": "secret"}})),
        ]);
        let expected = json!({
            "web_search": "disabled",
            "shell_environment_policy": {"inherit": "none"},
            "mcp_servers": {"theirs": {"enabled": false}},
        });
        assert_eq!(json!(overrides.limits()), expected);
    }

    #[test]
    fn dotted_and_nested_overrides_merge() {
        let overrides = Overrides::from_iter([("a".into(), json!({"b": 1, "c": 2})), ("a.c".into(), json!(3))]);
        assert_eq!(json!(overrides.0), json!({"a": {"b": 1, "c": 3}}));
        let overrides = Overrides::from_iter([("a".into(), json!({"b": {"c": 1}, "d": {"e.f": 2}, "g": {}}))]);
        assert_eq!(json!(overrides.dotted()), json!({"a.b.c": 1, "a.d": {"e.f": 2}, "a.g": {}}));
    }
}
