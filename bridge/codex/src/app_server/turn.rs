//! Runs one piece of work: a turn, its repeats after a passing failure, and the turns of a goal that follow it.

use std::{pin::pin, time::Duration};

use anyhow::{Result, bail};
use dexly_base::process::lock;
use dexly_schema::codex::*;
use tokio::{sync::oneshot, time};

use super::{
    access::Access,
    control::Activity,
    ending::{Ending, Stop, passing_failure},
    errors::SignInRequired,
    event::{Event, Observer, Source},
    notice::Notice,
    router::Incoming,
    thread::Thread,
};

const TURN_RETRIES: u32 = 3;
/// For Codex to start an active goal's next turn. It starts none in plan mode.
const GOAL_GRACE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub enum Work {
    Prompt(Vec<UserInput>),
    Review(ReviewTarget),
    Compact,
    /// Sets a goal, or with no objective takes up the one that the thread has.
    Goal(Option<String>),
}

/// What is left out stays as the thread has it.
#[derive(Clone, Default)]
pub struct Preferences {
    /// With the model and the effort.
    pub collaboration: Option<CollaborationMode>,
    pub service_tier: Option<String>,
}

impl Thread {
    /// A failure is an error. Work that does not finish leaves no command or sub-agent of its own running.
    pub async fn run(
        &mut self,
        work: Work,
        access: Access,
        preferences: Preferences,
        observer: &impl Observer,
        cancelled: impl Future<Output = ()>,
    ) -> Result<Ending> {
        let settings = ThreadSettingsUpdateParams {
            model: preferences.collaboration.as_ref().map(|mode| mode.settings.model.clone()),
            collaboration_mode: preferences.collaboration,
            service_tier: preferences.service_tier,
            ..self.grant.change(&self.control, access).await?
        };
        self.control.activity.send_modify(|activity| {
            (activity.work, activity.has_input) = (activity.work + 1, false);
            (activity.ended, activity.failure, activity.is_stopped) = (None, None, false);
        });
        let outcome = self.attempt(work, settings, observer, cancelled).await;
        if !outcome.as_ref().is_ok_and(|ending| ending.stop == Stop::Finished) {
            self.abandon().await;
        }
        if outcome.as_ref().is_err_and(|error| error.is::<SignInRequired>()) {
            self.control.server.retire();
        }
        outcome
    }

    /// What to run in place of `work`, which has just failed. A turn with no input goes on from what the thread has.
    pub fn rest_of(&self, work: Work) -> Work {
        let activity = self.control.activity.borrow();
        // A closed thread has not begun the work, and its input is that of an earlier one.
        let has_input = activity.has_input && !activity.is_closed;
        if has_input && matches!(work, Work::Prompt(_)) { Work::Prompt(Vec::new()) } else { work }
    }

    async fn attempt(
        &self,
        mut work: Work,
        settings: ThreadSettingsUpdateParams,
        observer: &impl Observer,
        cancelled: impl Future<Output = ()>,
    ) -> Result<Ending> {
        let (mut cancelled, mut retries) = (pin!(cancelled), 0);
        loop {
            // Not cancelled midway: the turn would start all the same, and nobody would stop it.
            self.start(work.clone(), settings.clone()).await?;
            let last = tokio::select! {
                biased;
                () = &mut cancelled => break,
                last = self.follow() => last?,
            };
            let Some(turn) = last else { return Ok(Ending { turn_id: None, stop: Stop::Finished }) };
            let may_retry = retries < TURN_RETRIES && matches!(work, Work::Prompt(_));
            let Some(cause) = passing_failure(&turn).filter(|_| may_retry) else { return Ending::of(turn) };
            let notice = Notice::warning(format!("Retrying... {}/{TURN_RETRIES}", retries + 1), Some(cause.to_owned()));
            observer.event(Source { turn_id: Some(&turn.id), sub_agent: None }, Event::Retrying(notice)).await;
            work = self.rest_of(work);
            let pause = self.control.server.limits.retry_pause * 2_u32.pow(retries);
            if time::timeout(pause, &mut cancelled).await.is_ok() {
                return Ok(Ending { turn_id: Some(turn.id), stop: Stop::Interrupted });
            }
            if self.control.activity.borrow().is_outdated {
                return Ending::of(turn);
            }
            retries += 1;
        }
        self.control.interrupt().await;
        let turn_id = self.control.activity.borrow().ended.as_ref().map(|turn| turn.id.clone());
        Ok(Ending { turn_id, stop: Stop::Interrupted })
    }

