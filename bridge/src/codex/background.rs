//! What a thread leaves running between its turns: sub-agents, which are threads of their own, and open commands.

use std::collections::HashMap;

use anyhow::Result;
use dexly_schema::{
    Params,
    codex::{
        ItemCompletedNotification, ThreadBackgroundTerminalsCleanParams, ThreadSettingsUpdateParams,
        ThreadUnsubscribeParams, TurnCompletedNotification, TurnInterruptParams,
    },
};
use serde_json::Value;

use super::{Refused, Server};
use crate::process::lock;

const TURN_STARTED: &str = "turn/started";

#[derive(Default)]
pub struct SubAgents {
    /// The thread of ours that each one descends from.
    roots: HashMap<String, String>,
    /// The running turn of every thread, since a sub-agent may start before its parent names it.
    turns: HashMap<String, String>,
}

impl SubAgents {
    pub fn note(&mut self, method: &str, params: &Value) {
        let (Some(thread), item) = (params["threadId"].as_str(), &params["item"]) else { return };
        match method {
            TURN_STARTED => self.turns.extend(params["turn"]["id"].as_str().map(|id| (thread.into(), id.into()))),
            TurnCompletedNotification::METHOD => drop(self.turns.remove(thread)),
            ItemCompletedNotification::METHOD => {
                let is_start =
                    item["tool"] == "spawnAgent" || item["tool"] == "resumeAgent" || item["kind"] == "started";
                let named = item["receiverThreadIds"].as_array().into_iter().flatten().chain([&item["agentThreadId"]]);
                let root = self.root_of(thread).to_owned();
                let children = named.filter_map(Value::as_str).filter(|child| is_start && *child != root);
                self.roots.extend(children.map(|child| (child.to_owned(), root.clone())));
            }
            _ => {}
        }
    }

    pub fn root_of<'a>(&'a self, thread: &'a str) -> &'a str {
        self.roots.get(thread).map_or(thread, String::as_str)
    }

    /// Each sub-agent of `root`, with its running turn.
    fn of(&self, root: &str) -> Vec<(String, Option<String>)> {
        let children = self.roots.iter().filter(|(_, theirs)| *theirs == root);
        children.map(|(child, _)| (child.clone(), self.turns.get(child).cloned())).collect()
    }
}

impl Server {
    /// Interrupts the thread's sub-agents and ends their commands. One that has just ended refuses, which is fine.
    pub async fn stop_sub_agents(&self, root: &str) {
        let children = lock(&self.routes).sub_agents.of(root);
        for (thread_id, turn) in children {
            if let Some(turn_id) = turn {
                drop(self.call(TurnInterruptParams { thread_id: thread_id.clone(), turn_id }).await);
            }
            drop(self.call(ThreadBackgroundTerminalsCleanParams { thread_id }).await);
        }
    }

    /// Ends what could keep a wider access. Codex 0.149.1 lets a model type into a shell that was opened with full
    /// access, whatever the turn's own sandbox.
    pub(super) async fn stop_background_work(&self, root: &str) -> Result<()> {
        self.stop_sub_agents(root).await;
        self.call(ThreadBackgroundTerminalsCleanParams { thread_id: root.to_owned() }).await.map(drop)
    }

    /// Applies `steps`, in order, to each sub-agent.
    pub(super) async fn update_sub_agents(&self, root: &str, steps: &[ThreadSettingsUpdateParams]) -> Result<()> {
        let children = lock(&self.routes).sub_agents.of(root);
        for (thread_id, _) in children {
            for step in steps {
                match self.call(ThreadSettingsUpdateParams { thread_id: thread_id.clone(), ..step.clone() }).await {
                    // It has been closed.
                    Err(error) if error.is::<Refused>() => {}
                    outcome => drop(outcome?),
                }
            }
        }
        Ok(())
    }

    /// Ends all that the thread has left running, and lets Codex unload it.
    pub async fn unload(&self, root: &str) {
        drop(self.stop_background_work(root).await);
        let children: Vec<_> = lock(&self.routes)
            .sub_agents
            .roots
            .extract_if(|_, theirs| theirs == root)
            .map(|(child, _)| child)
            .collect();
        for thread_id in children.into_iter().chain([root.to_owned()]) {
            drop(self.call(ThreadUnsubscribeParams { thread_id }).await);
        }
    }
}
