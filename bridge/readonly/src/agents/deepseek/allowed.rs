//! Which rows of the harness's profile may load.

use anyhow::{Context, Result};

use super::rows::Row;

/// The harness's own packages that a read-only session needs. Any other is disabled, also one that a later version adds.
/// Not `agent-instructions`, which sends the model any file that AGENTS.md links to, nor `permission-presets`, which
/// lets a saved default override the mode.
#[rustfmt::skip]
const KEPT: &[&str] = &[
    // The loop and its sessions.
    "acp", "acp-app", "agent", "agent-default-model", "agent-loop", "attachment-local", "session",
    "session-checkpoint-policy", "session-persistence-jsonl", "session-projection", "session-query-sqlite",
    "session-title", "system-prompt", "typert-loader", "typert-registry",
    // The model, and the settings and key that reach it.
    "compaction-basic", "compaction-tool-result-pruner", "credentials-local", "deepseek-llm-api-extensions", "llm",
    "llm-deepseek", "llm-pi-ai", "llm-retry", "settings-file", "token-meter",
    // Tools, and their policies. Our plugin brings the ones that read.
    "fs-observation-policy", "fs-sandbox", "sandbox-local", "sandbox-policy", "subprocess-local",
    "tool-call-timeout-policy", "tool-todo", "tools", "user-approval",
];

/// The ids of the rows to disable.
pub fn unsafe_rows(rows: &[Row]) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for row in rows.iter().filter(|row| !row.package.as_deref().is_some_and(is_safe)) {
        let id = row.id.clone().with_context(|| {
            let name = row.package.as_deref().unwrap_or("an unnamed package");
            format!("the row for {name} in the acp profile has no plain `id`, so it cannot be disabled. Give it one")
        })?;
        ids.push(id);
    }
    Ok(ids)
}

/// Other people's plugins, and groups that may hold any, are not safe.
fn is_safe(package: &str) -> bool {
    match package.strip_prefix("@deepseek-ai/dsh-") {
        Some(name) => KEPT.contains(&name),
        None => package == "@deepseek-ai/cordis-plugin-timer",
    }
}

#[cfg(test)]
mod tests {
    use super::{super::rows, *};

    fn disabled(dump: &str) -> Result<Vec<String>> {
        unsafe_rows(&rows::parse(dump)?)
    }

    #[test]
    fn rows_are_disabled_by_what_they_load_whatever_their_id() {
        let dump = "\
# == base
- id: llm
  name: '@deepseek-ai/dsh-llm'
  config:
    name: x
    mode: !!js process.env.MODE ?? 'a'
- id: files
  name: '@deepseek-ai/dsh-tool-fs'
  disabled: !!js >-
    process.platform ===
    'win32'
- name: '@deepseek-ai/dsh-mcp-client'
  id: my.server
- { id: extra, name: ./plugin.js }
- id: >-
    later
  name: '@deepseek-ai/dsh-plugin-manager'
";
        assert_eq!(disabled(dump).unwrap(), ["files", "my.server", "extra", "later"]);
    }

    #[test]
    fn a_dump_is_refused_unless_each_unsafe_row_can_be_named() {
        for dump in ["", "[]", "- name: ./plugin.js\n", "- id: !!js process.title\n  name: ./plugin.js\n", "- id: [\n"]
        {
            assert!(disabled(dump).is_err(), "{dump}");
        }
    }
}
