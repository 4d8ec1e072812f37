//! What a thread is doing, and the ways to stop or steer that. Its owner keeps the picture current.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use dexly_schema::codex::{
    ThreadGoalSetParams, ThreadGoalStatus, Turn, TurnInterruptParams, TurnSteerParams, UserInput,
};
use tokio::{sync::watch, time};

use super::{
    access::{Access, Reported},
    errors::Ended,
    host_tools::HostTools,
    server::Server,
};

/// Codex refuses an interrupt that comes before the turn has really begun, so it is repeated.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Control {
    pub server: Arc<Server>,
    pub id: String,
    /// With these the thread has no shell and no files.
    pub(super) host_tools: Option<HostTools>,
    pub(super) activity: watch::Sender<Activity>,
}

#[derive(Default)]
pub struct Activity {
    /// The id that stops or steers the running turn. A review ends under another.
    pub running: Option<String>,
    /// We have started a turn, and it has not ended.
    pub is_owed: bool,
    /// The last turn to end, until it is taken.
    pub ended: Option<Turn>,
    /// Counts what we have started.
    pub work: u64,
    /// Codex has stored the prompt of that work.
    pub has_input: bool,
    pub has_active_goal: bool,
    /// A turn that Codex starts by itself is stopped, unless this is set.
    pub may_continue: bool,
    /// So is any turn of a sub-agent, from a stop until the next work.
    pub is_stopped: bool,
    /// The user has chosen other settings since the work began.
    pub is_outdated: bool,
    /// The access that was given, and the folders that it is for.
    pub granted: Option<(Access, Vec<String>)>,
    /// Codex's last report of the access, if it could be read.
    pub reported: Option<Reported>,
    /// That report was wider than what had been given. Codex does not repeat a report.
    pub was_too_wide: bool,
    /// Ends the work, whatever Codex says of it.
    pub failure: Option<String>,
    pub is_closed: bool,
}

impl Activity {
    pub fn is_idle(&self) -> bool {
        self.running.is_none() && !self.is_owed
    }
}

impl Control {
    pub(super) fn new(server: &Arc<Server>, id: String, host_tools: Option<HostTools>) -> Self {
        Self { server: Arc::clone(server), id, host_tools, activity: watch::Sender::default() }
    }

    /// Also ends when Codex does.
    pub(super) async fn until(&self, holds: impl Fn(&Activity) -> bool) {
        drop(self.activity.subscribe().wait_for(|activity| activity.is_closed || holds(activity)).await);
    }

    /// As the settings of the next work are fixed. With `may_continue`, Codex may start turns by itself, as it does
    /// for a goal, until the thread is stopped or wound down.
    pub fn expect_work(&self, may_continue: bool) {
        self.activity.send_modify(|activity| (activity.may_continue, activity.is_outdated) = (may_continue, false));
    }

    /// No further turn starts with the running work's settings.
    pub async fn outdate(&self) {
        self.activity.send_modify(|activity| activity.is_outdated = true);
        self.wind_down().await;
    }

    /// Lets the running turn end, and no other follow by itself.
    pub async fn wind_down(&self) {
        self.activity.send_modify(|activity| activity.may_continue = false);
        if self.activity.borrow().has_active_goal {
            drop(set_goal_status(&self.server, &self.id, ThreadGoalStatus::Paused).await);
        }
    }

    /// Waits for a turn that Codex has started by itself.
    pub async fn settle(&self) {
        if !self.activity.borrow().is_idle() {
            self.wind_down().await;
            self.until(Activity::is_idle).await;
        }
    }

    /// Stops the turn, the goal and the sub-agents. Commands that earlier turns left open go on.
    pub async fn stop(&self) {
        self.activity.send_modify(|activity| activity.is_stopped = true);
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
        self.until(|activity| activity.is_closed).await;
    }

    pub(super) async fn interrupt(&self) {
        let work = self.activity.borrow().work;
        self.wind_down().await;
        let limit = self.server.limits.confirmation;
        while time::timeout(limit, self.interrupt_until_over(work)).await.is_err() {
            // Unless the turn's end waits for a client that does not read, nothing else can stop it.
            if self.server.peer.silence_mark().is_some() {
                self.server.give_up(format!("it did not stop a turn within {} s", limit.as_secs()));
            }
        }
    }

    async fn interrupt_until_over(&self, work: u64) {
        let mut accepted = None;
        loop {
            let running = self.activity.borrow().running.clone();
            let ask = async {
                if let Some(turn_id) = running.clone().filter(|_| running != accepted)
                    && self.server.call(TurnInterruptParams { thread_id: self.id.clone(), turn_id }).await.is_ok()
                {
                    accepted.clone_from(&running);
                }
                time::sleep(INTERRUPT_INTERVAL).await;
            };
            tokio::select! {
                biased;
                () = self.until(|activity| activity.is_idle() || activity.work != work) => return,
                () = self.until(|activity| activity.running != running) => {}
                () = ask => {}
            }
        }
    }

    pub fn is_closed(&self) -> bool {
        self.activity.borrow().is_closed
    }

    pub fn is_running(&self) -> bool {
        self.activity.borrow().running.is_some()
    }

    /// Adds to the running turn. The model gets it at its next step.
    pub async fn steer(&self, input: Vec<UserInput>) -> Result<()> {
        let turn_id = self.activity.borrow().running.clone().context("No turn is running.")?;
        self.server.call(TurnSteerParams::new(turn_id, input, self.id.clone())).await.map(drop)
    }
}

pub async fn set_goal_status(server: &Server, thread_id: &str, status: ThreadGoalStatus) -> Result<()> {
    let params = ThreadGoalSetParams { status: Some(status), ..ThreadGoalSetParams::new(thread_id.to_owned()) };
    server.call(params).await.map(drop)
}
