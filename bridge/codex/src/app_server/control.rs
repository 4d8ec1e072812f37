//! The ways to stop or steer a thread. They wait on its activity, which its owner keeps current.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Result;
use dexly_base::process::lock;
use dexly_schema::{
    codex::{ThreadGoalSetParams, ThreadGoalStatus, TurnSteerParams},
    extensions::StopCause,
};
use tokio::{
    sync::{oneshot, watch},
    time,
};

use super::{
    activity::Activity,
    errors::Ended,
    host_tools::HostTools,
    items::{Items, Scope},
    review_folders::ReviewFolders,
    router::Incoming,
    server::Server,
    turn::UserMessage,
};

/// Codex refuses an interrupt that comes before the turn has really begun, so it is repeated.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(250);
/// For Codex to report the ends of commands that were stopped. One may have finished by itself just before.
const REPORT_GRACE: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct Control {
    pub server: Arc<Server>,
    pub id: String,
    /// With these the thread has no shell and no files.
    pub(super) host_tools: Option<HostTools>,
    activity: watch::Sender<Activity>,
    /// Only the owner changes them.
    pub(super) items: watch::Sender<Items>,
    /// The owner removes them as the review ends.
    pub(super) review_folders: Arc<Mutex<Option<ReviewFolders>>>,
}

impl Control {
    pub(super) fn new(server: &Arc<Server>, id: String, host_tools: Option<HostTools>) -> Self {
        Self {
            server: Arc::clone(server),
            id,
            host_tools,
            activity: watch::Sender::default(),
            items: watch::Sender::default(),
            review_folders: Arc::default(),
        }
    }

    /// Holds a lock, so it must not be kept across a wait or a `change`.
    pub(super) fn activity(&self) -> watch::Ref<'_, Activity> {
        self.activity.borrow()
    }

    /// Makes a transition, and wakes those who wait in `until`.
    pub(super) fn change<T>(&self, transition: impl FnOnce(&mut Activity) -> T) -> T {
        modify(&self.activity, transition)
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

    /// What is stopped from now until the next work is reported with this cause, unless a wider one comes.
    pub fn expect_stop(&self, cause: StopCause) {
        self.change(|activity| activity.stop(cause));
    }

    /// Stops the turn, the goal and the sub-agents. Commands that earlier turns left open go on.
    pub async fn stop(&self, cause: StopCause) {
        self.expect_stop(cause);
        self.interrupt().await;
        self.server.stop_sub_agents(&self.id).await;
    }

    /// Stops the commands that earlier turns left open too.
    pub async fn stop_everything(&self, cause: StopCause) -> Result<()> {
        if self.is_closed() {
            return Ok(());
        }
        self.stop(cause).await;
        match self.server.stop_background_work(&self.id).await {
            // They have ended with Codex.
            Err(error) if error.is::<Ended>() => {}
            outcome => outcome?,
        }
        self.end_items(Scope::All).await;
        Ok(())
    }

    /// For items whose processes have been ended. The observer has been told of each one's end when this returns.
    pub(super) async fn end_items(&self, scope: Scope) {
        let mut items = self.items.subscribe();
        let _ = time::timeout(REPORT_GRACE, items.wait_for(|items| !items.has_open(&scope))).await;
        let Some(owner) = lock(&self.server.routes).owners.get(&self.id).cloned() else {
            // Codex has ended, and the owner ends them all by itself.
            return self.until(Activity::is_closed).await;
        };
        let (done, is_done) = oneshot::channel();
        let _ = owner.send(Incoming::Abandon { scope, done }).await;
        // The owner cannot end while this sender lives.
        drop(owner);
        let _ = is_done.await;
    }

    /// Ends all that the thread runs, and lets Codex unload it. Its owner has ended when this returns.
    pub async fn close(&self, cause: StopCause) {
        self.expect_stop(cause);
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
                    && self.server.interrupt_turn(self.id.clone(), turn_id.clone()).await.is_ok()
                {
                    interrupted_turn = Some(turn_id.clone());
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

    pub fn is_reviewing(&self) -> bool {
        self.activity().is_reviewing()
    }

    pub fn has_active_goal(&self) -> bool {
        self.activity().goal().is_active()
    }

    pub fn running_turn_id(&self) -> Option<String> {
        self.activity().running_turn_id().map(str::to_owned)
    }

    /// Adds to that turn, if it still runs. The model gets it at its next step, and an interrupt before that drops it.
    pub async fn steer(&self, turn_id: String, message: UserMessage) -> Result<()> {
        let params = TurnSteerParams {
            thread_id: self.id.clone(),
            expected_turn_id: turn_id,
            input: message.input,
            client_user_message_id: message.id,
        };
        self.server.call(params).await?;
        Ok(())
    }
}

/// Changes a watched value, and wakes those who wait on it.
pub(super) fn modify<V, T>(watched: &watch::Sender<V>, change: impl FnOnce(&mut V) -> T) -> T {
    let mut result = None;
    watched.send_modify(|value| result = Some(change(value)));
    result.expect("`send_modify` runs its closure")
}

pub async fn set_goal_status(server: &Server, thread_id: &str, status: ThreadGoalStatus) -> Result<()> {
    let params = ThreadGoalSetParams { status: Some(status), ..ThreadGoalSetParams::new(thread_id.to_owned()) };
    server.call(params).await?;
    Ok(())
}
