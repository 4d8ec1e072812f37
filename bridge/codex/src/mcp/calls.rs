//! Attends a running tool call: reports its progress, and puts its questions to the client.
//!
//! From MCP 2026-07-28 on, a question is the call's result, and the client repeats the call with the answer. The call
//! is parked between the two.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Result;
use dexly_base::process::{lock, random_token};
use futures::{StreamExt, stream::FuturesUnordered};
use rmcp::{
    Peer, RoleServer,
    model::{
        CallToolResponse, CallToolResult, ContentBlock, InputRequest, InputRequiredResult, InputResponses,
        ProgressNotificationParam, ServerRequest,
    },
    service::{PeerRequestOptions, RequestContext},
};
use serde::Deserialize;
use serde_json::json;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
    time,
};

use super::{
    caller::{Caller, ForClient, Outage},
    elicitation::Question,
    tools::Output,
};
use crate::app_server::Reply;

/// A client's time limit may start again with each report.
const QUIET_REPORT_INTERVAL: Duration = Duration::from_secs(5);
/// For the client to come back with the user's answer.
const PARKED_LIMIT: Duration = Duration::from_secs(30 * 60);
const QUESTION_KEY: &str = "question";

pub struct Call {
    pub caller: Arc<Caller>,
    pub outbox: mpsc::Receiver<ForClient>,
    pub work: JoinHandle<Result<String>>,
}

struct Parked {
    call: Call,
    reply: oneshot::Sender<Reply>,
}

#[derive(Clone)]
pub struct Calls {
    outage_limit: Duration,
    /// By the random `requestState` that the client must send back.
    parked: Arc<Mutex<HashMap<String, Parked>>>,
}

impl Calls {
    pub fn new(outage_limit: Duration) -> Self {
        Self { outage_limit, parked: Arc::default() }
    }

    pub async fn attend(&self, mut call: Call, context: &RequestContext<RoleServer>) -> CallToolResponse {
        let asks_by_result = context.protocol_version().is_some_and(|version| !version.has_initialize());
        let caller = Arc::clone(&call.caller);
        let (mut asking, mut reports) = (FuturesUnordered::new(), 0);
        loop {
            let is_live = !caller.cancel.initialized();
            let outage = lock(&caller.state).outage.as_ref().filter(|outage| outage.retries > 1).map(|it| it.since);
            let outage_end = outage.map(|since| time::Instant::from_std(since + self.outage_limit));
            let message = tokio::select! {
                biased;
                () = context.ct.cancelled(), if is_live => {
                    caller.stop("The call was cancelled.");
                    continue;
                }
                Some(()) = asking.next() => continue,
                Some(message) = call.outbox.recv() => match message {
                    ForClient::Progress(message) => message,
                    ForClient::Question(_) if !is_live => continue,
                    ForClient::Question(question) if asks_by_result => return self.park(call, *question).into(),
                    ForClient::Question(question) => {
                        asking.push(elicit(&context.peer, *question, &caller));
                        continue;
                    }
                },
                outcome = &mut call.work => {
                    caller.stop("The call has ended.");
                    while asking.next().await.is_some() {}
                    return result(&caller, outcome.unwrap_or_else(|error| Err(error.into()))).into();
                }
                () = time::sleep_until(outage_end.unwrap_or_else(time::Instant::now)), if is_live && outage.is_some() => {
                    self.end_if_cut_off(&caller);
                    continue;
                }
                () = time::sleep(QUIET_REPORT_INTERVAL) => format!("Still: {}", lock(&caller.state).activity),
            };
            if let Some(token) = context.meta.get_progress_token().filter(|_| is_live) {
                reports += 1;
                let report = ProgressNotificationParam::new(token, reports.into()).with_message(message);
                drop(context.peer.notify_progress(report).await);
            }
        }
    }

    fn end_if_cut_off(&self, caller: &Caller) {
        let outage = lock(&caller.state).outage.take_if(|outage| outage.since.elapsed() >= self.outage_limit);
        if let Some(Outage { cause, .. }) = outage {
            caller.stop(format!(
                "Codex could not reach the model for {} s: {cause}\nCheck the network, and the provider in Codex's config.toml.",
                self.outage_limit.as_secs()
            ));
        }
    }

    fn park(&self, call: Call, Question { request, reply, .. }: Question) -> InputRequiredResult {
        let state = random_token();
        lock(&self.parked).insert(state.clone(), Parked { call, reply });
        let (calls, key) = (self.clone(), state.clone());
        tokio::spawn(async move {
            time::sleep(PARKED_LIMIT).await;
            calls.drop_parked(|state, _| state == key);
        });
        let requests = [(QUESTION_KEY.to_owned(), InputRequest::Elicitation(request))].into();
        InputRequiredResult::new(Some(requests), Some(state))
    }

    /// An answer that is missing or cannot be read declines.
    pub fn unpark(&self, state: &str, responses: Option<InputResponses>) -> Option<Call> {
        let Parked { call, reply } = lock(&self.parked).remove(state)?;
        let answer = responses.and_then(|responses| Reply::deserialize(responses.get(QUESTION_KEY)?).ok());
        drop(reply.send(answer.unwrap_or(Reply::Decline)));
        Some(call)
    }

    /// Cancels the calls that match, by their state and their thread.
    pub fn drop_parked(&self, matches: impl Fn(&str, Option<&str>) -> bool) {
        let mut parked = lock(&self.parked);
        let is_match =
            |state: &String, it: &mut Parked| matches(state, lock(&it.call.caller.state).thread_id.as_deref());
        for (_, Parked { call, reply }) in parked.extract_if(is_match) {
            call.caller.stop("Its question was not answered.");
            drop(reply.send(Reply::Cancel));
        }
    }
}

/// As a request of the server's own, which is taken back if Codex or the call stops waiting.
async fn elicit(peer: &Peer<RoleServer>, Question { request, reply, withdrawal }: Question, caller: &Caller) {
    let sent = peer.send_cancellable_request(ServerRequest::ElicitRequest(request), PeerRequestOptions::no_options());
    let Ok(mut asked) = sent.await else { return };
    tokio::select! {
        answer = &mut asked.rx => {
            let answer = answer.ok().and_then(Result::ok).and_then(|answer| Reply::deserialize(json!(answer)).ok());
            return drop(reply.send(answer.unwrap_or(Reply::Decline)));
        }
        _ = withdrawal => {}
        _ = caller.cancel.wait() => drop(reply.send(Reply::Cancel)),
    }
    drop(asked.cancel(None).await);
}

fn result(caller: &Caller, outcome: Result<String>) -> CallToolResult {
    let state = lock(&caller.state);
    let content = outcome.as_ref().map_or_else(|error| format!("{error:#}"), String::clone);
    let mut blocks = vec![ContentBlock::text(&content)];
    // Many clients show a model only the text, and it needs the id to reply.
    blocks.extend(state.thread_id.as_ref().map(|id| ContentBlock::text(format!("threadId: {id}"))));
    blocks.extend(state.notes.iter().map(ContentBlock::text));
    let mut result = if outcome.is_ok() { CallToolResult::success(blocks) } else { CallToolResult::error(blocks) };
    result.structured_content = state.thread_id.clone().map(|thread_id| json!(Output { thread_id, content }));
    result
}
