//! The client's side of one tool call: progress, approvals, cancellation and the answer.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use dexly_schema::codex::{MessagePhase, ThreadItem};
use rmcp::{
    RoleServer,
    model::{ElicitRequestParams, ElicitationAction, ElicitationSchema, ProgressNotificationParam},
    service::{ElicitationMode, RequestContext},
};

use crate::{
    codex::{Approval, Decision, Event, Observer},
    process::lock,
};

/// Between reports of streamed text, which only show that the turn is alive.
const STREAM_REPORT_INTERVAL: Duration = Duration::from_secs(1);
const MESSAGE_LIMIT: usize = 200;

pub struct Caller {
    context: RequestContext<RoleServer>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    thread_id: Option<String>,
    answer: String,
    note: Option<&'static str>,
    has_final_answer: bool,
    reports: u32,
    last_report: Option<Instant>,
}

impl Caller {
    pub fn new(context: RequestContext<RoleServer>) -> Self {
        Self { context, state: Mutex::default() }
    }

    pub fn set_thread(&self, id: &str) {
        lock(&self.state).thread_id = Some(id.to_owned());
    }

    /// Something for the caller to know besides the answer.
    pub fn set_note(&self, note: &'static str) {
        lock(&self.state).note = Some(note);
    }

    pub fn has_cancelled(&self) -> bool {
        self.context.ct.is_cancelled()
    }

    pub async fn cancelled(&self) {
        self.context.ct.cancelled().await;
    }

    /// The thread, if there is one yet, Codex's answer, and the note.
    pub fn finish(self) -> (Option<String>, String, Option<&'static str>) {
        let state = std::mem::take(&mut *lock(&self.state));
        (state.thread_id, state.answer, state.note)
    }
}

impl State {
    /// What to report about an event, if anything.
    fn note(&mut self, event: Event) -> Option<String> {
        let is_due = self.last_report.is_none_or(|last| last.elapsed() >= STREAM_REPORT_INTERVAL);
        let mut message = match event {
            Event::Completed(ThreadItem::AgentMessage { text, phase, .. }) => {
                let is_final = phase != Some(MessagePhase::Commentary);
                if is_final || !self.has_final_answer {
                    (self.answer, self.has_final_answer) = (text, is_final);
                }
                return None;
            }
            Event::Started(ThreadItem::UserMessage { .. }) => {
                format!("Started in thread {}", self.thread_id.as_deref()?)
            }
            Event::Started(ThreadItem::CommandExecution { command, .. }) => format!("Running {command}"),
            Event::Started(ThreadItem::FileChange { changes, .. }) => format!("Changing {}", changes.first()?.path),
            Event::Started(ThreadItem::McpToolCall { server, tool, .. }) => format!("Calling {server}.{tool}"),
            Event::Started(ThreadItem::WebSearch { .. }) => "Searching the web".to_owned(),
            Event::Text { .. } if is_due => "Writing".to_owned(),
            Event::Reasoning { .. } if is_due => "Thinking".to_owned(),
            Event::Output { .. } | Event::Progress { .. } if is_due => "Waiting for a tool".to_owned(),
            _ => return None,
        };
        message.truncate(message.floor_char_boundary(MESSAGE_LIMIT));
        (self.reports, self.last_report) = (self.reports + 1, Some(Instant::now()));
        Some(message)
    }
}

impl Observer for Caller {
    async fn event(&self, _turn_id: Option<&str>, event: Event) {
        let report = {
            let mut state = lock(&self.state);
            state.note(event).map(|message| (message, state.reports))
        };
        if let (Some((message, count)), Some(token), false) =
            (report, self.context.meta.get_progress_token(), self.has_cancelled())
        {
            drop(
                self.context
                    .peer
                    .notify_progress(ProgressNotificationParam::new(token, count.into()).with_message(message))
                    .await,
            );
        }
    }

    async fn approve(&self, approval: Approval) -> Decision {
        if !self.context.peer.supported_elicitation_modes().contains(&ElicitationMode::Form) {
            return Decision::Decline;
        }
        let message = format!("Allow Codex to do this?\n{}", approval.summary);
        let question = ElicitRequestParams::FormElicitationParams {
            meta: None,
            message,
            requested_schema: ElicitationSchema::new(Default::default()),
        };
        match self.context.peer.create_elicitation(question).await.map(|answer| answer.action) {
            Ok(ElicitationAction::Accept) => Decision::Allow,
            Ok(ElicitationAction::Cancel) => Decision::Cancel,
            _ => Decision::Decline,
        }
    }
}
