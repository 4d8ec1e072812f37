//! A prompt, from its wait behind others to its stop reason, and cancelling it.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use anyhow::Result;
use dexly_base::{process::lock, wire::rpc::RequestId};
use dexly_schema::{
    Meta,
    acp::{ContentBlock, PromptRequest, PromptResponse, StopReason},
    extensions::{PromptFacts, StopCause},
};

use super::{
    agent::{Agent, Cancel},
    client::invalid,
    commands,
    deliveries::Message,
    session::Session,
    translate::{
        input, listing,
        permission::Offer,
        slash::{self, Action, Report},
    },
};
use crate::app_server::{Decision, Ending, InUse, Notice, Origin, Stop, Thread, ThreadUser, UserMessage, Work};

const CARRY_OUT: &str = "Implement the plan.";

pub struct FailedPrompt {
    pub error: anyhow::Error,
    pub is_delivered: bool,
}

struct Prompt {
    message: Arc<Message>,
    action: Action,
    /// For a session that has none yet.
    title: Option<String>,
    /// A notice for each part that is not sent.
    left_out: Vec<Notice>,
}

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
    pub async fn prompt(&self, id: &RequestId, request: PromptRequest) -> Result<PromptResponse, FailedPrompt> {
        let message = Message::of_request(&request.prompt, &request.meta);
        let outcome = self.take_prompt(id, request, &message).await;
        let is_delivered = message.is_delivered();
        let ending = outcome.map_err(|error| FailedPrompt { error, is_delivered })?;
        let stop_reason = match ending.stop {
            Stop::Finished => StopReason::EndTurn,
            Stop::Interrupted => StopReason::Cancelled,
            Stop::TokenLimit(_) => StopReason::MaxTokens,
            Stop::Refusal(_) => StopReason::Refusal,
        };
        let facts = PromptFacts { turn_id: ending.turn_id, delivered: Some(is_delivered) };
        Ok(PromptResponse { stop_reason, meta: facts.to_meta() })
    }

    async fn take_prompt(&self, id: &RequestId, request: PromptRequest, message: &Arc<Message>) -> Result<Ending> {
        let session = self.session(&request.session_id)?;
        let title = input::first_text(&request.prompt).and_then(listing::title);
        let (action, left_out) = self.read_message(&session, message, request.prompt).await?;

        // A goal may never end, so its controls cannot wait for that. Behind other prompts they keep their place.
        let control = session.control();
        let is_next = self.open_prompts(&session.id) == 1 && (control.is_running() || control.has_active_goal());
        let outcome = match action {
            Action::Report(report) if is_next => {
                for notice in left_out {
                    session.watcher.tell(notice).await;
                }
                self.report(&session, message, report).await.map(|()| Ending { turn_id: None, stop: Stop::Finished })
            }
            action => {
                let prompt = Prompt { message: Arc::clone(message), action, title, left_out };
                self.cancellable(id, Some(&session.id), |cancel| self.answer_in_order(&session, prompt, cancel)).await
            }
        };
        session.watcher.refuse(message).await;
        outcome
    }

    /// What the blocks ask for, and a notice for each part that is not sent. On an error the message has ended.
    pub(super) async fn read_message(
        &self,
        session: &Session,
        message: &Message,
        blocks: Vec<ContentBlock>,
    ) -> Result<(Action, Vec<Notice>)> {
        lock(&session.watcher.used_ids).claim(message)?;
        let read = input::prompt(blocks).and_then(|input::Prompt { items, mut left_out }| {
            let action = slash::read(UserMessage { input: items, id: Some(message.id.clone()) }, &mut left_out)?;
            Ok((action, left_out))
        });
        if read.is_err() {
            session.watcher.refuse(message).await;
        }
        read.map_err(invalid)
    }

    /// Runs a command that starts no turn.
    pub(super) async fn report(&self, session: &Session, message: &Message, report: Report) -> Result<()> {
        let note = session.command_note(message, None).await;
        let text = commands::report(report, session, &session.control()).await?;
        session.watcher.note(note.as_slice()).await;
        session.watcher.confirm(message, None).await;
        session.watcher.show(|updates| updates.say(text)).await;
        Ok(())
    }

    /// Waits until the prompts before this one have ended.
    async fn answer_in_order(&self, session: &Session, prompt: Prompt, cancel: Cancel) -> Result<Ending> {
        let cancelled = |turn_id| Ok(Ending { turn_id, stop: Stop::Interrupted });
        let message = Arc::clone(&prompt.message);
        // A goal would keep the prompt before this one running.
        let pause_goal = async {
            if self.open_prompts(&session.id) > 1 {
                session.control().wind_down().await;
            }
        };
        let (mut thread, ()) = tokio::select! {
            biased;
            () = cancel.wait() => {
                session.watcher.give_back(&message).await;
                return cancelled(None);
            }
            turn = async { tokio::join!(biased; session.thread.lock(), pause_goal) } => turn,
        };
        lock(&session.watcher.sent).begin(&message);
        session.watcher.show(|updates| updates.begin_prompt()).await;
        let outcome = self.answer(session, &mut thread, prompt, &cancel).await;
        if let Ok(Ending { stop: Stop::TokenLimit(cause) | Stop::Refusal(cause), .. }) = &outcome {
            session.watcher.tell(Notice::warning(cause, None)).await;
        }
        if cancel.initialized() {
            thread.control.stop(StopCause::Cancelled).await;
        }
        self.settle_messages(session).await;
        self.save_model_after_prompt(session).await;
        // An error says by itself that the prompt has failed.
        if outcome.is_ok() || cancel.initialized() {
            session.watcher.give_back(&message).await;
        }
        lock(&session.watcher.updates).end_prompt();
        if !cancel.initialized() {
            return outcome;
        }
        // ACP wants `cancelled` after a cancel, however the turn came to its end.
        cancelled(outcome.ok().and_then(|ending| ending.turn_id))
    }

    async fn answer(&self, session: &Session, thread: &mut Thread, prompt: Prompt, cancel: &Cancel) -> Result<Ending> {
        let Prompt { message, action, title, left_out } = prompt;
        let codex = self.ensure_open(session, thread).await?;
        for notice in left_out {
            session.watcher.tell(notice).await;
        }
        let work = match action {
            Action::Say(content) => Work::Prompt(content),
            Action::Run(work) => work,
            Action::Report(report) => {
                tokio::select! {
                    reported = self.report(session, &message, report) => reported?,
                    () = cancel.wait() => {}
                }
                return Ok(Ending { turn_id: None, stop: Stop::Finished });
            }
        };
        session.watcher.show(|updates| updates.suggest_title(title)).await;
        let mut running = RunningPrompt { agent: self, session, thread, cancel };
        let is_command = !matches!(work, Work::Prompt(_));
        let run = self.codex.run_until_accepted(&mut running, codex, work);
        let (ending, codex) = if is_command { session.noting_command(&message, run).await? } else { run.await? };
        if ending.stop != Stop::Finished || !self.wants_plan_carried_out(session, cancel).await {
            return Ok(ending);
        }
        let carry_out = Work::Prompt(UserMessage { input: vec![input::text(CARRY_OUT.to_owned())], id: None });
        let (ending, _) = self.codex.run_until_accepted(&mut running, codex, carry_out).await?;
        Ok(ending)
    }

    /// Opens the thread again if it was closed, or Codex has been restarted.
    async fn ensure_open(&self, session: &Session, thread: &mut Thread) -> Result<InUse> {
        let server = self.codex.server_for(Some(&session.id)).await?;
        if !thread.is_on(&server) {
            if !session.is_stored.load(Relaxed) {
                return Err(invalid(
                    "Codex restarted before this session's first prompt, and has lost it. Open a new session.",
                ));
            }
            // A choice made just before the prompt may still be on its way to the store.
            drop(session.saved_model.lock().await);
            let origin = Origin::Stored { id: session.id.clone(), wants_history: false };
            let last_choice = self.last_choice(&server, &session.id).await;
            let (reopened, opened) =
                session.setup.open(self, &server, origin, last_choice.as_ref(), &session.watcher).await?;
            *thread = reopened;
            *lock(&session.control) = thread.control.clone();
            self.catch_up_on_choice(session, &server).await;
            self.catch_up_on_model(session, opened.kept).await;
        }
        Ok(server)
    }

    async fn run(&self, session: &Session, thread: &mut Thread, work: Work, cancel: &Cancel) -> Result<Ending> {
        tokio::select! {
            biased;
            () = cancel.wait() => return Ok(Ending { turn_id: None, stop: Stop::Interrupted }),
            () = thread.control.settle() => {}
        }
        tokio::join!(self.save_choice(session), self.save_model(session));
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

    /// Cancels the running prompt and those that wait. Between prompts, stops whatever Codex runs by itself.
    pub async fn cancel_session(&self, id: &str) {
        self.cancel_prompts(id);
        if let Ok(session) = self.session(id)
            && let Ok(thread) = session.thread.try_lock()
        {
            thread.control.stop(StopCause::Cancelled).await;
        }
    }
}
