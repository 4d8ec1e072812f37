//! What one tool call hears of its thread: progress, questions and the answer.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use dexly_base::process::lock;
use dexly_schema::codex::ThreadItem;
use rmcp::model::ClientCapabilities;
use tokio::sync::{SetOnce, mpsc, oneshot};

use super::{
    answer::Answer,
    elicitation::{self, Question},
};
use crate::app_server::{Approval, Decision, Event, Form, Notice, Observer, RecentNotices, Reply, Source, Withdrawal};

/// Between reports of streamed text, which only show that the turn is alive.
const STREAM_REPORT_INTERVAL: Duration = Duration::from_secs(1);
const MESSAGE_LIMIT: usize = 200;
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
    /// With the reason, for the result.
    pub cancel: SetOnce<String>,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub thread_id: Option<String>,
    pub answer: Answer,
    /// For the caller to know besides the answer.
    pub notes: Vec<String>,
    /// What Codex is doing.
    pub activity: String,
    /// While Codex cannot reach the model.
    pub outage: Option<Outage>,
    last_report: Option<Instant>,
}

pub struct Outage {
    pub since: Instant,
    /// After one, the model may only be slow.
    pub retries: u32,
    pub cause: String,
}

/// A thread's observer. It passes on to the call that has the thread.
pub struct CallerSlot {
    pub caller: Mutex<Option<Arc<Caller>>>,
    /// Shared by all threads: their results go to one client.
    pub recent_notices: Arc<Mutex<RecentNotices>>,
}

impl Caller {
    pub fn new(client: ClientCapabilities) -> (Arc<Self>, mpsc::Receiver<ForClient>) {
        let (outbox, received) = mpsc::channel(BACKLOG);
        let state = State { activity: "Starting".into(), ..State::default() }.into();
        (Arc::new(Self { client, outbox, cancel: SetOnce::new(), state }), received)
    }

    pub fn add_note(&self, note: String) {
        let notes = &mut lock(&self.state).notes;
        if notes.len() < NOTE_LIMIT && !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn stop(&self, reason: impl Into<String>) {
        let _ = self.cancel.set(reason.into());
    }

    async fn put(&self, form: &Form, withdrawal: Withdrawal) -> Reply {
        let Some(request) = elicitation::request(form, &self.client) else {
            self.add_note(format!("This client cannot ask the user, so this was declined: {}", form.line()));
            return Reply::Decline;
        };
        let (reply, replied) = oneshot::channel();
        drop(self.outbox.send(ForClient::Question(Box::new(Question { request, reply, withdrawal }))).await);
        replied.await.unwrap_or(Reply::Decline)
    }
}

impl State {
    /// What to report about an event, if anything.
    fn note(&mut self, source: Source<'_>, event: Event) -> Option<String> {
        if source.sub_agent.is_none() {
            self.answer.note(&event);
            self.note_outage(&event);
        }
        let is_due = self.last_report.is_none_or(|last| last.elapsed() >= STREAM_REPORT_INTERVAL);
        let mut message = match event {
            Event::Started(ThreadItem::UserMessage { .. }) => {
                format!("Started in thread {}", self.thread_id.as_deref()?)
            }
            Event::Started(ThreadItem::CommandExecution { command, .. }) => format!("Running {command}"),
            Event::Started(ThreadItem::FileChange { changes, .. }) => format!("Changing {}", changes.first()?.path),
            Event::Started(ThreadItem::McpToolCall { server, tool, .. }) => format!("Calling {server}.{tool}"),
            Event::Started(ThreadItem::WebSearch { .. }) => "Searching the web".to_owned(),
            Event::SubAgentStarted { .. } => format!("Starting the sub-agent {}", source.sub_agent?),
            Event::Retrying(notice) => notice.line(),
            Event::Text { .. } if is_due => "Writing".to_owned(),
            Event::Reasoning { .. } if is_due => "Thinking".to_owned(),
            Event::Output { .. } | Event::Progress { .. } if is_due => "Waiting for a tool".to_owned(),
            _ => return None,
        };
        message.truncate(message.floor_char_boundary(MESSAGE_LIMIT));
        (self.activity, self.last_report) = (message.clone(), Some(Instant::now()));
        Some(message)
    }

    fn note_outage(&mut self, event: &Event) {
        match event {
            Event::Retrying(Notice { title, detail, .. }) => {
                let cause = detail.as_ref().unwrap_or(title).clone();
                let (since, retries) = self.outage.take().map_or((Instant::now(), 0), |was| (was.since, was.retries));
                self.outage = Some(Outage { since, retries: retries + 1, cause });
            }
            Event::Text { .. } | Event::Reasoning { .. } | Event::Started(_) => self.outage = None,
            _ => {}
        }
    }
}

impl CallerSlot {
    fn caller(&self) -> Option<Arc<Caller>> {
        lock(&self.caller).clone()
    }
}

impl Observer for CallerSlot {
    async fn event(&self, source: Source<'_>, event: Event) {
        let Some(caller) = self.caller() else { return };
        if let Event::Notice(notice) = &event
            && lock(&self.recent_notices).is_news(notice.line())
        {
            return caller.add_note(format!("Codex warns: {}", notice.line()));
        }
        if let Some(message) = lock(&caller.state).note(source, event) {
            drop(caller.outbox.try_send(ForClient::Progress(message)));
        }
    }

    async fn approve(&self, approval: Approval, withdrawal: Withdrawal) -> Decision {
        match self.ask(elicitation::approval(&approval.summary), withdrawal).await {
            Reply::Accept { .. } => Decision::Allow,
            Reply::Decline => Decision::Decline,
            Reply::Cancel => Decision::Cancel,
        }
    }

    /// A question that Codex does not wait for is part of its answer.
    async fn ask(&self, form: Form, withdrawal: Withdrawal) -> Reply {
        match self.caller().filter(|_| !form.is_aside) {
            Some(caller) => caller.put(&form, withdrawal).await,
            None => Reply::Decline,
        }
    }
}
