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

/// Just enough of a turn to know it by.
#[derive(Deserialize)]
pub struct TurnName {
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
    /// True if the notification names a new one. `is_ours` knows the threads that we have opened.
    pub fn note(&mut self, thread: &str, call: &Call<'_>, is_ours: impl Fn(&str) -> bool) -> bool {
        let known = self.children.len();
        match call.method.as_str() {
            TurnStartedNotification::METHOD => {
                self.turns.extend(call.param("turn").map(|TurnName { id }| (thread.into(), id)))
            }
            TurnCompletedNotification::METHOD => drop(self.turns.remove(thread)),
            ItemCompletedNotification::METHOD if is_ours(self.root_of(thread)) => {
                self.adopt(thread, call.param("item").unwrap_or_default(), is_ours);
            }
            _ => {}
        }
        self.children.len() > known
    }

    /// At any mention: a task for one of an earlier process loads it again, and names it only so.
    fn adopt(&mut self, parent: &str, item: Mention, is_ours: impl Fn(&str) -> bool) {
        let name = item.agent_path.as_deref().and_then(|path| path.rsplit('/').next());
        let label = name.or(item.prompt.as_deref().and_then(|task| task.lines().next())).unwrap_or_default();
        let root = self.root_of(parent).to_owned();
        for id in item.receiver_thread_ids.into_iter().chain(item.agent_thread_id).filter(|id| !is_ours(id)) {
            let child = || Child { root: root.clone(), label: label.chars().take(LABEL_LIMIT).collect() };
            self.children.entry(id).or_insert_with(child);
        }
    }

    pub fn root_of<'a>(&'a self, thread: &'a str) -> &'a str {
        self.children.get(thread).map_or(thread, |child| &child.root)
    }

    pub fn label_of(&self, thread: &str) -> String {
        self.children.get(thread).map(|child| child.label.clone()).unwrap_or_default()
    }

    /// Of any thread, ours included.
    pub fn runs_any_turn(&self) -> bool {
        !self.turns.is_empty()
    }

    /// Each sub-agent of `root`, with its running turn.
    pub fn of(&self, root: &str) -> Vec<(String, Option<String>)> {
        let children = self.children.iter().filter(|(_, child)| child.root == root);
        children.map(|(id, _)| (id.clone(), self.turns.get(id).cloned())).collect()
    }

    /// Returns them.
    pub fn forget(&mut self, root: &str) -> Vec<String> {
        self.children.extract_if(|_, child| child.root == root).map(|(id, _)| id).collect()
    }
}
