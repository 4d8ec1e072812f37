//! A prompt, from its wait behind others to its stop reason; and steering and cancelling it.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use anyhow::Result;
use dexly_base::{process::lock, wire::rpc::RequestId};
use dexly_schema::{
    Meta,
    acp::{PromptRequest, PromptResponse, StopReason},
    extensions::{IdleBehavior, SteerOutcome, SteerRequest, SteerResponse, SteeringOptions},
};
use tokio::time;

use super::{
    agent::{Agent, Cancel},
    client::invalid,
    commands,
    session::Session,
    translate::{
        input, listing,
        permission::Offer,
        slash::{self, Action},
        updates::turn_meta,
    },
};
use crate::app_server::{Decision, Ending, InUse, Notice, Origin, Stop, Thread, ThreadUser, Work};

/// How often a steering message checks whether its turn has started.
const STEER_INTERVAL: Duration = Duration::from_millis(20);
const CARRY_OUT: &str = "Implement the plan.";

/// A prompt that has its session's thread.
struct RunningPrompt<'a> {
    agent: &'a Agent,
    session: &'a Session,
    thread: &'a mut Thread,
    cancel: &'a Cancel,
}

impl ThreadUser for RunningPrompt<'_> {
    async fn run(&mut self, work: Work) -> Result<Ending> {
        self.agent.run(self.session, self.thread, work, self.cancel).await
    }

    fn rest_of(&self, work: Work) -> Work {
        self.thread.rest_of(work)
    }

    async fn reconnect(&mut self) -> Result<InUse> {
        self.agent.ensure_open(self.session, self.thread).await
    }
}

impl Agent {
    pub async fn prompt(&self, id: &RequestId, request: PromptRequest) -> Result<PromptResponse> {
        let session = self.session(&request.session_id)?;
        let prompt = input::prompt(request.prompt).map_err(invalid)?;
        let ending =
            self.cancellable(id, Some(&session.id), |cancel| self.answer_in_order(&session, prompt, cancel)).await?;
        let stop_reason = match ending.stop {
            Stop::Finished => StopReason::EndTurn,
            Stop::Interrupted => StopReason::Cancelled,
            Stop::TokenLimit(_) => StopReason::MaxTokens,
            Stop::Refusal(_) => StopReason::Refusal,
        };
        Ok(PromptResponse { stop_reason, meta: turn_meta(ending.turn_id.as_deref()) })
    }

    /// Waits until the prompts before this one have ended.
    async fn answer_in_order(&self, session: &Session, prompt: input::Prompt, cancel: Cancel) -> Result<Ending> {
        let cancelled = |turn_id| Ok(Ending { turn_id, stop: Stop::Interrupted });
        // A goal would keep the prompt before this one running.
        let pause_goal = async {
            if self.open_prompts(&session.id) > 1 {
                session.control().wind_down().await;
            }
        };
        let (mut thread, ()) = tokio::select! {
            biased;
            turn = async { tokio::join!(biased; session.thread.lock(), pause_goal) } => turn,
            () = cancel.wait() => return cancelled(None),
        };
        session.watcher.show(|updates| updates.begin_prompt()).await;
        let outcome = self.answer(session, &mut thread, prompt, &cancel).await;
        if let Ok(Ending { stop: Stop::TokenLimit(cause) | Stop::Refusal(cause), .. }) = &outcome {
            session.watcher.tell(Notice::warning(cause, None)).await;
        }
        lock(&session.watcher.updates).end_prompt();
        if !cancel.initialized() {
            return outcome;
        }
        thread.control.stop().await;
        // ACP wants `cancelled` after a cancel, however the turn came to its end.
        cancelled(outcome.ok().and_then(|ending| ending.turn_id))
    }

    async fn answer(
        &self,
        session: &Session,
        thread: &mut Thread,
        input::Prompt { items, mut left_out }: input::Prompt,
        cancel: &Cancel,
    ) -> Result<Ending> {
        let title = input::first_text(&items).and_then(listing::title);
        let action = slash::read(items, &mut left_out).map_err(invalid)?;
        let codex = self.ensure_open(session, thread).await?;
        for notice in left_out {
            session.watcher.tell(notice).await;
        }
        let work = match action {
            Action::Run(work) => work,
            Action::Report(report) => {
                tokio::select! {
                    text = commands::report(report, session, &thread.control) => {
                        let text = text?;
                        session.watcher.show(|updates| updates.say(text)).await;
                    }
                    () = cancel.wait() => {}
                }
                return Ok(Ending { turn_id: None, stop: Stop::Finished });
            }
        };
        session.watcher.show(|updates| updates.suggest_title(title)).await;
        let mut running = RunningPrompt { agent: self, session, thread, cancel };
        let (ending, codex) = self.codex.run_until_accepted(&mut running, codex, work).await?;
        if ending.stop != Stop::Finished || !self.wants_plan_carried_out(session, cancel).await {
            return Ok(ending);
        }
        let carry_out = Work::Prompt(vec![input::text(CARRY_OUT.to_owned())]);
        let (ending, _) = self.codex.run_until_accepted(&mut running, codex, carry_out).await?;
        Ok(ending)
    }