    async fn start(&self, work: Work, settings: ThreadSettingsUpdateParams) -> Result<()> {
        let activity = &self.control.activity;
        activity.send_modify(|activity| activity.is_owed = !matches!(work, Work::Goal(_)));
        let started = self.ask_to_start(work, settings).await;
        activity.send_modify(|activity| match &started {
            Ok(Some(turn_id)) if activity.is_owed => drop(activity.running.get_or_insert_with(|| turn_id.clone())),
            Ok(_) => {}
            Err(_) => activity.is_owed = false,
        });
        started.map(drop)
    }

    /// Returns the turn's id, where the answer has the one that stops it.
    async fn ask_to_start(&self, work: Work, settings: ThreadSettingsUpdateParams) -> Result<Option<String>> {
        let (server, thread_id) = (&self.control.server, self.control.id.clone());
        // Only `turn/start` carries settings.
        if !matches!(work, Work::Prompt(_)) {
            server.call(settings.clone()).await?;
        }
        match work {
            Work::Prompt(input) => {
                let turn = TurnStartParams {
                    sandbox_policy: settings.sandbox_policy,
                    approval_policy: settings.approval_policy,
                    approvals_reviewer: settings.approvals_reviewer,
                    model: settings.model,
                    collaboration_mode: settings.collaboration_mode,
                    service_tier: settings.service_tier,
                    runtime_workspace_roots: Some(self.workspace_roots()),
                    // A thread that is resumed or forked has its machine again.
                    environments: self.control.host_tools.is_some().then(Vec::new),
                    ..TurnStartParams::new(input, thread_id)
                };
                return Ok(Some(server.call(turn).await?.turn.id));
            }
            Work::Review(target) => {
                server.call(ReviewStartParams::new(target, thread_id)).await?;
            }
            Work::Compact => drop(server.call(ThreadCompactStartParams { thread_id }).await?),
            Work::Goal(objective) => {
                let status = Some(ThreadGoalStatus::Active);
                server.call(ThreadGoalSetParams { objective, status, ..ThreadGoalSetParams::new(thread_id) }).await?;
                let begun = self.control.until(|activity| activity.has_active_goal || activity.ended.is_some());
                drop(time::timeout(GOAL_GRACE, begun).await);
            }
        }
        Ok(None)
    }

    /// Returns the last turn, once no other follows it.
    async fn follow(&self) -> Result<Option<Turn>> {
        let (control, mut last) = (&self.control, None);
        let has_moved = |activity: &Activity| !activity.is_idle() || activity.ended.is_some();
        loop {
            control.until(|activity| activity.is_idle() || activity.failure.is_some()).await;
            let (mut failure, mut ended) = (None, None);
            control
                .activity
                .send_modify(|activity| (failure, ended) = (activity.failure.take(), activity.ended.take()));
            match (failure, ended) {
                (Some(failure), _) => bail!(failure),
                (None, Some(turn)) if turn.status != TurnStatus::Completed => return Ok(Some(turn)),
                (None, Some(turn)) => last = Some(turn),
                (None, None) if control.activity.borrow().is_closed => return Err(control.server.exit_error()),
                (None, None) => {}
            }
            let next = control.until(|activity| has_moved(activity) || !activity.has_active_goal);
            drop(time::timeout(GOAL_GRACE, next).await);
            let activity = control.activity.borrow();
            if !has_moved(&activity) {
                let is_cut_short = activity.is_closed && activity.has_active_goal;
                return if is_cut_short { Err(control.server.exit_error()) } else { Ok(last) };
            }
        }
    }

    /// An interrupt alone leaves the work's commands and sub-agents running.
    async fn abandon(&self) {
        let (server, thread_id) = (&self.control.server, &self.control.id);
        self.control.stop().await;
        let (reply, others) = oneshot::channel();
        let Some(owner) = lock(&server.routes).owners.get(thread_id).cloned() else {
            // Codex has ended, and the owner gives everything up by itself.
            return self.control.until(|_| false).await;
        };
        drop(owner.send(Incoming::Abandon(reply)).await);
        drop(owner);
        server.stop_commands_but(thread_id, &others.await.unwrap_or_default()).await;
    }
}
