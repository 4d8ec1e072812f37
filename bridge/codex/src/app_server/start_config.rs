//! The part of the user's `config.toml` that a Codex process may read only as it starts, such as its model catalog.

use std::{fs, io};

use dexly_base::machine::{Machine, files};
use toml::Table;

/// Codex reads these anew for each thread, and writes some of them itself.
const READ_FOR_EACH_THREAD: [&str; 9] = [
    "approval_policy",
    "approvals_reviewer",
    "default_permissions",
    "mcp_servers",
    "notice",
    "permissions",
    "projects",
    "sandbox_mode",
    "sandbox_workspace_write",
];
/// So are these, but a confined Codex reads them from a copy that is made as it starts.
const COPIED_IF_CONFINED: [&str; 3] = ["model", "model_reasoning_effort", "service_tier"];

#[derive(Debug, PartialEq)]
pub enum StartConfig {
    Settings(Table),
    Unreadable,
}

impl StartConfig {
    pub fn read(machine: &Machine, is_confined: bool) -> Self {
        match fs::read_to_string(dexly_agents::codex::home(machine).join("config.toml")) {
            Ok(text) => Self::parse(&text, is_confined),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Settings(Table::new()),
            Err(_) => Self::Unreadable,
        }
    }

    fn parse(text: &str, is_confined: bool) -> Self {
        let Ok(mut settings) = files::without_bom(text).parse::<Table>() else { return Self::Unreadable };
        settings.retain(|key, _| !READ_FOR_EACH_THREAD.contains(&key));
        if !is_confined {
            settings.retain(|key, _| !COPIED_IF_CONFINED.contains(&key));
        }
        Self::Settings(settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs_new_codex(edited: &str, is_confined: bool) -> bool {
        StartConfig::parse("model = 'a'\n", is_confined) != StartConfig::parse(edited, is_confined)
    }

    #[test]
    fn saving_the_file_in_another_form_needs_no_new_codex() {
        assert!(!needs_new_codex("\u{feff}# Mine\r\n\r\nmodel=\"a\"\r\n", true));
    }

    #[test]
    fn another_model_needs_a_new_codex_only_if_that_is_confined() {
        assert!(!needs_new_codex("model = 'b'", false));
        assert!(needs_new_codex("model = 'b'", true));
    }

    #[test]
    fn an_unknown_setting_needs_a_new_codex() {
        assert!(needs_new_codex("model = 'a'\nfrom_the_future = 1", false));
    }
}
