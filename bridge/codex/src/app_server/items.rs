//! The tool calls of a thread and its sub-agents that have started and not ended. Pure.

use std::collections::HashSet;

use dexly_base::wire::rpc;
use dexly_schema::codex::{FileUpdateChange, PatchChangeKind, ThreadItem};

use super::approval::Approval;

#[derive(Default)]
pub struct Items {
    open: Vec<Open>,
    /// Commands that were given up, and whose end Codex may still report.
    abandoned: HashSet<String>,
}

struct Open {
    id: String,
    thread: String,
    /// The number of the work that started it.
    work: u64,
    item: ThreadItem,
}

impl Open {
    fn is_command(&self) -> bool {
        matches!(self.item, ThreadItem::CommandExecution { .. })
    }
}

impl Items {
    pub fn start(&mut self, thread: &str, work: u64, item: &ThreadItem) {
        if let Some(id) = tool_id(item) {
            self.open.retain(|open| open.id != id);
            self.open.push(Open { id: id.to_owned(), thread: thread.to_owned(), work, item: item.clone() });
        }
    }

    /// False if the item has been abandoned, so that its end is no news.
    pub fn complete(&mut self, item: &ThreadItem) -> bool {
        let Some(id) = tool_id(item) else { return true };
        self.open.retain(|open| open.id != id);
        !self.abandoned.remove(id)
    }

    /// Returns the ids of the items that will report no end. Only a command outlives its turn.
    pub fn end_turn(&mut self, thread: &str) -> Vec<String> {
        self.abandon(|open| open.thread == thread && !open.is_command())
    }

    pub fn abandon_thread(&mut self, thread: &str) -> Vec<String> {
        self.abandon(|open| open.thread == thread)
    }

    pub fn abandon_work(&mut self, thread: &str, work: u64) -> Vec<String> {
        self.abandon(|open| open.thread == thread && open.work == work)
    }

    pub fn ids(&self) -> Vec<String> {
        self.open.iter().map(|open| open.id.clone()).collect()
    }

    pub fn abandon_all(&mut self) -> Vec<String> {
        self.abandon(|_| true)
    }

    fn abandon(&mut self, matches: impl Fn(&Open) -> bool) -> Vec<String> {
        let taken: Vec<_> = self.open.extract_if(.., |open| matches(open)).collect();
        self.abandoned.extend(taken.iter().filter(|open| open.is_command()).map(|open| open.id.clone()));
        taken.into_iter().map(|open| open.id).collect()
    }

    /// Adds what Codex's request leaves out: the files of a change, and the item of an MCP tool's call.
    pub fn explain(&self, thread: &str, approval: &mut Approval) {
        for open in self.open.iter().filter(|open| open.thread == thread) {
            match (&open.item, &approval.mcp_call) {
                (ThreadItem::FileChange { changes, .. }, _) if approval.item_id.as_ref() == Some(&open.id) => {
                    for path in changes.iter().flat_map(touched_paths) {
                        approval.add_file(path);
                    }
                }
                // Codex names the tool only in its question, in quotes.
                (ThreadItem::McpToolCall { server, tool, arguments, .. }, Some(asked))
                    if *server == asked.server
                        && approval.summary().contains(&rpc::text(tool))
                        && (asked.arguments.is_null() || asked.arguments == *arguments) =>
                {
                    approval.item_id = Some(open.id.clone());
                    return;
                }
                _ => {}
            }
        }
    }
}

fn tool_id(item: &ThreadItem) -> Option<&str> {
    use ThreadItem::*;
    match item {
        CommandExecution { id, .. }
        | FileChange { id, .. }
        | McpToolCall { id, .. }
        | DynamicToolCall { id, .. }
        | CollabAgentToolCall { id, .. }
        | WebSearch { id, .. }
        | ImageView { id, .. }
        | ImageGeneration { id, .. }
        | Sleep { id, .. }
        | ContextCompaction { id } => Some(id),
        _ => None,
    }
}

/// The file that a change is made to, and the one that it is moved to.
pub fn touched_paths(change: &FileUpdateChange) -> impl Iterator<Item = &String> {
    let destination = if let PatchChangeKind::Update { move_path } = &change.kind { move_path.as_ref() } else { None };
    [&change.path].into_iter().chain(destination)
}
