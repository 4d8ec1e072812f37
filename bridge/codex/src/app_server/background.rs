//! What a thread leaves running between its turns: sub-agents, which are threads of their own, and open commands.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use dexly_base::process::{Commands, lock};
use dexly_schema::codex::{
    ThreadArchiveParams, ThreadBackgroundTerminal, ThreadBackgroundTerminalsCleanParams,
    ThreadBackgroundTerminalsListParams, ThreadBackgroundTerminalsTerminateParams, ThreadSettingsUpdateParams,
    ThreadUnarchiveParams, ThreadUnsubscribeParams, TurnInterruptParams,
};
use serde::de::IgnoredAny;
use tokio::{task, time};

use super::{
    errors::{Refused, is_missing},
    server::Server,
    sub_agents::RunningTurn,
};

const INTERRUPT_INTERVAL: Duration = Duration::from_millis(50);

impl Server {
    /// Codex kills a command that it does not list yet, and leaves the others running.
    pub(super) async fn interrupt_turn(&self, thread_id: String, turn_id: String) -> Result<()> {
        if let Ok(listed) = self.list_commands(&thread_id).await {
            self.end_sandboxed(&thread_id, listed.len()).await;
        }
        self.call(TurnInterruptParams { thread_id, turn_id }).await?;
        Ok(())
    }

    async fn list_commands(&self, thread_id: &str) -> Result<Vec<ThreadBackgroundTerminal>> {
        let mut params = ThreadBackgroundTerminalsListParams::new(thread_id.to_owned());
        let mut open = Vec::new();
        loop {
            let page = self.call(params.clone()).await?;
            open.extend(page.data);
            params.cursor = page.next_cursor;
            if params.cursor.is_none() {
                return Ok(open);
            }
        }
    }

    /// Interrupts the thread's sub-agents and ends their commands.
    pub(super) async fn stop_sub_agents(&self, root: &str) {
        let deadline = time::Instant::now() + self.limits.confirmation;
        // Again and again: an early interrupt is refused, and one sub-agent may start another meanwhile.
        while time::Instant::now() < deadline {
            let running = lock(&self.routes).sub_agents.running_turns_of(root);
            if running.is_empty() {
                break;
            }
            for RunningTurn { thread_id, turn_id } in running {
                let _ = time::timeout_at(deadline, self.interrupt_turn(thread_id, turn_id)).await;
            }
            time::sleep(INTERRUPT_INTERVAL).await;
        }
        for thread_id in self.sub_agents_of(root) {
            let _ = self.stop_commands(&thread_id).await;
        }
    }

    /// Ends the thread's commands, but for the items in `kept`. Those to end cannot be named, since
    /// a command runs for a moment before Codex reports it.
    pub(super) async fn stop_commands_but(&self, thread_id: &str, kept: &[String]) {
        let Ok(open) = self.list_commands(thread_id).await else { return };
        let (spared, to_end): (Vec<_>, Vec<_>) = open.into_iter().partition(|command| kept.contains(&command.item_id));
        // Codex does not name a command's process, but those that are kept were started first.
        self.end_sandboxed(thread_id, spared.len()).await;
        for command in to_end {
            let params = ThreadBackgroundTerminalsTerminateParams {
                process_id: command.process_id,
                thread_id: thread_id.to_owned(),
            };
            let _ = self.call(params).await;
        }
    }

    /// Ends what could keep a wider access. Codex 0.149.1 lets a model type into a shell that was opened with full
    /// access, whatever the turn's own sandbox.
    pub(super) async fn stop_background_work(&self, root: &str) -> Result<()> {
        self.stop_sub_agents(root).await;
        let cleaned = self.stop_commands(root).await;
        self.stop_detached_commands(root).await?;
        cleaned
    }

    async fn stop_commands(&self, thread_id: &str) -> Result<()> {
        self.end_sandboxed(thread_id, 0).await;
        self.call(ThreadBackgroundTerminalsCleanParams { thread_id: thread_id.to_owned() }).await?;
        Ok(())
    }

    /// Call it before Codex is asked to end the thread's commands, which would leave the sandbox's folders in the
    /// project. The `spared` oldest go on.
    async fn end_sandboxed(&self, thread_id: &str, spared: usize) {
        let mark = mark_of(thread_id);
        let peer = Arc::clone(&self.peer);
        let _ = task::spawn_blocking(move || peer.end_sandboxed(Commands::Marked { mark: &mark, spared })).await;
    }

    /// Codex loses track of a command that has left its session.
    async fn stop_detached_commands(&self, root: &str) -> Result<()> {
        let mut threads = self.sub_agents_of(root);
        threads.push(root.to_owned());
        let marks: Vec<_> = threads.iter().map(|thread| mark_of(thread)).collect();
        let peer = Arc::clone(&self.peer);
        Ok(task::spawn_blocking(move || peer.stop_marked(&marks)).await?)
    }

    /// Applies `steps`, in order, to each sub-agent.
    pub(super) async fn update_sub_agents(&self, root: &str, steps: &[ThreadSettingsUpdateParams]) -> Result<()> {
        for thread_id in self.sub_agents_of(root) {
            for step in steps {
                match self.call(ThreadSettingsUpdateParams { thread_id: thread_id.clone(), ..step.clone() }).await {
                    // It has been closed.
                    Err(error) if is_missing(&error) => {}
                    Err(error) if error.is::<Refused>() => {
                        self.force_unload(&thread_id).await.context("A sub-agent cannot be given the new access")?;
                        break;
                    }
                    Err(error) => return Err(error),
                    Ok(_) => {}
                }
            }
        }
        Ok(())
    }

    /// Codex 0.177.4 takes no settings for the sub-agents of newer models, and they keep their first access while they
    /// are loaded. Only archiving unloads one; its next task loads it with its parent's access.
    async fn force_unload(&self, thread_id: &str) -> Result<()> {
        let _: IgnoredAny = self.call_reading(ThreadArchiveParams { thread_id: thread_id.to_owned() }).await?;
        let _: IgnoredAny = self.call_reading(ThreadUnarchiveParams { thread_id: thread_id.to_owned() }).await?;
        Ok(())
    }

    fn sub_agents_of(&self, root: &str) -> Vec<String> {
        lock(&self.routes).sub_agents.threads_of(root)
    }

    /// Ends all that the thread has left running, and lets Codex unload it.
    pub(super) async fn unload(&self, root: &str) {
        let _ = self.stop_background_work(root).await;
        lock(&self.routes).owners.remove(root);
        let children = lock(&self.routes).sub_agents.forget(root);
        for thread_id in children.into_iter().chain([root.to_owned()]) {
            let _ = self.call(ThreadUnsubscribeParams { thread_id }).await;
        }
    }
}

/// Each command inherits this variable.
fn mark_of(thread_id: &str) -> String {
    format!("CODEX_THREAD_ID={thread_id}")
}
