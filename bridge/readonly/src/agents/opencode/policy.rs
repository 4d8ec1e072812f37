//! OpenCode's read-only policy, and the refusal of any config that it would merge over that.

use std::fs;

use anyhow::{Result, ensure};
use dexly_agents::opencode::logins::login_file;
use dexly_base::machine::{Machine, files};
use dexly_tools::browser::looking_tool_names;
use serde_json::{Map, Value, json};

use super::config;
use crate::workspace::{managed_preferences, tool_names};

/// The settings that an administrator's config may hold without loosening the policy.
const HARMLESS: [&str; 8] = [
    "$schema",
    "provider",
    "model",
    "small_model",
    "enabled_providers",
    "disabled_providers",
    "autoupdate",
    "username",
];

/// The last matching rule wins, so `*` comes first. There is no `lsp` server: one would run the workspace's own binaries.
pub fn policy() -> Value {
    let mut permission = json!({
        "*": "deny",
        "read": { "*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow" },
    });
    for tool in tool_names().filter(|tool| *tool != "read").chain(looking_tool_names()).chain(["lsp"]) {
        permission[tool] = "allow".into();
    }
    permission["external_directory"] = "deny".into();
    json!({ "share": "disabled", "autoupdate": false, "snapshot": false, "formatter": false, "permission": permission })
}

fn refuse_widening(source: &str, config: &Map<String, Value>) -> Result<()> {
    for (key, value) in config {
        let is_harmless = HARMLESS.contains(&key.as_str()) || policy().get(key) == Some(value);
        ensure!(
            is_harmless,
            "{source} sets `{key}`, which overrides the read-only policy. Ask your administrator, or use the code profile"
        );
    }
    Ok(())
}

/// OpenCode merges these sources whatever we set, and they can add tools.
pub fn refuse_later_config(machine: &Machine) -> Result<()> {
    for path in config::managed_files(machine) {
        refuse_widening(&path.to_string_lossy(), &config::read(machine, &path)?)?;
    }
    let mut preferences = managed_preferences(machine, config::MANAGED_DOMAIN)?;
    // These describe the profile that installed them.
    preferences.retain(|key, _| !key.starts_with("Payload") && key != "_manualProfile");
    refuse_widening(&format!("The managed preference {}", config::MANAGED_DOMAIN), &preferences)?;

    // OpenCode passes over a damaged entry and still uses the others.
    let logins = fs::read_to_string(login_file(machine)).unwrap_or_default();
    let logins: Map<String, Value> = serde_json::from_str(files::without_bom(&logins)).unwrap_or_default();
    ensure!(
        logins.values().all(|login| login["type"] != "wellknown"),
        "an OpenCode login fetches remote config, which can add tools. Remove it with `opencode auth logout`, or use the code profile"
    );
    Ok(())
}
