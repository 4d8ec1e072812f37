//! Keeps the notes that make a session say the same after it is opened again.

use std::pin::pin;

use anyhow::Result;
use dexly_schema::codex::{CommandExecutionStatus, ThreadItem, Turn};

use super::{agent::Agent, deliveries::Message, session::Session, translate::history, watcher::Watcher};
use crate::app_server::{Event, KILLED, Note, Notice, StoredWork};

/// `None` for an event that Codex's own history has in full.
pub fn note_of(event: &Event) -> Option<Note> {
    match event {
        Event::Stopped { id, cause, .. } => Some(Note::Stopped { id: id.clone(), cause: *cause }),
        Event::Overwrites { item_id, files } => {
            Some(Note::Overwrites { id: item_id.clone(), paths: files.iter().map(|file| file.path.clone()).collect() })
        }
        Event::Completed(ThreadItem::CommandExecution { id, status: CommandExecutionStatus::Declined, .. }) => {
            Some(Note::Declined { id: id.clone() })
        }
        Event::Completed(ThreadItem::CommandExecution { id, exit_code: Some(code), .. }) if *code != KILLED => {
            Some(Note::Exited { id: id.clone(), exit_code: *code })
        }
        _ => None,
    }
}

impl Watcher {
    pub async fn note(&self, notes: &[Note]) {
        if let Some(Err(error)) = self.note_file.get().map(|file| file.append(notes)) {
            let title = "How a command has ended cannot be stored. After a restart it may show otherwise";
            self.show(|updates| updates.tell_once(Notice::warning(title, Some(format!("{error:#}"))))).await;
        }
    }

    pub fn notes(&self) -> Result<Vec<Note>> {
        self.note_file.get().map_or(Ok(Vec::new()), |file| file.read())
    }

    /// What was read, or else nothing and a warning.
    pub async fn or_warn<T: Default>(&self, read: Result<T>) -> T {
        if let Err(error) = &read {
            let notice = Notice::warning("A part of the session's past cannot be read", Some(format!("{error:#}")));
            self.show(|updates| updates.tell_once(notice)).await;
        }
        read.unwrap_or_default()
    }
}

impl Session {
    /// The note for a slash command that is about to run. `None` if it needs none.
    pub async fn command_note(&self, message: &Message, text: Option<String>) -> Option<Note> {
        let message_id = message.clients_id().map(str::to_owned);
        if !self.watcher.note_file.initialized() || (message_id.is_none() && text.is_none()) {
            return None;
        }
        Some(Note::Command { message_id, text, turns_before: self.stored_work().await.turns.len() })
    }

    /// Runs a command's `work`, and notes the command as soon as Codex has accepted it.
    pub async fn noting_command<T>(&self, message: &Message, work: impl Future<Output = T>) -> T {
        let note = self.command_note(message, Some(message.quote.clone())).await;
        let mut work = pin!(work);
        let early_outcome = tokio::select! {
            biased;
            () = message.ended() => None,
            outcome = &mut work => Some(outcome),
        };
        if message.is_delivered() {
            self.watcher.note(note.as_slice()).await;
        }
        match early_outcome {
            Some(outcome) => outcome,
            None => work.await,
        }
    }

    pub async fn replay(&self, turns: Vec<Turn>) {
        let work = self.stored_work().await;
        let notes = self.watcher.or_warn(self.watcher.notes()).await;
        self.watcher.replay(&self.id, history::replay(turns, &work, notes, &self.setup.roots[0])).await;
    }

    async fn stored_work(&self) -> StoredWork {
        self.watcher.or_warn(StoredWork::read(&self.log).await).await
    }
}

impl Agent {
    /// Copies the notes on the part of its parent that a fork has.
    pub async fn inherit_notes(&self, fork: &Session, parent_id: &str, is_whole: bool) {
        let Some(store) = &self.options.choice_store else { return };
        let mut notes = fork.watcher.or_warn(store.note_file(parent_id).read()).await;
        if !is_whole {
            let turns = fork.stored_work().await.turns.len();
            notes.retain(|note| !matches!(note, Note::Command { turns_before, .. } if *turns_before >= turns));
        }
        fork.watcher.note(&notes).await;
    }
}
