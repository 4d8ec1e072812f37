//! The ways to stop or steer a thread. They wait on its activity, which its owner keeps current.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use dexly_schema::codex::{ThreadGoalSetParams, ThreadGoalStatus, TurnInterruptParams, TurnSteerParams, UserInput};
use tokio::{sync::watch, time};

use super::{activity::Activity, errors::Ended, host_tools::HostTools, server::Server};

/// Codex refuses an interrupt that comes before the turn has really begun, so it is repeated.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Control {
    pub server: Arc<Server>,
    pub id: String,
    /// With these the thread has no shell and no files.
    pub(super) host_tools: Option<HostTools>,
    activity: watch::Sender<Activity>,
}

impl Control {
    pub(super) fn new(server: &Arc<Server>, id: String, host_tools: Option<HostTools>) -> Self {
        Self { server: Arc::clone(server), id, host_tools, activity: watch::Sender::default() }
    }

    /// Holds a lock, so it must not be kept across a wait or a `change`.
    pub(super) fn activity(&self) -> watch::Ref<'_, Activity> {
        self.activity.borrow()
    }

    /// Makes a transition, and wakes those who wait in `until`.
    pub(super) fn change<T>(&self, transition: impl FnOnce(&mut Activity) -> T) -> T {
        let mut result = None;
        self.activity.send_modify(|activity| result = Some(transition(activity)));
        result.expect("`send_modify` runs its closure")
    }

    /// Also ends when the thread is closed, or Codex ends.
    pub(super) async fn until(&self, holds: impl Fn(&Activity) -> bool) {
        let _ = self.activity.subscribe().wait_for(|activity| activity.is_closed() || holds(activity)).await;
    }

    /// Call it as the settings of the next work are fixed. With `may_continue`, Codex may start turns by itself, as it
    /// does for a goal, until the thread is stopped or wound down.
    pub fn expect_work(&self, may_continue: bool) {
        self.change(|activity| activity.expect_work(may_continue));
    }

    /// No further turn starts with the running work's settings.
    pub async fn outdate(&self) {
        self.change(Activity::outdate);
        self.wind_down().await;
    }

    /// Lets the running turn end, and no other follow by itself.
    pub async fn wind_down(&self) {
        self.change(Activity::wind_down);
        if self.activity().goal().must_be_paused() {
            // If this fails, the owner interrupts the goal's next turn.
            let _ = set_goal_status(&self.server, &self.id, ThreadGoalStatus::Paused).await;
        }
    }

    /// Waits for a turn that Codex has started by itself.
    pub async fn settle(&self) {
        if !self.activity().is_idle() {
            self.wind_down().await;
            self.until(Activity::is_idle).await;
        }
    }

    /// Stops the turn, the goal and the sub-agents. Commands that earlier turns left open go on.
    pub async fn stop(&self) {
        self.change(Activity::stop);
        self.interrupt().await;
        self.server.stop_sub_agents(&self.id).await;
    }

    /// Stops the commands that earlier turns left open too.
    pub async fn stop_everything(&self) -> Result<()> {
        if self.is_closed() {
            return Ok(());
        }
        self.stop().await;
        match self.server.stop_background_work(&self.id).await {
            // They have ended with Codex.
            Err(error) if error.is::<Ended>() => Ok(()),
            outcome => outcome,
        }
    }

    /// Ends all that the thread runs, and lets Codex unload it. Its owner has ended when this returns.
    pub async fn close(&self) {
        self.interrupt().await;
        self.server.unload(&self.id).await;
        self.until(Activity::is_closed).await;
    }

    /// Returns once the turn is over. A Codex that does not end it in time is ended itself.
    pub(super) async fn interrupt(&self) {
        let work_number = self.activity().work_number();
        self.wind_down().await;
        let limit = self.server.limits.confirmation;
        while time::timeout(limit, self.interrupt_until_over(work_number)).await.is_err() {
            // Otherwise the turn's end may be among the output that waits for a client which does not read.
            let has_read_all_output = self.server.peer.silence_mark().is_some();
            if has_read_all_output {
                self.server.give_up(format!("it did not stop a turn within {} s", limit.as_secs()));
            }
        }
    }

    async fn interrupt_until_over(&self, work_number: u64) {
        // Codex 0.147.0 does not answer a second interrupt of a turn.
        let mut interrupted_turn: Option<String> = None;
        loop {
            let running_turn = self.running_turn_id();
            let ask_and_pause = async {
                if let Some(turn_id) = &running_turn
                    && running_turn != interrupted_turn
                {
                    let params = TurnInterruptParams { thread_id: self.id.clone(), turn_id: turn_id.clone() };
                    if self.server.call(params).await.is_ok() {
                        interrupted_turn = Some(turn_id.clone());
                    }
                }
                time::sleep(INTERRUPT_INTERVAL).await;
            };
            tokio::select! {
                biased;
                () = self.until(|activity| activity.is_idle() || activity.work_number() != work_number) => return,
                () = self.until(|activity| activity.running_turn_id() != running_turn.as_deref()) => {}
                () = ask_and_pause => {}
            }
        }
    }

    pub fn is_closed(&self) -> bool {
        self.activity().is_closed()
    }

    pub fn is_running(&self) -> bool {
        self.activity().running_turn_id().is_some()
    }

    fn running_turn_id(&self) -> Option<String> {
        self.activity().running_turn_id().map(str::to_owned)
    }

    /// Adds to the running turn. The model gets it at its next step.
    pub async fn steer(&self, input: Vec<UserInput>) -> Result<()> {
        let expected_turn_id = self.running_turn_id().context("No turn is running.")?;
        self.server.call(TurnSteerParams { expected_turn_id, input, thread_id: self.id.clone() }).await?;
        Ok(())
    }
}

pub async fn set_goal_status(server: &Server, thread_id: &str, status: ThreadGoalStatus) -> Result<()> {
    let params = ThreadGoalSetParams { status: Some(status), ..ThreadGoalSetParams::new(thread_id.to_owned()) };
    server.call(params).await?;
    Ok(())
}
