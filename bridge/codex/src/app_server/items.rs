//! The tool calls of a thread and its sub-agents that have started and not ended. Pure.

use std::collections::HashSet;

use dexly_base::wire::rpc;
use dexly_schema::{
    codex::{CommandExecutionStatus, FileUpdateChange, PatchApplyStatus, PatchChangeKind, ThreadItem},
    extensions::StopCause,
};

use super::{activity::Activity, approval::Approval, links::Link, overwrites::Overwritten};

/// Codex's exit code for a command that a signal has ended.
pub const KILLED: i32 = -1;
/// A shell's, for SIGKILL and SIGTERM.
const KILLED_IN_SHELL: [i32; 2] = [137, 143];

#[derive(Default)]
pub struct Items {
    open: Vec<Open>,
    /// Those that were given up, and whose end Codex may still report.
    abandoned: HashSet<String>,
}

struct Open {
    id: String,
    thread: String,
    /// The number of the work that started it.
    work: u64,
    item: ThreadItem,
    effects: PatchEffects,
}

/// What a change of files does, beyond what Codex says of it.
#[derive(Default)]
pub struct PatchEffects {
    pub overwritten: Vec<Overwritten>,
    pub links: Vec<Link>,
}

/// The items that a stop is for.
pub enum Scope {
    All,
    /// One piece of a thread's work, without its sub-agents.
    Work {
        thread: String,
        number: u64,
    },
    Thread(String),
    /// What cannot outlast the turn that has ended in this thread, which is all but commands.
    Turn(String),
}

/// What a completed item is to its observer.
#[derive(Debug, PartialEq)]
pub enum Completion {
    Own,
    /// A stop of ours has killed it, or has withdrawn its approval.
    Stopped(StopCause),
    /// It was abandoned, so its end has been told already.
    Late,
}

impl Open {
    fn is_command(&self) -> bool {
        matches!(self.item, ThreadItem::CommandExecution { .. })
    }

    fn is_in(&self, scope: &Scope) -> bool {
        match scope {
            Scope::All => true,
            Scope::Work { thread, number } => self.thread == *thread && self.work == *number,
            Scope::Thread(thread) => self.thread == *thread,
            Scope::Turn(thread) => self.thread == *thread && !self.is_command(),
        }
    }
}

impl Items {
    pub fn start(&mut self, thread: &str, work: u64, item: &ThreadItem, effects: PatchEffects) {
        if let Some(id) = tool_id(item) {
            self.open.retain(|open| open.id != id);
            self.abandoned.remove(id);
            self.open.push(Open { id: id.to_owned(), thread: thread.to_owned(), work, item: item.clone(), effects });
        }
    }

    /// `activity` is of the thread `root`.
    pub fn complete(&mut self, item: &ThreadItem, root: &str, activity: &Activity) -> Completion {
        let Some(id) = tool_id(item) else { return Completion::Own };
        if self.abandoned.remove(id) {
            return Completion::Late;
        }
        let open = self.open.extract_if(.., |open| open.id == id).next();
        let (Some(open), Some(cause)) = (open, activity.stop_cause()) else { return Completion::Own };
        // The commands of earlier work outlast a stop of the turn alone.
        let was_spared = cause <= StopCause::Cancelled && open.thread == root && open.work != activity.work_number();
        // After a cancel it is the client that has declined.
        let was_withdrawn = cause > StopCause::Cancelled && was_declined(item);
        if was_withdrawn || (was_killed(item) && !was_spared) { Completion::Stopped(cause) } else { Completion::Own }
    }

    pub fn has_open(&self, scope: &Scope) -> bool {
        self.open.iter().any(|open| open.is_in(scope))
    }

    pub fn ids_outside(&self, scope: &Scope) -> Vec<String> {
        self.open.iter().filter(|open| !open.is_in(scope)).map(|open| open.id.clone()).collect()
    }

    /// Returns the ids of the items, whose end is not waited for any longer.
    pub fn abandon(&mut self, scope: &Scope) -> Vec<String> {
        let taken: Vec<_> = self.open.extract_if(.., |open| open.is_in(scope)).map(|open| open.id).collect();
        self.abandoned.extend(taken.iter().cloned());
        taken
    }

    /// Adds what Codex's request leaves out: the files of a change, and the item of an MCP tool's call.
    pub fn explain(&self, thread: &str, approval: &mut Approval) {
        for open in self.open.iter().filter(|open| open.thread == thread) {
            match (&open.item, &approval.mcp_call) {
                (ThreadItem::FileChange { changes, .. }, _) if approval.item_id.as_ref() == Some(&open.id) => {
                    for path in changes.iter().flat_map(touched_paths) {
                        approval.add_file(path);
                    }
                    for link in &open.effects.links {
                        approval.add_link(link);
                    }
                    for file in &open.effects.overwritten {
                        approval.add_overwritten(file);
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

fn was_killed(item: &ThreadItem) -> bool {
    let ThreadItem::CommandExecution { exit_code: Some(code), .. } = item else { return false };
    *code == KILLED || KILLED_IN_SHELL.contains(code)
}

fn was_declined(item: &ThreadItem) -> bool {
    matches!(
        item,
        ThreadItem::CommandExecution { status: CommandExecutionStatus::Declined, .. }
            | ThreadItem::FileChange { status: PatchApplyStatus::Declined, .. }
    )
}

/// `None` for an item that is no tool call.
pub fn tool_id(item: &ThreadItem) -> Option<&str> {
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
        | EnteredReviewMode { id, .. }
        | ContextCompaction { id } => Some(id),
        _ => None,
    }
}

/// The file that a change is made to, and the one that it is moved to.
pub fn touched_paths(change: &FileUpdateChange) -> impl Iterator<Item = &String> {
    let destination = if let PatchChangeKind::Update { move_path } = &change.kind { move_path.as_ref() } else { None };
    [&change.path].into_iter().chain(destination)
}
