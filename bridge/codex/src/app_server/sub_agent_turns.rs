//! The running turns of a thread's sub-agents, as its observer is told of them. Pure.

use std::collections::HashMap;

use dexly_schema::codex::{Turn, TurnStatus};

use super::event::Event;

#[derive(Default)]
pub struct SubAgentTurns {
    by_thread: HashMap<String, SubAgentTurn>,
}

struct SubAgentTurn {
    id: String,
    last_message: String,
}

impl SubAgentTurns {
    pub fn start(&mut self, thread: &str, id: String) -> Event {
        self.by_thread.insert(thread.to_owned(), SubAgentTurn { id: id.clone(), last_message: String::new() });
        Event::SubAgentStarted { id }
    }

    pub fn note_message(&mut self, thread: &str, text: String) {
        if let Some(turn) = self.by_thread.get_mut(thread) {
            turn.last_message = text;
        }
    }

    /// `None` if the observer was not told of its start.
    pub fn end(&mut self, thread: &str, ended: Turn) -> Option<Event> {
        let turn = self.by_thread.remove(thread)?;
        Some(Event::SubAgentEnded {
            id: turn.id,
            has_succeeded: ended.status == TurnStatus::Completed,
            last_words: ended.error.map_or(turn.last_message, |error| error.message),
        })
    }

    /// Returns the ids of the turns, which will report no end.
    pub fn abandon_all(&mut self) -> Vec<String> {
        self.by_thread.drain().map(|(_, turn)| turn.id).collect()
    }
}
