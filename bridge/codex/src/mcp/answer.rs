//! Codex's answer, from the messages of a turn. Pure.

use anyhow::{Result, ensure};
use dexly_schema::codex::{MessagePhase, ThreadItem};

use crate::app_server::Event;

#[derive(Default)]
pub struct Answer {
    parts: Vec<String>,
    /// Messages with no phase, as other providers send, are the answer only if no tool call follows them.
    unphased: Vec<String>,
    /// Stands in if there is nothing else.
    last_remark: String,
    has_unreadable_part: bool,
    has_unknown_item: bool,
}

impl Answer {
    pub fn note(&mut self, event: &Event) {
        use ThreadItem::{AgentMessage, Plan, Reasoning, Unrecognized};
        match event {
            Event::Completed(AgentMessage { text, phase, .. }) if !text.is_empty() => {
                self.last_remark.clone_from(text);
                match phase {
                    Some(MessagePhase::Commentary) => {}
                    Some(_) => self.parts.push(text.clone()),
                    None => self.unphased.push(text.clone()),
                }
            }
            Event::Completed(Plan { text, .. }) => self.parts.push(text.clone()),
            Event::Completed(Unrecognized(_)) => self.has_unknown_item = true,
            Event::Started(AgentMessage { .. } | Reasoning { .. } | Unrecognized(_)) => {}
            Event::Started(_) => self.unphased.clear(),
            Event::Unreadable => self.has_unreadable_part = true,
            _ => {}
        }
    }

    /// As much of the answer as has come.
    pub fn text(&self) -> String {
        let all = [&*self.parts, &self.unphased].concat();
        if all.is_empty() { self.last_remark.clone() } else { all.join("\n\n") }
    }

    pub fn whole(&self) -> Result<String> {
        let may_be_elsewhere = self.has_unknown_item && self.parts.is_empty() && self.unphased.is_empty();
        ensure!(
            !self.has_unreadable_part && !may_be_elsewhere,
            "Codex has finished, but its answer has a form that this dexly cannot read. Run `dexly upgrade`."
        );
        Ok(self.text())
    }
}
