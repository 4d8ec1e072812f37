//! One prompt: a Codex turn, seen as ACP updates and permission requests.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use dexly_schema::{
    acp::{PromptRequest, PromptResponse, StopReason},
    codex::{TurnStartParams, UserInput},
};
use futures::FutureExt;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{
    agent::Agent,
    invalid,
    session::{Origin, Session},
    translate::{self, input, mode::Mode, permission, updates::Updates},
};
use crate::{
    codex::{Approval, Decision, Event, Observer},
    process::lock,
};

struct Watcher<'a> {
    agent: &'a Agent,
    session: &'a Session,
    mode: &'static Mode,
    updates: Mutex<Updates>,
}

impl Agent {
    pub async fn prompt(&self, request_id: &Value, request: PromptRequest) -> Result<PromptResponse> {
        let (session, input) = (self.session(&request.session_id)?, input::prompt(request.prompt).map_err(invalid)?);
        let cancel = Arc::new(Notify::new());
        {
            let mut running = lock(&session.prompt);
            if running.is_some() {
                return Err(invalid("The session is running a prompt. Wait for it, or cancel it."));
            }
            *running = Some((request_id.clone(), Arc::clone(&cancel)));
        }
        let cancelled = cancel.notified().shared();
        let outcome = self.run(&session, input, cancelled.clone()).await;
        *lock(&session.prompt) = None;
        // ACP wants `cancelled` after a cancel, however the turn came to its end.
        match (outcome, cancelled.now_or_never()) {
            (outcome, Some(())) => Ok(PromptResponse {
                stop_reason: StopReason::Cancelled,
                meta: outcome.ok().and_then(|response| response.meta),
            }),
            (outcome, None) => outcome,
        }
    }

    async fn run(
        &self,
        session: &Session,
        input: Vec<UserInput>,
        cancelled: impl Future<Output = ()>,
    ) -> Result<PromptResponse> {
        let choices = lock(&session.choices).clone();
        let mut loaded_in = session.server.lock().await;
        let server = self.codex.server().await?;
        if !loaded_in.ptr_eq(&Arc::downgrade(&server)) {
            session
                .setup
                .open(&server, Origin::Stored { id: session.id.clone(), wants_history: false }, choices.mode)
                .await?;
            *loaded_in = Arc::downgrade(&server);
        }
        // In full, because Codex carries a turn's settings into the next.
        let params = TurnStartParams {
            sandbox_policy: Some(choices.mode.sandbox_policy()),
            approval_policy: Some(choices.mode.approval.clone()),
            approvals_reviewer: Some(choices.mode.reviewer),
            model: Some(choices.model),
            effort: choices.effort.and_then(|effort| effort.parse().ok()),
            ..TurnStartParams::new(input, session.id.clone())
        };
        let watcher = Watcher { agent: self, session, mode: choices.mode, updates: Mutex::default() };
        let ending = server.run_turn(params, &watcher, cancelled).await;
        if !ending.as_ref().is_ok_and(|ending| !ending.was_interrupted) {
            let abandoned = lock(&watcher.updates).abandon();
            for update in abandoned {
                self.update(&session.id, None, update).await;
            }
        }
        let ending = ending?;
        let stop_reason = if ending.was_interrupted { StopReason::Cancelled } else { StopReason::EndTurn };
        Ok(PromptResponse { stop_reason, meta: translate::meta(json!({ "turnId": ending.turn_id })) })
    }
}

impl Observer for Watcher<'_> {
    async fn event(&self, turn_id: Option<&str>, event: Event) -> Result<()> {
        if let Event::Settings(settings) = &event {
            return self.mode.check(
                &settings.sandbox_policy,
                &settings.approval_policy,
                settings.approvals_reviewer,
                &self.session.setup.cwd,
            );
        }
        let update = lock(&self.updates).translate(event);
        if let Some(update) = update {
            self.agent.update(&self.session.id, turn_id, update).await;
        }
        Ok(())
    }

    async fn approve(&self, approval: Approval) -> Decision {
        let is_shown = approval.item_id.as_ref().is_some_and(|item| lock(&self.updates).is_open(item));
        let answer = self.agent.client.ask(permission::request(&self.session.id, approval, is_shown)).await;
        answer.map_or(Decision::Decline, |answer| permission::decision(&answer.outcome))
    }
}
