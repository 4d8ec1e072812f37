//! The three events that the guard hears of: a message, a task's outcome, and a deadline.

use std::mem;

use dexly_base::wire::rpc::{Message, RequestId, RpcError, Unreadable, Waiting};
use serde_json::value::RawValue;

use super::{
    effect::{Effect, Side},
    refusal::refusal,
    state::{Asked, Guard},
    task::{Done, Outcome},
};

impl Guard {
    pub fn handle(&mut self, from: Side, text: &str) -> Vec<Effect> {
        let backlog = self.backlog(from);
        if backlog.is_task_running {
            backlog.push(text);
        } else {
            self.judge(from, text);
        }
        mem::take(&mut self.effects)
    }

    /// Goes on with the message that the task was for, and then with those that have waited behind it.
    pub fn finish(&mut self, Outcome { held_up, done }: Outcome) -> Vec<Effect> {
        if let Some(side) = held_up {
            self.backlog(side).is_task_running = false;
        }
        if held_up == Some(Side::Agent) {
            self.concluding = None;
        }
        self.apply(done);
        while let Some(side) = held_up
            && let Some(text) = self.backlog(side).take_next()
        {
            self.judge(side, &text);
        }
        mem::take(&mut self.effects)
    }

    /// Gives up on a switch of mode that the agent has not answered.
    pub fn expire(&mut self, id: &RequestId) -> Vec<Effect> {
        if let Some(Asked::Mode { session }) = self.pending.take(id) {
            self.finish_switch(&session, false);
        }
        mem::take(&mut self.effects)
    }

    fn apply(&mut self, done: Done) {
        match done {
            Done::Workspace { request, found } => {
                let id = request.id().clone();
                let passed = found.and_then(|found| self.forward_with_workspace(request, found));
                self.refuse_unless_passed(Side::Client, &id, passed);
            }
            Done::SelectionChecked { request, verdict } => match verdict {
                Ok(()) => self.forward(request),
                Err(cause) => self.refuse(Side::Client, &request.id, cause),
            },
            Done::PromptChecked { prompt, verdict } => {
                let id = prompt.id.clone();
                let passed = verdict.and_then(|()| self.pass_checked_prompt(prompt));
                self.refuse_unless_passed(Side::Client, &id, passed);
            }
            Done::OpeningRecorded { opening, written, earlier_selection } => match written {
                Ok(()) => self.opened(opening, earlier_selection),
                Err(cause) => self.refuse(Side::Client, &opening.id, cause),
            },
            Done::SelectionRecorded { selection, written } => self.selected(selection, written),
            Done::Listed { id, list } => self.answer_client(&id, list.map(Into::into).map_err(refusal)),
            Done::Erased { session, erased } => self.erased(&session, erased),
        }
    }

    fn judge(&mut self, from: Side, text: &str) {
        if text.starts_with('[') {
            for message in serde_json::from_str::<Vec<&RawValue>>(text).unwrap_or_default() {
                let problem = "batches are not allowed; send one message at a time";
                self.unreadable(from, Unreadable::new(message.get(), RpcError::INVALID_REQUEST, problem));
            }
        } else {
            match Message::parse(text) {
                Ok(message) => self.dispatch(from, message),
                Err(unreadable) => self.unreadable(from, unreadable),
            }
        }
    }

    fn dispatch(&mut self, from: Side, message: Message<'_>) {
        match (from, message) {
            (Side::Client, Message::Request(id, call)) => {
                let passed = self.client_request(&id, &call);
                self.refuse_unless_passed(from, &id, passed);
            }
            (Side::Agent, Message::Request(id, call)) => {
                let passed = self.agent_request(&id, &call);
                self.refuse_unless_passed(from, &id, passed);
            }
            (Side::Client, Message::Notification(call)) => self.client_notification(&call),
            (Side::Agent, Message::Notification(call)) => self.agent_notification(&call),
            (Side::Client, Message::Response(id, outcome)) => self.client_response(&id, outcome),
            (Side::Agent, Message::Response(id, outcome)) => self.agent_response(&id, outcome),
        }
    }

    fn refuse_unless_passed(&mut self, sender: Side, id: &RequestId, passed: Result<(), RpcError>) {
        if let Err(cause) = passed {
            self.refuse(sender, id, cause);
        }
    }

    fn unreadable(&mut self, from: Side, Unreadable { waiting, error }: Unreadable) {
        match waiting {
            Some(Waiting::Sender(id)) => self.refuse(from, &id, error),
            Some(Waiting::Receiver(id)) => self.dispatch(from, Message::Response(id, Err(refusal(error)))),
            None => {}
        }
    }
}
