//! Passes Codex's output to whoever waits for it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use anyhow::{Result, bail};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::{Refused, approval::Question, background::SubAgents};
use crate::{
    process::{Exit, Listener, Peer, lock},
    wire::{
        line::Event,
        rpc::{self, Waiting},
    },
};

pub enum Incoming {
    Notification {
        method: String,
        params: Value,
    },
    Question(Box<Question>),
    /// A message was too large or too deep to read, and may have been the end of the turn.
    Lost,
}

#[derive(Default)]
pub struct Routes {
    last_id: u64,
    calls: HashMap<u64, oneshot::Sender<Result<Value>>>,
    /// The running turns, by thread id.
    pub turns: HashMap<String, mpsc::Sender<Incoming>>,
    pub sub_agents: SubAgents,
    /// How Codex ended, for people.
    pub exit: Option<String>,
}

impl Routes {
    pub fn expect_answer(&mut self, reply: oneshot::Sender<Result<Value>>) -> Result<u64> {
        if let Some(exit) = &self.exit {
            bail!("{exit}");
        }
        self.calls.retain(|_, reply| !reply.is_closed());
        self.last_id += 1;
        self.calls.insert(self.last_id, reply);
        Ok(self.last_id)
    }
}

pub struct Router(pub Arc<Mutex<Routes>>);

impl Router {
    fn route(&self, peer: &Arc<Peer>, mut message: Value) {
        let Some(method) = message["method"].as_str().map(str::to_owned) else {
            let reply = message["id"].as_u64().and_then(|id| lock(&self.0).calls.remove(&id));
            let answer = match message.get_mut("result") {
                Some(result) => Ok(result.take()),
                None => Err(Refused(message["error"]["message"].as_str().unwrap_or_default().to_owned()).into()),
            };
            return reply.into_iter().zip([answer]).for_each(|(reply, answer)| drop(reply.send(answer)));
        };
        let params = message["params"].take();
        let turn = {
            let (mut routes, thread) = (lock(&self.0), params["threadId"].as_str().unwrap_or_default());
            routes.sub_agents.note(&method, &params);
            // A sub-agent's questions go to the thread that started it.
            let is_question = message.get("id").is_some();
            routes.turns.get(if is_question { routes.sub_agents.root_of(thread) } else { thread }).cloned()
        };
        let incoming = match message.get("id") {
            Some(id) => Question::read(peer, id, &method, params).map(Box::new).map(Incoming::Question),
            None => Some(Incoming::Notification { method, params }),
        };
        // A question that reaches no turn declines itself as it is dropped.
        if let (Some(turn), Some(incoming)) = (turn, incoming) {
            drop(turn.blocking_send(incoming));
        }
    }

    fn lose(&self, peer: &Arc<Peer>, skeleton: &str) {
        const PROBLEM: &str = "its message is too large or too deeply nested";
        match rpc::waiting(skeleton) {
            Some(Waiting::Sender(id)) => peer.answer(rpc::line(&rpc::error(&id, rpc::INVALID_REQUEST, PROBLEM))),
            Some(Waiting::Receiver(id)) => self.route(peer, rpc::error(&id, rpc::INTERNAL_ERROR, PROBLEM)),
            None if skeleton.contains("\"turn/completed\"") => {
                let turns: Vec<_> = lock(&self.0).turns.values().cloned().collect();
                turns.iter().for_each(|turn| drop(turn.blocking_send(Incoming::Lost)));
            }
            None => {}
        }
    }
}

impl Listener for Router {
    fn event(&mut self, peer: &Arc<Peer>, event: Event<'_>) {
        match event {
            Event::Message(text) => match rpc::parse(text).filter(Value::is_object) {
                Some(message) => self.route(peer, message),
                None => self.lose(peer, text),
            },
            Event::Discarded(skeleton) => self.lose(peer, skeleton),
            Event::TooLarge => {}
        }
    }

    /// Dropping the routes wakes everyone who waits.
    fn exited(&mut self, exit: Exit) {
        let exit = format!("Codex ended unexpectedly ({exit}). Try again, which restarts it.\n{}", exit.last_lines());
        *lock(&self.0) = Routes { exit: Some(exit.trim_end().to_owned()), ..Routes::default() };
    }
}