    /// Opens the thread again if it was closed, or Codex has been restarted.
    async fn ensure_open(&self, session: &Session, thread: &mut Thread) -> Result<InUse> {
        let server = self.codex.server().await?;
        if !thread.is_on(&server) {
            if !session.is_stored.load(Relaxed) {
                return Err(invalid(
                    "Codex restarted before this session's first prompt, and has lost it. Open a new session.",
                ));
            }
            let origin = Origin::Stored { id: session.id.clone(), wants_history: false };
            let last_choice = self.last_choice(&server, &session.id).await;
            let host_tools = self.options.host_tools.clone();
            let (reopened, _) =
                session.setup.open(&server, origin, last_choice.as_ref(), &session.watcher, host_tools).await?;
            *thread = reopened;
            *lock(&session.control) = thread.control.clone();
            self.catch_up_on_choice(session, &server).await;
        }
        Ok(server)
    }

    async fn run(&self, session: &Session, thread: &mut Thread, work: Work, cancel: &Cancel) -> Result<Ending> {
        tokio::select! {
            biased;
            () = cancel.wait() => return Ok(Ending { turn_id: None, stop: Stop::Interrupted }),
            () = thread.control.settle() => {}
        }
        self.save_choice(session).await;
        let _working = session.narrowing.wait_for_clean_up().await;
        // The clean-up may have closed the thread.
        let _codex = if thread.control.is_closed() { Some(self.ensure_open(session, thread).await?) } else { None };
        // No wait may come between these two lines, or a choice or prompt made then would not wind this work down.
        let choices = lock(&session.choices).clone();
        thread.control.expect_work(self.open_prompts(&session.id) == 1);
        let access = choices.mode.access(&thread.grant.configured, self.options.limits, &thread.grant.roots)?;
        session.is_stored.store(true, Relaxed);
        let granted = session.narrowing.note_work(access.clone());
        let stopped = async {
            tokio::select! {
                () = cancel.wait() => {}
                () = granted.revoked.wait() => {}
            }
        };
        thread.run(work, access, choices.preferences(), &*session.watcher, stopped).await
    }

    /// If the turn has made a plan, asks the user, and on a yes leaves plan mode.
    async fn wants_plan_carried_out(&self, session: &Session, cancel: &Cancel) -> bool {
        let Some(plan) = lock(&session.watcher.updates).take_plan() else { return false };
        let offer = Offer::of_plan(plan, lock(&session.watcher.updates).own_id("plan"));
        // A prompt that waits behind this one is the user's answer.
        if self.open_prompts(&session.id) > 1
            || session.watcher.ask_permission(offer, cancel.wait()).await != Decision::Allow
        {
            return false;
        }
        lock(&session.choices).is_planning = false;
        self.send_options(session).await;
        true
    }

    pub async fn steer(&self, request: SteerRequest) -> Result<SteerResponse> {
        let session = self.session(&request.session_id)?;
        let input::Prompt { items, left_out } = input::prompt(request.prompt).map_err(invalid)?;
        let deadline = time::Instant::now() + self.codex.limits.confirmation;
        while self.open_prompts(&session.id) > 0 && !session.control().is_running() && time::Instant::now() < deadline {
            time::sleep(STEER_INTERVAL).await;
        }
        let idle_behavior = SteeringOptions::read(&request.meta).and_then(|options| options.idle_behavior);
        match session.control().steer(items).await {
            Ok(()) => {}
            Err(_) if idle_behavior == Some(IdleBehavior::PromptRequired) => {
                return Ok(SteerResponse { outcome: SteerOutcome::PromptRequired });
            }
            Err(error) => return Err(invalid(format!("The message was not sent; send it as a prompt. {error:#}"))),
        }
        for notice in left_out {
            session.watcher.tell(notice).await;
        }
        Ok(SteerResponse { outcome: SteerOutcome::Injected })
    }

    /// Cancels the running prompt and those that wait. Between prompts, stops whatever Codex runs by itself.
    pub async fn cancel_session(&self, id: &str) {
        self.cancel_prompts(id);
        if let Ok(session) = self.session(id)
            && let Ok(thread) = session.thread.try_lock()
        {
            thread.control.stop().await;
        }
    }
}
