//! What a permission profile in Codex's config holds back. Pure.

use dexly_schema::codex::SandboxPolicy;
use serde_json::{Map, Value};

/// Profiles that extend one another, before the chain counts as a circle.
const CHAIN_LIMIT: usize = 32;

/// A permission profile that is not built in.
#[derive(Clone, Debug)]
pub struct Profile {
    pub id: String,
    /// Codex's summary of it. Until Codex has given one, the widest.
    pub sandbox: SandboxPolicy,
    /// Otherwise it lists what may be read, which a sandbox setting cannot keep. Denied paths are kept.
    pub(super) reads_by_default: bool,
    /// It takes something away from `:workspace`.
    pub(super) has_limits: bool,
}

pub fn is_built_in(id: &str) -> bool {
    id.starts_with(':')
}

impl Profile {
    /// One that `definitions` lacks, such as an administrator's, counts as limiting everything.
    pub(super) fn read(id: &str, definitions: &Map<String, Value>) -> Self {
        // Ends as the first name in the chain that has no definition, which is normally a built-in profile.
        let mut base = Some(id);
        // The nearest profile's rule for the whole disk.
        let mut root_rule = None;
        let mut has_limiting_rule = false;
        for _ in 0..CHAIN_LIMIT {
            let Some(definition) = base.and_then(|name| definitions.get(name)) else { break };
            let rules = &definition["filesystem"];
            root_rule = root_rule.or(rules.get(":root"));
            has_limiting_rule |= holds_back(rules);
            base = definition["extends"].as_str();
        }
        let reads_by_default = match root_rule {
            Some(rule) => rule == "read" || rule == "write",
            None => matches!(base, Some(":workspace" | ":read-only")),
        };
        Self {
            id: id.to_owned(),
            sandbox: SandboxPolicy::DangerFullAccess,
            reads_by_default,
            has_limits: has_limiting_rule || base != Some(":workspace"),
        }
    }
}

fn holds_back(rules: &Value) -> bool {
    match rules {
        Value::String(access) => access != "write",
        Value::Object(paths) => paths.values().any(holds_back),
        _ => false,
    }
}
