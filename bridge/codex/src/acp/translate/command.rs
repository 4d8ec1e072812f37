//! A command's title, from what Codex has made of it.

use dexly_schema::{
    acp::{ToolCallLocation, ToolKind},
    codex::CommandAction,
};

use super::content::short_path;

/// The kind, the title and the files that it reads.
pub fn describe(command: &str, actions: &[CommandAction], cwd: &str) -> (ToolKind, String, Vec<ToolCallLocation>) {
    let (mut phrases, mut locations) = (Vec::new(), Vec::new());
    for action in actions {
        phrases.push(match action {
            CommandAction::Read { path, .. } => {
                locations.push(ToolCallLocation::new(path.to_string()));
                format!("Read {}", short_path(path, cwd))
            }
            CommandAction::ListFiles { path, .. } => format!("List {}", path.as_deref().unwrap_or("files")),
            CommandAction::Search { query: Some(query), path: Some(path), .. } => {
                format!("Search for {query} in {path}")
            }
            CommandAction::Search { query: Some(query), .. } => format!("Search for {query}"),
            CommandAction::Search { command, .. } => command.clone(),
            // Without the shell that Codex wraps it in.
            CommandAction::Unknown { command } if actions.len() == 1 => {
                return (ToolKind::Execute, command.clone(), Vec::new());
            }
            _ => return (ToolKind::Execute, command.to_owned(), Vec::new()),
        });
    }
    match phrases.len() {
        0 => (ToolKind::Execute, command.to_owned(), locations),
        count if count == locations.len() => (ToolKind::Read, phrases.join(", "), locations),
        _ => (ToolKind::Search, phrases.join(", "), locations),
    }
}
