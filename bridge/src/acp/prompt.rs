//! One prompt: a Codex turn, seen as ACP updates and permission requests.

use std::sync::{Arc, Mutex, atomic::Ordering::Relaxed};

use anyhow::Result;
use dexly_schema::{
    acp::{PromptRequest, PromptResponse, StopReason},
    codex::{TurnStartParams, UserInput},
};
use futures::FutureExt;
use serde_json::json;
use tokio::sync::Notify;

use super::{
    agent::Agent,
    client::invalid,
    session::{Loaded, Session},
    translate::{self, input, permission, updates::Updates},
};
use crate::{
    codex::{Approval, Decision, Event, Observer, Origin},
    process::lock,
    wire::rpc::RequestId,
};

struct Watcher<'a> {
    agent: &'a Agent,
    session: &'a Session,
    updates: Mutex<Updates>,
}

impl Agent {
    pub async fn prompt(&self, request_id: &RequestId, request: PromptRequest) -> Result<PromptResponse> {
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
        let mut loaded = session.loaded.lock().await;
        let server = self.codex.server().await?;
        if !loaded.server.ptr_eq(&Arc::downgrade(&server)) {
            if !session.is_stored.load(Relaxed) {
                return Err(invalid(
                    "Codex restarted before this session's first prompt, and has lost it. Open a new session.",
                ));
            }
            let origin = Origin::Stored { id: session.id.clone(), wants_history: false };
            *loaded =
                Loaded { server: Arc::downgrade(&server), grant: session.setup.open(&server, origin).await?.grant };
        }
        let grant = &mut loaded.grant;
        let access = choices.mode.access(&grant.configured, self.limits, &grant.cwd)?;
        let params = TurnStartParams {
            model: Some(choices.model),
            effort: choices.effort.and_then(|effort| effort.parse().ok()),
            ..server.prepare_turn(grant, access, input).await?
        };
        session.is_stored.store(true, Relaxed);
        let watcher = Watcher { agent: self, session, updates: Mutex::default() };
        let ending = server.run_turn(grant, params, &watcher, cancelled).await;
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
    async fn event(&self, turn_id: Option<&str>, event: Event) {
        let update = lock(&self.updates).translate(event);
        if let Some(update) = update {
            self.agent.update(&self.session.id, turn_id, update).await;
        }
    }

    async fn approve(&self, approval: Approval) -> Decision {
        let shown = approval.item_id.as_ref().and_then(|item| lock(&self.updates).first_content(item));
        let answer = self.agent.client.ask(permission::request(&self.session.id, approval, shown)).await;
        answer.map_or(Decision::Decline, |answer| permission::decision(&answer.outcome))
    }
}
