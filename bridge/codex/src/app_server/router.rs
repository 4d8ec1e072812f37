//! Passes Codex's output to whoever waits for it.

use std::{
    collections::{HashMap, VecDeque},
    mem,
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

use super::{errors::Ended, items::Scope, question::Question, sub_agents::SubAgents};

/// Messages that wait for a slow owner before Codex has to.
const BACKLOG: usize = 256;
/// Notifications that are kept for an owner to come, in each of two lists, and the size of each.
const KEPT_LIMIT: usize = 64;
const KEPT_SIZE_LIMIT: usize = 16 * 1024;

/// A message for a thread's owner. A `thread` is the owner's own, or one of its sub-agents.
pub enum Incoming {
    /// A notification that is about no single thread.
    Broadcast(Call<'static>),
    Notification {
        thread: String,
        call: Call<'static>,
    },
    Question {
        thread: String,
        question: Box<Question>,
    },
    /// A notification that could not be read, and may have been about any thread.
    Lost {
        method: String,
    },
    /// Our own: end the items that were stopped, and whose end Codex has not reported.
    Abandon {
        scope: Scope,
        done: oneshot::Sender<()>,
    },
}

/// It is sent once the lock on the routes is released, since sending may wait.
struct Delivery {
    owner: mpsc::Sender<Incoming>,
    message: Incoming,
}

struct Unclaimed {
    thread: String,
    call: Call<'static>,
}

/// Waits for the end of the sign-in with this id.
pub struct PendingLogin {
    pub id: String,
    pub completed: oneshot::Sender<AccountLoginCompletedNotification>,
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
    unclaimed: VecDeque<Unclaimed>,
    /// What Codex says once, at its start, concerns every thread.
    warnings: Vec<Call<'static>>,
    pub login: Option<PendingLogin>,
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

    /// The thread's messages, beginning with those that have waited for it. They end when Codex does.
    pub fn claim(&mut self, thread: &str) -> mpsc::Receiver<Incoming> {
        let (owner, incoming) = mpsc::channel(BACKLOG);
        let mut waiting: Vec<_> = self.warnings.iter().cloned().map(Incoming::Broadcast).collect();
        waiting.extend(self.take_unclaimed(thread));
        for message in waiting {
            // The backlog has room for both lists.
            let _ = owner.try_send(message);
        }
        if self.exit.is_none() {
            self.owners.insert(thread.to_owned(), owner);
        }
        incoming
    }

    /// The notifications that have waited for an owner of `root` and its sub-agents.
    pub fn take_unclaimed(&mut self, root: &str) -> Vec<Incoming> {
        let mut taken = Vec::new();
        for Unclaimed { thread, call } in mem::take(&mut self.unclaimed) {
            if self.sub_agents.root_of(&thread) == root {
                taken.push(Incoming::Notification { thread, call });
            } else {
                self.unclaimed.push_back(Unclaimed { thread, call });
            }
        }
        taken
    }

    /// Dropping the routes wakes everyone who waits.
    pub fn close(&mut self, cause: String) {
        *self = Self { exit: self.exit.take().or(Some(cause)), ..Self::default() };
    }

    fn owner_of(&self, thread: &str) -> Option<mpsc::Sender<Incoming>> {
        self.owners.get(self.sub_agents.root_of(thread)).cloned()
    }

    fn route_notification(&mut self, call: Call<'static>) -> Vec<Delivery> {
        match thread_of(&call) {
            Some(thread) => self.route_to_owner(thread, call),
            None => self.route_to_all(call),
        }
    }

    fn route_to_all(&mut self, call: Call<'static>) -> Vec<Delivery> {
        let is_warning =
            matches!(call.method.as_str(), ConfigWarningNotification::METHOD | DeprecationNoticeNotification::METHOD);
        if is_warning && is_small(&call) && self.warnings.len() < KEPT_LIMIT && !self.warnings.contains(&call) {
            self.warnings.push(call.clone());
        }
        if let Ok(completed) = call.extract::<AccountLoginCompletedNotification>()
            && let Some(login) = self.login.take_if(|login| completed.login_id.as_ref() == Some(&login.id))
        {
            let _ = login.completed.send(completed);
        }
        let owners = self.owners.values().cloned();
        owners.map(|owner| Delivery { owner, message: Incoming::Broadcast(call.clone()) }).collect()
    }

    fn route_to_owner(&mut self, thread: String, call: Call<'static>) -> Vec<Delivery> {
        let names_new_sub_agent = self.sub_agents.note(&thread, &call, |id| self.owners.contains_key(id));
        let Some(owner) = self.owner_of(&thread) else {
            self.keep_unclaimed(thread, call);
            return Vec::new();
        };
        let root = self.sub_agents.root_of(&thread).to_owned();
        let mut messages = vec![Incoming::Notification { thread, call }];
        if names_new_sub_agent {
            // It may have reported before its parent named it.
            messages.extend(self.take_unclaimed(&root));
        }
        messages.into_iter().map(|message| Delivery { owner: owner.clone(), message }).collect()
    }

    fn keep_unclaimed(&mut self, thread: String, call: Call<'static>) {
        if is_small(&call) {
            self.unclaimed.push_back(Unclaimed { thread, call });
        }
        if self.unclaimed.len() > KEPT_LIMIT {
            self.unclaimed.pop_front();
        }
    }
}

fn thread_of(call: &Call<'_>) -> Option<String> {
    call.param::<String>("threadId").filter(|thread| !thread.is_empty())
}

fn is_small(call: &Call<'_>) -> bool {
    call.params.len() <= KEPT_SIZE_LIMIT
}

pub struct Router(pub Arc<Mutex<Routes>>);

impl Router {
    fn route(&self, peer: &Arc<Peer>, text: &str) {
        match Message::parse(text) {
            Err(unreadable) => self.route_unreadable(peer, unreadable),
            Ok(Message::Response(id, outcome)) => {
                if let Some(reply) = lock(&self.0).calls.take(&id) {
                    let _ = reply.send(outcome.map(Into::into));
                }
            }
            Ok(Message::Notification(call)) => {
                let deliveries = lock(&self.0).route_notification(call.into_owned());
                for Delivery { owner, message } in deliveries {
                    let _ = owner.blocking_send(message);
                }
            }
            Ok(Message::Request(id, call)) => {
                let Some(question) = Question::read(peer, id, &call) else { return };
                let thread = thread_of(&call).unwrap_or_default();
                let owner = lock(&self.0).owner_of(&thread);
                // A question that reaches no owner declines itself as it is dropped.
                if let Some(owner) = owner {
                    let _ = owner.blocking_send(Incoming::Question { thread, question: Box::new(question) });
                }
            }
        }
    }

    fn route_unreadable(&self, peer: &Arc<Peer>, message: Unreadable) {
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
                    let _ = owner.blocking_send(Incoming::Lost { method: method.clone() });
                }
            }
            Event::Lost { message, .. } => self.route_unreadable(peer, message),
            Event::TooLarge => {}
        }
    }

    fn exited(&mut self, exit: Exit) {
        let mut report = format!("Codex ended unexpectedly ({exit}). The next message restarts it.");
        // Why it gave up is printed plainly. Its log's lines are about other things.
        let mut is_in_log = true;
        for line in exit.last_lines().lines() {
            let goes_on = line.is_empty() || line.starts_with(char::is_whitespace);
            is_in_log = is_log_line(line) || (is_in_log && goes_on);
            if is_in_log {
                continue;
            }
            report.push('\n');
            report.push_str(line);
        }
        lock(&self.0).close(report.trim_end().to_owned());
    }
}

fn is_log_line(line: &str) -> bool {
    let word_after_time = line.split_whitespace().nth(1);
    matches!(word_after_time, Some("ERROR" | "WARN" | "INFO")) || line.starts_with("WARNING:")
}
