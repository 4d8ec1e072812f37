//! A stored thread as the updates that showed it live. Codex's history lacks some, which its file or our notes have.

use std::collections::{HashMap, HashSet, VecDeque};

use dexly_schema::{
    Meta,
    acp::{ContentBlock, SessionUpdate, TextContent, ToolCall, ToolCallStatus},
    codex::{CommandExecutionStatus, SubAgentActivityKind, ThreadItem, Turn, TurnStatus},
    extensions::{StopCause, ToolCallFacts},
};

use super::{
    abilities::Abilities,
    content,
    item::{self, Stage},
    messages, stop,
    updates::Updates,
};
use crate::app_server::{CallState, Note, Overwritten, StoredWork, tool_id};

pub struct Replayed {
    pub turn_id: Option<String>,
    pub updates: Vec<SessionUpdate>,
}

/// What our notes say of one tool call.
#[derive(Default)]
struct CallNotes {
    stopped: Option<StopCause>,
    exit_code: Option<i32>,
    is_declined: bool,
    overwritten: Vec<Overwritten>,
}

struct SlashCommand {
    turns_before: usize,
    update: SessionUpdate,
}

struct History<'a> {
    work: &'a StoredWork,
    cwd: &'a str,
    notes: HashMap<String, CallNotes>,
    slash_commands: VecDeque<SlashCommand>,
}

pub fn replay(mut turns: Vec<Turn>, work: &StoredWork, notes: Vec<Note>, cwd: &str) -> Vec<Replayed> {
    let mut history = History { work, cwd, notes: HashMap::new(), slash_commands: VecDeque::new() };
    for note in notes {
        history.add_note(note);
    }
    history.add_missing_commands(&mut turns);
    history.join_reviews(&mut turns);

    let mut replayed = Vec::new();
    for turn in turns {
        if let Some(index) = work.turns.iter().position(|stored| stored.has_id(&turn.id)) {
            replayed.push(history.take_slash_commands(index));
        }
        replayed.push(history.replay_turn(turn));
    }
    replayed.push(history.take_slash_commands(usize::MAX));
    replayed
}

