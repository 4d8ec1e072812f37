//! Passes Codex's output to whoever waits for it.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
};

use anyhow::Result;
use dexly_base::{
    process::{Exit, Listener, Peer, lock},
    wire::{
        output::Event,
        rpc::{Call, Message, Pending, Remedy, RequestId, RpcError, Unreadable},
    },
};
use dexly_schema::{
    Params,
    codex::{AccountLoginCompletedNotification, ConfigWarningNotification, DeprecationNoticeNotification},
};
use tokio::sync::{mpsc, oneshot};

use super::{errors::Ended, question::Question, sub_agents::SubAgents};

/// Messages that wait for a slow owner before Codex has to.
const BACKLOG: usize = 256;
/// Notifications that are kept for an owner to come, in each of two lists, and the size of each.
const KEPT_LIMIT: usize = 64;
const KEPT_SIZE_LIMIT: usize = 16 * 1024;

pub enum Incoming {
    /// With the thread that it is about, which is empty if it is about all.
    Notification(String, Call<'static>),
    Question(String, Box<Question>),
    /// The method of some thread's notification that could not be read.
    Lost(String),
    /// Our own: give up the items of the work that has failed, and return the ids of the others.
    Abandon(oneshot::Sender<Vec<String>>),
}

/// Takes a result's JSON text.
type Reply = oneshot::Sender<Result<String, RpcError>>;

#[derive(Default)]
pub struct Routes {
    calls: Pending<Reply>,
    /// By thread id.
    pub owners: HashMap<String, mpsc::Sender<Incoming>>,
    pub sub_agents: SubAgents,
    /// A new thread may report before we have read its id.
    unclaimed: VecDeque<(String, Call<'static>)>,
    /// What Codex says once, at its start, concerns every thread.
    warnings: Vec<Call<'static>>,
    /// Waits for the end of the sign-in with this id.
    pub login: Option<(String, oneshot::Sender<AccountLoginCompletedNotification>)>,
    /// How Codex ended, for people.
    pub exit: Option<String>,
}

impl Routes {
    pub fn expect_answer(&mut self, reply: Reply) -> Result<RequestId> {
        if let Some(exit) = &self.exit {
            return Err(Ended(exit.clone()).into());
        }
        self.calls.retain(|reply| !reply.is_closed());
        Ok(self.calls.insert(reply))
    }

    pub fn has_work(&self) -> bool {
        self.calls.count() > 0 || self.sub_agents.runs_any_turn()
    }

    /// The thread's messages, from those that have waited for it on. They end when Codex does.
    pub fn claim(&mut self, thread: &str) -> mpsc::Receiver<Incoming> {
        let (owner, incoming) = mpsc::channel(BACKLOG);
        let warnings = self.warnings.iter().map(|call| Incoming::Notification(String::new(), call.clone()));
        for message in warnings.collect::<Vec<_>>().into_iter().chain(self.take_unclaimed(thread)) {
            drop(owner.try_send(message));
        }
        if self.exit.is_none() {
            self.owners.insert(thread.to_owned(), owner);
        }
        incoming
    }

    /// Of the thread and its sub-agents.
    pub fn take_unclaimed(&mut self, root: &str) -> Vec<Incoming> {
        let (taken, left): (VecDeque<_>, _) =
            self.unclaimed.drain(..).partition(|(thread, _)| self.sub_agents.root_of(thread) == root);
        self.unclaimed = left;
        taken.into_iter().map(|(thread, call)| Incoming::Notification(thread, call)).collect()
    }

    /// Dropping the routes wakes everyone who waits.
    pub fn close(&mut self, cause: String) {
        *self = Self { exit: self.exit.take().or(Some(cause)), ..Self::default() };
    }

    fn owner_of(&self, thread: &str) -> Option<mpsc::Sender<Incoming>> {
        self.owners.get(self.sub_agents.root_of(thread)).cloned()
    }

