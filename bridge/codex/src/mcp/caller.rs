//! One tool call: what it has gathered of its thread's work, and what waits for its client.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use anyhow::{Result, bail};
use dexly_base::process::lock;
use rmcp::model::{CallToolResult, ClientCapabilities, ContentBlock};
use tokio::sync::{SetOnce, mpsc, oneshot};

use super::{
    answer::Answer,
    elicitation::{self, Question},
    progress::{Outage, Progress},
    tools::Output,
};
use crate::app_server::{Event, Form, Reply, Source, Stop, Withdrawal};

/// Reports and questions that wait for the client. A later report is left out; a question waits.
const BACKLOG: usize = 64;
const NOTE_LIMIT: usize = 16;

pub enum ForClient {
    Progress(String),
    Question(Box<Question>),
}

pub struct Caller {
    client: ClientCapabilities,
    outbox: mpsc::Sender<ForClient>,
    /// Set when the call has to stop. The result names it.
    stop_reason: SetOnce<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    thread_id: Option<String>,
    answer: Answer,
    /// For the client to know besides the answer.
    notes: Vec<String>,
    progress: Progress,
}

impl Caller {
    pub fn new(client: ClientCapabilities) -> (Arc<Self>, mpsc::Receiver<ForClient>) {
        let (outbox, received) = mpsc::channel(BACKLOG);
        let caller = Self { client, outbox, stop_reason: SetOnce::new(), state: Mutex::default() };
        (Arc::new(caller), received)
    }

    pub fn set_thread_id(&self, id: &str) {
        lock(&self.state).thread_id = Some(id.to_owned());
    }

    pub fn has_thread(&self, id: &str) -> bool {
        lock(&self.state).thread_id.as_deref() == Some(id)
    }

    pub fn add_note(&self, note: String) {
        let notes = &mut lock(&self.state).notes;
        if notes.len() < NOTE_LIMIT && !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// The first reason stays.
    pub fn stop(&self, reason: impl Into<String>) {
        let _ = self.stop_reason.set(reason.into());
    }

    pub fn stop_reason(&self) -> Option<&str> {
        self.stop_reason.get().map(String::as_str)
    }

    pub async fn stopped(&self) {
        self.stop_reason.wait().await;
    }

    pub fn note_event(&self, source: Source<'_>, event: Event) {
        let state = &mut *lock(&self.state);
        if source.sub_agent.is_none() {
            state.answer.note(&event);
        }
        if let Some(message) = state.progress.note(source, event, state.thread_id.as_deref(), Instant::now()) {
            let _ = self.outbox.try_send(ForClient::Progress(message));
        }
    }

    pub fn quiet_report(&self) -> String {
        lock(&self.state).progress.quiet_report()
    }

    pub fn outage(&self) -> Option<Outage> {
        lock(&self.state).progress.outage().cloned()
    }

    pub async fn ask(&self, form: &Form, withdrawal: Withdrawal) -> Reply {
        let Some(request) = elicitation::request(form, &self.client) else {
            self.add_note(format!("This client cannot ask the user, so this was declined: {}", form.line()));
            return Reply::Decline;
        };
        let (reply, replied) = oneshot::channel();
        let _ = self.outbox.send(ForClient::Question(Box::new(Question { request, reply, withdrawal }))).await;
        replied.await.unwrap_or(Reply::Decline)
    }

    /// Codex's answer. If the work has not finished, an error with the cause and what Codex had said.
    pub fn answer(&self, stop: Stop) -> Result<String> {
        let answer = &lock(&self.state).answer;
        let problem = match stop {
            Stop::Finished => return answer.whole(),
            Stop::Interrupted => {
                let reason = self.stop_reason().unwrap_or("The turn was stopped before it finished.");
                format!("{reason}\nContinue it with `codex-reply`.")
            }
            Stop::TokenLimit(cause) => {
                format!("Codex met a token limit: {cause}\nAsk for less, or start a new thread.")
            }
            Stop::Refusal(cause) => format!("The model's provider refused: {cause}\nChange the task."),
        };
        let said = answer.text();
        if said.is_empty() {
            bail!(problem);
        }
        bail!("{problem}\nIt had said: {said}")
    }

    pub fn result(&self, outcome: Result<String>) -> CallToolResult {
        let state = lock(&self.state);
        let is_success = outcome.is_ok();
        let content = outcome.unwrap_or_else(|error| format!("{error:#}"));

        let mut blocks = vec![ContentBlock::text(&content)];
        if let Some(id) = &state.thread_id {
            // Many clients show a model only the text, and it needs the id to reply.
            blocks.push(ContentBlock::text(format!("threadId: {id}")));
        }
        blocks.extend(state.notes.iter().map(ContentBlock::text));

        let mut result = if is_success { CallToolResult::success(blocks) } else { CallToolResult::error(blocks) };
        if let Some(thread_id) = state.thread_id.clone() {
            result.structured_content = serde_json::to_value(Output { thread_id, content }).ok();
        }
        result
    }
}
