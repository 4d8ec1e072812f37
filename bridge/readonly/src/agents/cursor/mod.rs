//! Cursor Agent in the `web-readonly` profile. It is not confined, and does its own reading.

mod config;
mod denials;
mod erase;

use std::sync::Arc;

use anyhow::Result;
use dexly_agents::{Pinned, cursor::Cursor, program::Program};
use dexly_base::machine::Machine;

use self::{
    config::{CONFIG_FILE, read_only_config},
    denials::ReadDenials,
    erase::SessionFolders,
};
use crate::{
    folder::WebFolder,
    profile::{WebLaunch, WebRules},
    workspace::DenialSource,
};

/// The user's own rules about what this agent may read.
pub(super) fn denials(machine: &Machine) -> Arc<dyn DenialSource> {
    Arc::new(ReadDenials(machine.clone()))
}

/// The default mode writes without asking.
pub fn launch(machine: &Machine, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
    let rules = WebRules {
        modes: &["ask"],
        required_mode: Some("ask"),
        code_files: &[
            ".cursor/mcp.json",
            ".cursor/hooks.json",
            ".cursor/cli.json",
            ".claude/settings.json",
            ".claude/settings.local.json",
        ],
        extensions: &["cursor/ask_question", "cursor/update_todos", "cursor/list_available_models"],
        eraser: Some(Arc::new(SessionFolders(folder.root.join("config")))),
        denials: Some(denials(machine)),
        ..WebRules::default()
    };
    let config = folder.write(&format!("config/{CONFIG_FILE}"), &read_only_config(machine)?.to_string())?;
    let launch = Cursor.server(machine, program).env("CURSOR_CONFIG_DIR", config.with_file_name(""));
    Ok(WebLaunch { launch, rules, rights: None })
}
