//! Attends a running tool call: reports its progress, and puts its questions to the client.

use std::{future, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use rmcp::{
    Peer, RoleServer,
    model::{CallToolResponse, ClientResult, ProgressNotificationParam, ServerRequest},
    service::{PeerRequestOptions, RequestContext},
};
use tokio::time;

use super::{
    caller::{Caller, ForClient},
    elicitation::Question,
    parking::{Call, ParkedCalls},
};
use crate::app_server::{Limits, Reply};

/// Returns when the call has a result, or has been parked with a question.
pub async fn attend(
    mut call: Call,
    context: &RequestContext<RoleServer>,
    parked: &ParkedCalls,
    limits: Limits,
) -> CallToolResponse {
    let asks_by_result = context.protocol_version().is_some_and(|version| !version.has_initialize());
    let caller = call.caller.clone();
    let mut open_questions = FuturesUnordered::new();
    let mut report_count = 0;
    loop {
        let is_live = caller.stop_reason().is_none();
        let message = tokio::select! {
            biased;
            () = context.ct.cancelled(), if is_live => {
                caller.stop("The call was cancelled.");
                continue;
            }
            Some(()) = open_questions.next() => continue,
            Some(message) = call.outbox.recv() => match message {
                ForClient::Progress(message) => message,
                ForClient::Question(_) if !is_live => continue,
                ForClient::Question(question) if asks_by_result => return parked.park(call, *question).into(),
                ForClient::Question(question) => {
                    open_questions.push(elicit(&context.peer, *question, &caller));
                    continue;
                }
            },
            outcome = &mut call.work => {
                caller.stop("The call has ended.");
                // Each takes its request back from the client.
                while open_questions.next().await.is_some() {}
                return caller.result(outcome.unwrap_or_else(|panic| Err(panic.into()))).into();
            }
            () = stop_at_outage_limit(&caller, limits.outage), if is_live => continue,
            () = time::sleep(limits.quiet_progress) => caller.quiet_report(),
        };
        if is_live && let Some(token) = context.meta.get_progress_token() {
            report_count += 1;
            let report = ProgressNotificationParam::new(token, report_count.into()).with_message(message);
            let _ = context.peer.notify_progress(report).await;
        }
    }
}

/// Never ends if there is no outage now. Each retry is reported, which makes `attend` call this again.
async fn stop_at_outage_limit(caller: &Caller, limit: Duration) {
    let Some(outage) = caller.outage() else { return future::pending().await };
    time::sleep_until((outage.since + limit).into()).await;
    // The model may have answered meanwhile.
    if let Some(outage) = caller.outage()
        && outage.since.elapsed() >= limit
    {
        caller.stop(format!(
            "Codex could not reach the model for {} s: {}\nCheck the network, and the provider in Codex's config.toml.",
            limit.as_secs(),
            outage.cause,
        ));
    }
}

/// Asks with a request of the server's own, which is taken back if Codex or the call stops waiting.
async fn elicit(peer: &Peer<RoleServer>, Question { request, reply, withdrawal }: Question, caller: &Caller) {
    let sent = peer.send_cancellable_request(ServerRequest::ElicitRequest(request), PeerRequestOptions::no_options());
    let Ok(mut asked) = sent.await else { return };
    tokio::select! {
        answer = &mut asked.rx => {
            let answer = match answer {
                Ok(Ok(result)) => read_reply(&result),
                _ => None,
            };
            let _ = reply.send(answer.unwrap_or(Reply::Decline));
            return;
        }
        _ = withdrawal => {}
        () = caller.stopped() => {
            let _ = reply.send(Reply::Cancel);
        }
    }
    let _ = asked.cancel(None).await;
}

fn read_reply(result: &ClientResult) -> Option<Reply> {
    serde_json::to_value(result).and_then(serde_json::from_value).ok()
}
