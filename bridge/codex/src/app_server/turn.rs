//! Runs one piece of work: a turn, its repeats after a passing failure, and the turns of a goal that follow it.

use std::{pin::pin, time::Duration};

use anyhow::{Result, bail, ensure};
use dexly_base::process::lock;
use dexly_readonly::agents::codex::thread as confined;
use dexly_schema::codex::{
    CollaborationMode, ReviewStartParams, ReviewTarget, ThreadCompactStartParams, ThreadGoalGetParams,
    ThreadGoalSetParams, ThreadGoalStatus, ThreadSettingsUpdateParams, Turn, TurnStartParams, TurnStatus, UserInput,
};
use dexly_schema::extensions::StopCause;
use tokio::time;

use super::{
    access::Access,
    activity::{Activity, Outcome, ReviewState},
    ending::{Ending, Stop, passing_failure},
    errors::SignInRequired,
    event::{Event, Observer, Source},
    items::Scope,
    notice::Notice,
    review_folders::ReviewFolders,
    thread::Thread,
};

const TURN_RETRIES: u32 = 3;
/// For Codex to start an active goal's next turn. It starts none in plan mode.
const GOAL_GRACE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub enum Work {
    Prompt(UserMessage),
    Review(ReviewTarget),
    Compact,
    /// Sets a goal, or with no objective takes up the one that the thread has.
    Goal(Option<String>),
}

