//! The guard's two entrances: a message, and a deadline.

use std::mem;

use dexly_base::wire::rpc::{Message, RequestId, RpcError, Unreadable, Waiting};
use serde_json::value::RawValue;

use super::state::{Asked, Effect, Guard, Side, refusal};

impl Guard {
    pub fn handle(&mut self, from: Side, text: &str) -> Vec<Effect> {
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
        mem::take(&mut self.effects)
    }

    /// Gives up on a switch of mode that the agent has not answered.
    pub fn expire(&mut self, id: &RequestId) -> Vec<Effect> {
        if let Some(Asked::Mode { session }) = self.pending.take(id) {
            self.finish_switch(&session, false);
        }
        mem::take(&mut self.effects)
    }

    fn dispatch(&mut self, from: Side, message: Message<'_>) {
        match (from, message) {
            (_, Message::Request(id, call)) => {
                let outcome =
                    if from == Side::Client { self.client_request(&id, &call) } else { self.agent_request(&id, &call) };
                if let Err(cause) = outcome {
                    self.refuse(from, &id, cause);
                }
            }
            (Side::Client, Message::Notification(call)) => self.client_notification(&call),
            (Side::Agent, Message::Notification(call)) => self.agent_notification(&call),
            (Side::Client, Message::Response(id, outcome)) => self.client_response(&id, outcome),
            (Side::Agent, Message::Response(id, outcome)) => self.agent_response(&id, outcome),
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
