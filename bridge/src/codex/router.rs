//! Passes Codex's output to whoever waits for it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use anyhow::{Result, bail};
use dexly_schema::{Params, codex::TurnCompletedNotification};
use tokio::sync::{mpsc, oneshot};

use super::{approval::Question, sub_agents::SubAgents};
use crate::{
    process::{Exit, Listener, Peer, lock},
    wire::{
        output::Event,
        rpc::{Call, Message, Pending, Remedy, RequestId, RpcError, Unreadable},
    },
};

pub enum Incoming {
    Notification(Call<'static>),
    Question(Box<Question>),
    /// The end of some turn could not be read.
    Lost,
}

/// Takes a result's JSON text.
type Reply = oneshot::Sender<Result<String, RpcError>>;

#[derive(Default)]
pub struct Routes {
    calls: Pending<Reply>,
    /// The running turns, by thread id.
    pub turns: HashMap<String, mpsc::Sender<Incoming>>,
    pub sub_agents: SubAgents,
    /// How Codex ended, for people.
    pub exit: Option<String>,
}

impl Routes {
    pub fn expect_answer(&mut self, reply: Reply) -> Result<RequestId> {
        if let Some(exit) = &self.exit {
            bail!("{exit}");
        }
        self.calls.retain(|reply| !reply.is_closed());
        Ok(self.calls.insert(reply))
    }
}

pub struct Router(pub Arc<Mutex<Routes>>);

impl Router {
    fn route(&self, peer: &Arc<Peer>, text: &str) {
        let thread_of = |call: &Call<'_>| call.param::<String>("threadId").unwrap_or_default();
        let (turn, incoming) = match Message::parse(text) {
            Err(unreadable) => return self.lose(peer, unreadable),
            Ok(Message::Response(id, outcome)) => {
                if let Some(reply) = lock(&self.0).calls.take(&id) {
                    drop(reply.send(outcome.map(Into::into)));
                }
                return;
            }
            Ok(Message::Notification(call)) => {
                let (mut routes, thread) = (lock(&self.0), thread_of(&call));
                routes.sub_agents.note(&thread, &call);
                let Some(turn) = routes.turns.get(&thread) else { return };
                (Some(turn.clone()), Incoming::Notification(call.into_owned()))
            }
            Ok(Message::Request(id, call)) => {
                let Some(question) = Question::read(peer, id, &call) else { return };
                // A sub-agent's questions go to the thread that started it.
                let routes = lock(&self.0);
                (
                    routes.turns.get(routes.sub_agents.root_of(&thread_of(&call))).cloned(),
                    Incoming::Question(Box::new(question)),
                )
            }
        };
        // A question that reaches no turn declines itself as it is dropped.
        if let Some(turn) = turn {
            drop(turn.blocking_send(incoming));
        }
    }

    fn lose(&self, peer: &Arc<Peer>, message: Unreadable) {
        match message.remedy() {
            Some(Remedy::AnswerSender(error)) => peer.answer(&error),
            Some(Remedy::PassOn(error)) => self.route(peer, &error),
            None => {}
        }
    }
}

impl Listener for Router {
    fn event(&mut self, peer: &Arc<Peer>, event: Event<'_>) {
        match event {
            Event::Message(text) => self.route(peer, text),
            Event::Lost { method, .. } if method.as_deref() == Some(TurnCompletedNotification::METHOD) => {
                let turns: Vec<_> = lock(&self.0).turns.values().cloned().collect();
                turns.iter().for_each(|turn| drop(turn.blocking_send(Incoming::Lost)));
            }
            Event::Lost { message, .. } => self.lose(peer, message),
            Event::TooLarge => {}
        }
    }

    /// Dropping the routes wakes everyone who waits.
    fn exited(&mut self, exit: Exit) {
        let exit = format!("Codex ended unexpectedly ({exit}). Try again, which restarts it.\n{}", exit.last_lines());
        *lock(&self.0) = Routes { exit: Some(exit.trim_end().to_owned()), ..Routes::default() };
    }
}