impl History<'_> {
    fn add_note(&mut self, note: Note) {
        match note {
            Note::Command { text: Some(text), turns_before, .. } => {
                let id = format!("command-{}", self.slash_commands.len());
                let chunk = messages::chunk(id, ContentBlock::Text(TextContent::new(text)));
                let update = SessionUpdate::UserMessageChunk(chunk);
                self.slash_commands.push_back(SlashCommand { turns_before, update });
            }
            Note::Command { text: None, .. } => {}
            Note::Stopped { id, cause } => self.notes.entry(id).or_default().stopped = Some(cause),
            Note::Exited { id, exit_code } => self.notes.entry(id).or_default().exit_code = Some(exit_code),
            Note::Declined { id } => self.notes.entry(id).or_default().is_declined = true,
            Note::Overwrites { id, paths } => {
                let files = paths.into_iter().map(|path| Overwritten { path, size: 0, text: None });
                self.notes.entry(id).or_default().overwritten = files.collect();
            }
        }
    }

    fn take_slash_commands(&mut self, turn_index: usize) -> Replayed {
        let due = self.slash_commands.iter().take_while(|command| command.turns_before <= turn_index).count();
        Replayed { turn_id: None, updates: self.slash_commands.drain(..due).map(|command| command.update).collect() }
    }

    /// Codex 0.147.0 has no command in its history, and 0.177.4 only those whose end it has reported.
    fn add_missing_commands(&self, turns: &mut [Turn]) {
        let items = turns.iter().flat_map(|turn| &turn.items);
        let present: HashSet<_> = items.filter_map(tool_id).map(str::to_owned).collect();
        let places: HashMap<_, _> = self.work.calls.iter().map(|call| call.id.as_str()).zip(0..).collect();
        for (place, call) in self.work.calls.iter().enumerate() {
            let had_card = call.state != CallState::Other || self.notes.contains_key(&call.id);
            if had_card
                && !present.contains(&call.id)
                && let Some(turn) = turns.iter_mut().find(|turn| Some(&turn.id) == call.turn_id.as_ref())
                && let Some(command) = call.command_item(self.cwd)
            {
                let mut messages = 0;
                let first_later = turn.items.iter().position(|item| {
                    messages += usize::from(matches!(item, ThreadItem::AgentMessage { .. }));
                    let its_place = tool_id(item).and_then(|id| places.get(id));
                    messages > call.messages_before || its_place.is_some_and(|its_place| *its_place > place)
                });
                turn.items.insert(first_later.unwrap_or(turn.items.len()), command);
            }
        }
    }

    /// Codex stores the reviewer's work as a second turn, with its own instructions as the user's message.
    fn join_reviews(&self, turns: &mut Vec<Turn>) {
        for stored in &self.work.turns {
            let Some(review_id) = &stored.review_id else { continue };
            let Some(reviewers) = turns.iter_mut().find(|turn| turn.id == stored.id) else { continue };
            reviewers.items.retain(|item| !matches!(item, ThreadItem::UserMessage { .. }));
            if !turns.iter().any(|turn| turn.id == *review_id) {
                continue;
            }
            let work: Vec<_> = turns.extract_if(.., |turn| turn.id == stored.id).flat_map(|turn| turn.items).collect();
            if let Some(review) = turns.iter_mut().find(|turn| turn.id == *review_id) {
                let after_start = review.items.len().min(1);
                review.items.splice(after_start..after_start, work);
            }
        }
    }

    fn replay_turn(&self, turn: Turn) -> Replayed {
        let mut live = Updates::new(Abilities { wants_receipts: true, ..Abilities::default() }, self.cwd, "");
        let mut updates = Vec::new();
        for item in turn.items {
            match item {
                // A sub-agent's own turns are stored with its thread.
                ThreadItem::SubAgentActivity { id, agent_path, kind: SubAgentActivityKind::Started, .. } => {
                    let title = format!("Sub-agent: {}", agent_path.rsplit('/').next().unwrap_or_default());
                    let call = ToolCall { status: Some(ToolCallStatus::Completed), ..ToolCall::new(title, id.into()) };
                    updates.push(SessionUpdate::ToolCall(call));
                }
                item if tool_id(&item).is_some() => {
                    updates.extend(self.card(item, turn.status).map(SessionUpdate::ToolCall));
                }
                item => updates.extend(live.complete(item, None)),
            }
        }
        Replayed { turn_id: Some(turn.id), updates }
    }

    fn card(&self, mut item: ThreadItem, turn_status: TurnStatus) -> Option<ToolCall> {
        let id = tool_id(&item)?.to_owned();
        let no_notes = CallNotes::default();
        let notes = self.notes.get(&id).unwrap_or(&no_notes);
        let mut stopped = notes.stopped;
        match &mut item {
            ThreadItem::CommandExecution { exit_code, status, .. } => {
                if stopped.is_some() {
                    *exit_code = None;
                    *status = CommandExecutionStatus::Failed;
                } else if notes.is_declined {
                    *status = CommandExecutionStatus::Declined;
                } else if let Some(code) = notes.exit_code {
                    *exit_code = Some(code);
                    *status =
                        if code == 0 { CommandExecutionStatus::Completed } else { CommandExecutionStatus::Failed };
                }
            }
            ThreadItem::EnteredReviewMode { .. } if turn_status != TurnStatus::Completed => {
                stopped = stopped.or(Some(StopCause::Unknown));
            }
            _ => {}
        }
        let mut call = item::tool_call(item, Stage::Ended, &notes.overwritten, self.cwd)?;
        if call.status == Some(ToolCallStatus::Failed) {
            call.content.extend(self.work.patch_failures.get(&id).map(|reason| content::verbatim(reason)));
        }
        if let Some(cause) = stopped {
            call.status = Some(ToolCallStatus::Failed);
            call.content.push(stop::content(cause));
            let facts = ToolCallFacts::read(&call.meta).unwrap_or_default();
            ToolCallFacts { stopped, ..facts }.add_to(&mut call.meta);
        }
        Some(call)
    }
}