#[derive(Clone, Default)]
pub struct UserMessage {
    pub input: Vec<UserInput>,
    /// Codex reports it with the message, as it takes that into the thread.
    pub id: Option<String>,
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
        self.control.change(Activity::begin_work);
        let outcome = self.run_with_retries(work, settings, observer, cancelled).await;
        if !outcome.as_ref().is_ok_and(|ending| ending.stop == Stop::Finished) {
            let was_interrupted = outcome.as_ref().is_ok_and(|ending| ending.stop == Stop::Interrupted);
            self.abandon(if was_interrupted { StopCause::Cancelled } else { StopCause::TurnEnded }).await;
        }
        if outcome.as_ref().is_err_and(|error| error.is::<SignInRequired>()) {
            self.control.server.retire();
        }
        outcome
    }

    /// What to run in place of `work`, which has just failed. A turn with no input goes on from what the thread has.
    pub fn rest_of(&self, work: Work) -> Work {
        match work {
            Work::Prompt(_) if self.control.activity().is_input_stored() => Work::Prompt(UserMessage::default()),
            work => work,
        }
    }

    async fn run_with_retries(
        &self,
        mut work: Work,
        settings: ThreadSettingsUpdateParams,
        observer: &impl Observer,
        cancelled: impl Future<Output = ()>,
    ) -> Result<Ending> {
        let mut cancelled = pin!(cancelled);
        let mut retries = 0;
        loop {
            // Not cancelled midway: the turn would start all the same, and nobody would stop it.
            self.start(work.clone(), settings.clone()).await?;
            if !matches!(work, Work::Prompt(_)) {
                observer.event(Source::default(), Event::CommandAccepted).await;
            }
            let last_turn = tokio::select! {
                biased;
                () = &mut cancelled => break,
                last_turn = self.wait_for_last_turn() => last_turn?,
            };
            let Some(turn) = last_turn else { return Ok(Ending { turn_id: None, stop: Stop::Finished }) };
            let may_retry = retries < TURN_RETRIES && matches!(work, Work::Prompt(_));
            let Some(cause) = passing_failure(&turn).filter(|_| may_retry) else { return Ending::of(turn) };

            let notice = Notice::warning(format!("Retrying... {}/{TURN_RETRIES}", retries + 1), Some(cause.to_owned()));
            observer.event(Source { turn_id: Some(&turn.id), sub_agent: None }, Event::Retrying(notice)).await;
            work = self.rest_of(work);
            let pause = self.control.server.limits.retry_pause * 2_u32.pow(retries);
            let is_cancelled = time::timeout(pause, &mut cancelled).await.is_ok();
            if is_cancelled {
                return Ok(Ending { turn_id: Some(turn.id), stop: Stop::Interrupted });
            }
            if self.control.activity().is_outdated() {
                return Ending::of(turn);
            }
            retries += 1;
        }
        self.control.expect_stop(StopCause::Cancelled);
        self.control.interrupt().await;
        let turn_id = self.control.activity().ended_turn_id().map(str::to_owned);
        Ok(Ending { turn_id, stop: Stop::Interrupted })
    }

    async fn start(&self, work: Work, settings: ThreadSettingsUpdateParams) -> Result<()> {
        // A goal's turns are Codex's own, and it may start none.
        if !matches!(work, Work::Goal(_)) {
            self.control.change(Activity::request_turn);
        }
        let started = self.send_start(work, settings).await;
        if started.is_err() {
            self.control.change(Activity::request_failed);
            *lock(&self.control.review_folders) = None;
        }
        started
    }

    async fn send_start(&self, work: Work, settings: ThreadSettingsUpdateParams) -> Result<()> {
        let server = &self.control.server;
        let thread_id = self.control.id.clone();
        // Only `turn/start` carries settings.
        if !matches!(work, Work::Prompt(_)) {
            server.call(settings.clone()).await?;
        }
        match work {
            Work::Prompt(message) => {
                let params = TurnStartParams {
                    sandbox_policy: settings.sandbox_policy,
                    approval_policy: settings.approval_policy,
                    approvals_reviewer: settings.approvals_reviewer,
                    model: settings.model,
                    collaboration_mode: settings.collaboration_mode,
                    service_tier: settings.service_tier,
                    runtime_workspace_roots: Some(self.workspace_roots()),
                    environments: self.control.host_tools.is_some().then(confined::environments),
                    input: message.input,
                    client_user_message_id: message.id,
                    thread_id,
                };
                let turn = server.call(params).await?.turn;
                self.control.change(|activity| activity.request_accepted(turn.id));
            }
            Work::Review(target) => self.start_review(target).await?,
            Work::Compact => {
                server.call(ThreadCompactStartParams { thread_id }).await?;
            }
            Work::Goal(objective) => {
                if objective.is_none() {
                    let goal = server.call(ThreadGoalGetParams { thread_id: thread_id.clone() }).await?.goal;
                    ensure!(goal.is_some(), "There is no goal to resume. Describe one after /goal.");
                }
                let status = Some(ThreadGoalStatus::Active);
                server.call(ThreadGoalSetParams { objective, status, thread_id }).await?;
                let has_begun = |activity: &Activity| activity.goal().is_active() || activity.ended_turn_id().is_some();
                let _ = time::timeout(GOAL_GRACE, self.control.until(has_begun)).await;
            }
        }
        Ok(())
    }

    /// Returns once Codex has begun it.
    async fn start_review(&self, target: ReviewTarget) -> Result<()> {
        let control = &self.control;
        *lock(&control.review_folders) = Some(ReviewFolders::missing_in(&self.grant.roots));
        control.change(Activity::request_review);
        // The id in its answer is not the one that stops the turn.
        control.server.call(ReviewStartParams { target, thread_id: control.id.clone() }).await?;
        let is_decided = |activity: &Activity| activity.review() != ReviewState::Requested || activity.is_idle();
        let _ = time::timeout(control.server.limits.confirmation, control.until(is_decided)).await;
        if control.activity().review() != ReviewState::Requested {
            return Ok(());
        }
        if control.activity().has_failed()
            && let Outcome::Failed(failure) = control.change(Activity::take_outcome)
        {
            bail!(failure);
        }
        if control.is_closed() { Err(control.server.exit_error()) } else { Ok(()) }
    }

    /// Returns the work's last turn, once no other follows it.
    async fn wait_for_last_turn(&self) -> Result<Option<Turn>> {
        let control = &self.control;
        let mut last_turn = None;
        loop {
            control.until(|activity| activity.is_idle() || activity.has_failed()).await;
            match control.change(Activity::take_outcome) {
                Outcome::Failed(failure) => bail!(failure),
                Outcome::TurnEnded(turn) if turn.status != TurnStatus::Completed => return Ok(Some(turn)),
                Outcome::TurnEnded(turn) => last_turn = Some(turn),
                Outcome::Closed => return Err(control.server.exit_error()),
                Outcome::NoTurn => {}
            }

            let goal_moves_on = control.until(|activity| activity.has_next_turn() || !activity.goal().is_active());
            let _ = time::timeout(GOAL_GRACE, goal_moves_on).await;
            let activity = control.activity();
            if !activity.has_next_turn() {
                let is_cut_short = activity.is_closed() && activity.goal().is_active();
                return if is_cut_short { Err(control.server.exit_error()) } else { Ok(last_turn) };
            }
        }
    }

    /// Ends the work's commands and sub-agents, which an interrupt alone leaves running.
    async fn abandon(&self, cause: StopCause) {
        let control = &self.control;
        control.stop(cause).await;
        let scope = Scope::Work { thread: control.id.clone(), number: control.activity().work_number() };
        let kept = control.items.borrow().ids_outside(&scope);
        control.server.stop_commands_but(&control.id, &kept).await;
        control.end_items(scope).await;
    }
}
