//! Which threads are sub-agents of ours, and which of them run a turn.

use std::collections::HashMap;

use dexly_schema::{
    Params,
    codex::{ItemCompletedNotification, TurnCompletedNotification, TurnStartedNotification},
};
use serde::Deserialize;

use crate::wire::rpc::Call;

#[derive(Default)]
pub struct SubAgents {
    /// The thread of ours that each one descends from.
    roots: HashMap<String, String>,
    /// The running turn of every thread, since a sub-agent may start before its parent names it.
    turns: HashMap<String, String>,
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
    tool: Option<String>,
    kind: Option<String>,
    receiver_thread_ids: Vec<String>,
    agent_thread_id: Option<String>,
}

impl SubAgents {
    pub fn note(&mut self, thread: &str, call: &Call<'_>) {
        match call.method.as_str() {
            TurnStartedNotification::METHOD => {
                self.turns.extend(call.param("turn").map(|TurnName { id }| (thread.into(), id)))
            }
            TurnCompletedNotification::METHOD => drop(self.turns.remove(thread)),
            ItemCompletedNotification::METHOD => {
                let item: Mention = call.param("item").unwrap_or_default();
                if matches!(item.tool.as_deref(), Some("spawnAgent" | "resumeAgent"))
                    || item.kind.as_deref() == Some("started")
                {
                    let root = self.root_of(thread).to_owned();
                    let children = item.receiver_thread_ids.into_iter().chain(item.agent_thread_id);
                    self.roots.extend(children.filter(|child| *child != root).map(|child| (child, root.clone())));
                }
            }
            _ => {}
        }
    }

    pub fn root_of<'a>(&'a self, thread: &'a str) -> &'a str {
        self.roots.get(thread).map_or(thread, String::as_str)
    }

    /// Each sub-agent of `root`, with its running turn.
    pub fn of(&self, root: &str) -> Vec<(String, Option<String>)> {
        let children = self.roots.iter().filter(|(_, theirs)| *theirs == root);
        children.map(|(child, _)| (child.clone(), self.turns.get(child).cloned())).collect()
    }

    /// Returns them.
    pub fn forget(&mut self, root: &str) -> Vec<String> {
        self.roots.extract_if(|_, theirs| theirs == root).map(|(child, _)| child).collect()
    }
}
