//! Which threads are sub-agents of ours, and which of them run a turn.

use std::collections::HashMap;

use dexly_base::wire::rpc::Call;
use dexly_schema::{
    Params,
    codex::{ItemCompletedNotification, TurnCompletedNotification, TurnStartedNotification},
};
use serde::Deserialize;

const LABEL_LIMIT: usize = 60;

#[derive(Default)]
pub struct SubAgents {
    children: HashMap<String, Child>,
    /// The running turn of every thread, since a sub-agent may start before its parent names it.
    turns: HashMap<String, String>,
}

struct Child {
    /// The thread of ours that it descends from.
    root: String,
    /// Its name or its task, whichever the model gave it.
    label: String,
}

pub struct RunningTurn {
    pub thread_id: String,
    pub turn_id: String,
}

/// A turn's id alone, so that a turn whose other fields cannot be read can still be stopped.
#[derive(Deserialize)]
pub struct TurnId {
    pub id: String,
}

/// What any item says of sub-agents. Not the generated types: one that is missed here could not be stopped.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Mention {
    receiver_thread_ids: Vec<String>,
    agent_thread_id: Option<String>,
    agent_path: Option<String>,
    prompt: Option<String>,
}

impl SubAgents {
    /// True if the notification names a new sub-agent. `is_ours` knows the threads that we have opened.
    pub fn note(&mut self, thread: &str, call: &Call<'_>, is_ours: impl Fn(&str) -> bool) -> bool {
        let known = self.children.len();
        match call.method.as_str() {
            TurnStartedNotification::METHOD => {
                if let Some(TurnId { id }) = call.param("turn") {
                    self.turns.insert(thread.to_owned(), id);
                }
            }
            TurnCompletedNotification::METHOD => {
                self.turns.remove(thread);
            }
            ItemCompletedNotification::METHOD if is_ours(self.root_of(thread)) => {
                self.adopt(thread, call.param("item").unwrap_or_default(), is_ours);
            }
            _ => {}
        }
        self.children.len() > known
    }

    /// Any mention counts: a sub-agent of an earlier process is loaded again by a task, and only that task names it.
    fn adopt(&mut self, parent: &str, item: Mention, is_ours: impl Fn(&str) -> bool) {
        let name = item.agent_path.as_deref().and_then(|path| path.rsplit('/').next());
        let task = item.prompt.as_deref().and_then(|task| task.lines().next());
        let label: String = name.or(task).unwrap_or_default().chars().take(LABEL_LIMIT).collect();
        let root = self.root_of(parent).to_owned();
        for id in item.receiver_thread_ids.into_iter().chain(item.agent_thread_id) {
            if !is_ours(&id) {
                self.children.entry(id).or_insert_with(|| Child { root: root.clone(), label: label.clone() });
            }
        }
    }

    pub fn root_of<'a>(&'a self, thread: &'a str) -> &'a str {
        self.children.get(thread).map_or(thread, |child| &child.root)
    }

    pub fn label_of(&self, thread: &str) -> String {
        self.children.get(thread).map(|child| child.label.clone()).unwrap_or_default()
    }

    /// Whether any thread runs a turn, ours included.
    pub fn runs_any_turn(&self) -> bool {
        !self.turns.is_empty()
    }

    /// The ids of the sub-agents of `root`.
    pub fn threads_of(&self, root: &str) -> Vec<String> {
        self.children.iter().filter(|(_, child)| child.root == root).map(|(id, _)| id.clone()).collect()
    }

    /// The turns that the sub-agents of `root` run.
    pub fn running_turns_of(&self, root: &str) -> Vec<RunningTurn> {
        let mut running = Vec::new();
        for thread_id in self.threads_of(root) {
            if let Some(turn_id) = self.turns.get(&thread_id) {
                running.push(RunningTurn { thread_id, turn_id: turn_id.clone() });
            }
        }
        running
    }

    /// Forgets the sub-agents of `root`, and returns their ids.
    pub fn forget(&mut self, root: &str) -> Vec<String> {
        self.children.extract_if(|_, child| child.root == root).map(|(id, _)| id).collect()
    }
}
