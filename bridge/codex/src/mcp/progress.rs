//! What a call reports while Codex works, and whether Codex can reach the model. Pure.

use std::time::{Duration, Instant};

use dexly_schema::codex::ThreadItem;

use crate::app_server::{Event, Notice, Source};

/// Between reports of streamed text, which only show that the turn is alive.
const STREAM_REPORT_INTERVAL: Duration = Duration::from_secs(1);
const MESSAGE_LIMIT: usize = 200;

#[derive(Default)]
pub struct Progress {
    last_report: Option<Report>,
    outage: Option<Outage>,
}

struct Report {
    message: String,
    at: Instant,
}

/// Codex is asking the model again and again.
#[derive(Clone)]
pub struct Outage {
    pub since: Instant,
    pub cause: String,
    retries: u32,
}

impl Progress {
    /// Returns what to report about the event, if anything.
    pub fn note(&mut self, source: Source<'_>, event: Event, thread_id: Option<&str>, now: Instant) -> Option<String> {
        if source.sub_agent.is_none() {
            self.note_outage(&event, now);
        }
        let is_due = self.last_report.as_ref().is_none_or(|last| now - last.at >= STREAM_REPORT_INTERVAL);
        let mut message = match event {
            Event::Started(ThreadItem::UserMessage { .. }) => format!("Started in thread {}", thread_id?),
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
        self.last_report = Some(Report { message: message.clone(), at: now });
        Some(message)
    }

    /// What to report when nothing has happened.
    pub fn quiet_report(&self) -> String {
        format!("Still: {}", self.last_report.as_ref().map_or("Starting", |last| &last.message))
    }

    /// Only from the second retry on. After one, the model may only be slow.
    pub fn outage(&self) -> Option<&Outage> {
        self.outage.as_ref().filter(|outage| outage.retries > 1)
    }

    fn note_outage(&mut self, event: &Event, now: Instant) {
        match event {
            Event::Retrying(Notice { title, detail, .. }) => {
                let outage = self.outage.get_or_insert(Outage { since: now, cause: String::new(), retries: 0 });
                outage.cause = detail.as_ref().unwrap_or(title).clone();
                outage.retries += 1;
            }
            Event::Text { .. } | Event::Reasoning { .. } | Event::Started(_) => self.outage = None,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn retry(cause: &str) -> Event {
        Event::Retrying(Notice::warning("Reconnecting", Some(cause.to_owned())))
    }

    fn text() -> Event {
        Event::Text { item_id: "m".into(), delta: "word".into() }
    }

    #[test]
    fn an_outage_counts_from_the_first_retry_once_there_is_a_second() {
        let mut progress = Progress::default();
        let first = Instant::now();
        progress.note(Source::default(), retry("slow"), None, first);
        assert!(progress.outage().is_none());
        progress.note(Source::default(), retry("refused"), None, first + Duration::from_secs(5));
        assert_eq!(progress.outage().unwrap().since, first);
        assert_eq!(progress.outage().unwrap().cause, "refused");
    }

    #[test]
    fn the_models_text_ends_an_outage() {
        let mut progress = Progress::default();
        for event in [retry("refused"), retry("refused"), text()] {
            progress.note(Source::default(), event, None, Instant::now());
        }
        assert!(progress.outage().is_none());
    }

    #[test]
    fn streamed_text_is_reported_once_in_an_interval() {
        let mut progress = Progress::default();
        let start = Instant::now();
        let mut report_after = |delay| progress.note(Source::default(), text(), None, start + delay);
        assert_eq!(report_after(Duration::ZERO).as_deref(), Some("Writing"));
        assert_eq!(report_after(STREAM_REPORT_INTERVAL / 2), None);
        assert_eq!(report_after(STREAM_REPORT_INTERVAL).as_deref(), Some("Writing"));
    }
}
