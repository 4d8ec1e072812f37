//! The tests that send a prompt.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Probe, link::Answer};
use crate::rules::Rule;

/// In a quicker turn, the answer and the cancel could cross.
const SHORTEST_TURN: Duration = Duration::from_secs(1);
const CANCEL_AFTER: Duration = Duration::from_millis(300);
/// For updates that come too late.
const AFTERMATH: Duration = Duration::from_millis(500);
const CANCEL_RULES: [Rule; 2] = [Rule::CancelledTurn, Rule::UpdateAfterCancel];

impl Probe<'_> {
    pub fn turns(&mut self, session: &Value, text: &str) -> Result<()> {
        let prompt = |session: &Value| json!({ "sessionId": session, "prompt": [{ "type": "text", "text": text }] });
        self.link.updates.clear();
        let started = Instant::now();
        match self.link.request("session/prompt", prompt(session))? {
            Answer::Result(result) => {
                if !result["stopReason"].is_string() {
                    self.report.fail(Rule::PromptTurn, "`session/prompt` got no stop reason".to_owned());
                }
                [Rule::PromptTurn, Rule::UnknownToolCall].into_iter().for_each(|rule| self.report.pass(rule));
            }
            other => {
                self.report.fail(Rule::PromptTurn, format!("`session/prompt` {other}"));
                self.report.skip_the_rest("no turn was completed");
                return Ok(());
            }
        }
        let has_replied = self.link.updates.contains("agent_message_chunk");
        if started.elapsed() < SHORTEST_TURN || !self.cancel(session, prompt(session))? {
            for rule in CANCEL_RULES {
                self.report.skip(rule, "the turn was too quick to cancel; give a prompt that takes a few seconds");
            }
        }
        match self.ask("session/prompt", prompt(&json!("00000000-0000-7000-8000-000000000000")))? {
            Answer::Error(_) => self.report.pass(Rule::RefuseUnknownSession),
            other => self.report.fail(Rule::RefuseUnknownSession, format!("a prompt for an unknown session {other}")),
        }
        self.load(session, has_replied)?;
        self.resume(session)
    }

    /// Whether the turn was still running. The checker judges how it ended.
    fn cancel(&mut self, session: &Value, prompt: Value) -> Result<bool> {
        let id = self.link.send("session/prompt", prompt)?;
        if !matches!(self.link.wait(Some(id), CANCEL_AFTER)?, Answer::Silence(_)) {
            return Ok(false);
        }
        self.link.notify("session/cancel", json!({ "sessionId": session }))?;
        match self.link.wait(Some(id), self.link.timeout)? {
            Answer::Result(_) | Answer::Error(_) => CANCEL_RULES.into_iter().for_each(|rule| self.report.pass(rule)),
            other => {
                self.report.fail(Rule::CancelledTurn, format!("the cancelled prompt {other}"));
                self.report.skip(Rule::UpdateAfterCancel, "the cancelled turn did not end");
            }
        }
        self.link.wait(None, AFTERMATH)?;
        Ok(true)
    }

    /// On a new connection. Returns `None` if the agent lacks the method.
    fn reopen(&mut self, rule: Rule, name: &str, session: &Value) -> Result<Option<Answer>> {
        if !self.advertises(name) {
            self.report.skip(rule, &format!("the agent does not advertise `session/{name}`"));
            return Ok(None);
        }
        self.handshake()?;
        let mut params = self.session_params();
        params["sessionId"] = session.clone();
        self.link.updates.clear();
        self.link.request(&format!("session/{name}"), params).map(Some)
    }

    fn load(&mut self, session: &Value, has_replied: bool) -> Result<()> {
        match self.reopen(Rule::LoadReplay, "load", session)? {
            Some(Answer::Result(_)) => {
                let owed = ["user_message_chunk"].into_iter().chain(has_replied.then_some("agent_message_chunk"));
                for kind in owed.filter(|kind| !self.link.updates.contains(*kind)) {
                    self.report.fail(Rule::LoadReplay, format!("`session/load` was answered before any `{kind}`"));
                }
                self.report.pass(Rule::LoadReplay);
            }
            Some(other) => self.report.fail(Rule::LoadReplay, format!("`session/load` {other}")),
            None => {}
        }
        Ok(())
    }

    fn resume(&mut self, session: &Value) -> Result<()> {
        match self.reopen(Rule::ReplayOnResume, "resume", session)? {
            Some(Answer::Result(_)) => self.report.pass(Rule::ReplayOnResume),
            Some(other) => {
                self.report.fail(Rule::AdvertisedMethod, format!("`session/resume` of a session with a turn {other}"));
                self.report.skip(Rule::ReplayOnResume, "the session was not resumed");
            }
            None => {}
        }
        Ok(())
    }
}