    fn sort(&mut self, thread: String, call: Call<'static>) -> Vec<(mpsc::Sender<Incoming>, Incoming)> {
        let is_small = call.params.len() <= KEPT_SIZE_LIMIT;
        if thread.is_empty() {
            let is_warning =
                [ConfigWarningNotification::METHOD, DeprecationNoticeNotification::METHOD].contains(&&*call.method);
            if is_warning && is_small && self.warnings.len() < KEPT_LIMIT && !self.warnings.contains(&call) {
                self.warnings.push(call.clone());
            }
            if let Ok(completed) = call.extract::<AccountLoginCompletedNotification>()
                && let Some((_, waiter)) = self.login.take_if(|(id, _)| completed.login_id.as_ref() == Some(id))
            {
                drop(waiter.send(completed));
            }
            let copy = || Incoming::Notification(String::new(), call.clone());
            return self.owners.values().map(|owner| (owner.clone(), copy())).collect();
        }
        let names_a_sub_agent = self.sub_agents.note(&thread, &call, |id| self.owners.contains_key(id));
        let Some(owner) = self.owner_of(&thread) else {
            self.unclaimed.extend(is_small.then_some((thread, call)));
            self.unclaimed.drain(..self.unclaimed.len().saturating_sub(KEPT_LIMIT));
            return Vec::new();
        };
        let root = self.sub_agents.root_of(&thread).to_owned();
        let earlier = if names_a_sub_agent { self.take_unclaimed(&root) } else { Vec::new() };
        let messages = [Incoming::Notification(thread, call)].into_iter().chain(earlier);
        messages.map(|message| (owner.clone(), message)).collect()
    }
}

pub struct Router(pub Arc<Mutex<Routes>>);

impl Router {
    fn route(&self, peer: &Arc<Peer>, text: &str) {
        let thread_of = |call: &Call<'_>| call.param::<String>("threadId").unwrap_or_default();
        match Message::parse(text) {
            Err(unreadable) => self.lose(peer, unreadable),
            Ok(Message::Response(id, outcome)) => {
                if let Some(reply) = lock(&self.0).calls.take(&id) {
                    drop(reply.send(outcome.map(Into::into)));
                }
            }
            Ok(Message::Notification(call)) => {
                let deliveries = lock(&self.0).sort(thread_of(&call), call.into_owned());
                for (owner, message) in deliveries {
                    drop(owner.blocking_send(message));
                }
            }
            Ok(Message::Request(id, call)) => {
                let Some(question) = Question::read(peer, id, &call) else { return };
                let thread = thread_of(&call);
                let owner = lock(&self.0).owner_of(&thread);
                // A question that reaches no owner declines itself as it is dropped.
                if let Some(owner) = owner {
                    drop(owner.blocking_send(Incoming::Question(thread, Box::new(question))));
                }
            }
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
            Event::Lost { message: Unreadable { waiting: None, .. }, method: Some(method) } => {
                let owners: Vec<_> = lock(&self.0).owners.values().cloned().collect();
                for owner in owners {
                    drop(owner.blocking_send(Incoming::Lost(method.clone())));
                }
            }
            Event::Lost { message, .. } => self.lose(peer, message),
            Event::TooLarge => {}
        }
    }

    fn exited(&mut self, exit: Exit) {
        // Its log's lines are about other things. Why it gave up is printed plainly.
        let is_logged =
            |line: &&str| line.split_whitespace().nth(1).is_some_and(|word| ["ERROR", "WARN", "INFO"].contains(&word));
        let said = exit.last_lines();
        let cause: Vec<_> = said.lines().filter(|line| !is_logged(line) && !line.starts_with("WARNING:")).collect();
        let exit = format!("Codex ended unexpectedly ({exit}). Try again, which restarts it.\n{}", cause.join("\n"));
        lock(&self.0).close(exit.trim_end().to_owned());
    }
}
