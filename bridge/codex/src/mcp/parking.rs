//! Calls that wait for their client to come back with the user's answer.
//!
//! From MCP 2026-07-28 on, a question is the call's result, and the client repeats the call with the answer.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Result;
use dexly_base::process::{lock, random_token};
use rmcp::model::{InputRequest, InputRequiredResult, InputResponses};
use serde::Deserialize;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
    time,
};

use super::{
    caller::{Caller, ForClient},
    elicitation::Question,
};
use crate::app_server::Reply;

const PARKED_LIMIT: Duration = Duration::from_secs(30 * 60);
const QUESTION_KEY: &str = "question";

/// A tool call whose work has begun. That may outlast the client's request.
pub struct Call {
    pub caller: Arc<Caller>,
    pub outbox: mpsc::Receiver<ForClient>,
    pub work: JoinHandle<Result<String>>,
}

struct Parked {
    call: Call,
    reply: oneshot::Sender<Reply>,
}

#[derive(Clone, Default)]
pub struct ParkedCalls {
    /// By the random `requestState` that the client must send back.
    by_state: Arc<Mutex<HashMap<String, Parked>>>,
}

impl ParkedCalls {
    pub fn park(&self, call: Call, question: Question) -> InputRequiredResult {
        let state = random_token();
        lock(&self.by_state).insert(state.clone(), Parked { call, reply: question.reply });
        tokio::spawn(self.clone().cancel_at_limit(state.clone()));
        let requests = [(QUESTION_KEY.to_owned(), InputRequest::Elicitation(question.request))].into();
        InputRequiredResult::new(Some(requests), Some(state))
    }

    /// An answer that is missing or cannot be read declines.
    pub fn unpark(&self, state: &str, responses: Option<InputResponses>) -> Option<Call> {
        let Parked { call, reply } = lock(&self.by_state).remove(state)?;
        let answer = responses.and_then(|responses| Reply::deserialize(responses.get(QUESTION_KEY)?).ok());
        let _ = reply.send(answer.unwrap_or(Reply::Decline));
        Some(call)
    }

    pub fn cancel_in_thread(&self, thread_id: &str) {
        let mut by_state = lock(&self.by_state);
        for (_, parked) in by_state.extract_if(|_, parked| parked.call.caller.has_thread(thread_id)) {
            parked.cancel();
        }
    }

    async fn cancel_at_limit(self, state: String) {
        time::sleep(PARKED_LIMIT).await;
        if let Some(parked) = lock(&self.by_state).remove(&state) {
            parked.cancel();
        }
    }
}

impl Parked {
    fn cancel(self) {
        self.call.caller.stop("Its question was not answered.");
        let _ = self.reply.send(Reply::Cancel);
    }
}
