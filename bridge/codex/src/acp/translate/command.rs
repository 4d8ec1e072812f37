//! A command's title, from what Codex has made of it.

use dexly_schema::{
    acp::{ToolCallLocation, ToolKind},
    codex::CommandAction,
};

use super::content::short_path;

pub struct Description {
    pub kind: ToolKind,
    pub title: String,
    /// The files that it reads.
    pub locations: Vec<ToolCallLocation>,
}

pub fn describe(command: &str, actions: &[CommandAction], cwd: &str) -> Description {
    let mut phrases = Vec::new();
    let mut locations = Vec::new();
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
            CommandAction::Unknown { command } if actions.len() == 1 => return execution(command),
            _ => return execution(command),
        });
    }
    if phrases.is_empty() {
        return execution(command);
    }
    let only_reads = phrases.len() == locations.len();
    let kind = if only_reads { ToolKind::Read } else { ToolKind::Search };
    Description { kind, title: phrases.join(", "), locations }
}

fn execution(command: &str) -> Description {
    Description { kind: ToolKind::Execute, title: command.to_owned(), locations: Vec::new() }
}
