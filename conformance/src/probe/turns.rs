//! The tests that send a prompt.

use std::time::{Duration, Instant};

use anyhow::Result;
use dexly_schema::{
    Params,
    acp::{CancelNotification, ContentBlock, PromptRequest, SessionId, TextContent},
};

use super::{Probe, UNKNOWN_SESSION, link::Answer};
use crate::rules::Rule;

/// In a quicker turn, the answer and the cancel could cross.
pub const SHORTEST_TURN: Duration = Duration::from_secs(1);
pub const CANCEL_AFTER: Duration = Duration::from_millis(300);
/// For updates that come too late.
const LATE_UPDATE_WAIT: Duration = Duration::from_millis(500);
const CANCEL_RULES: [Rule; 2] = [Rule::CancelledTurn, Rule::UpdateAfterCancel];

impl Probe<'_> {
    pub fn turns(&mut self, session: &SessionId, text: &str) -> Result<()> {
        let prompt = PromptRequest::new(vec![ContentBlock::Text(TextContent::new(text.to_owned()))], session.clone());
        self.link.updates.clear();
        let started = Instant::now();
        match self.link.call(&prompt)? {
            Answer::Result(result) => {
                if !result["stopReason"].is_string() {
                    self.report.fail(Rule::PromptTurn, "`session/prompt` got no stop reason".to_owned());
                }
                self.report.pass(Rule::PromptTurn);
                self.report.pass(Rule::UnknownToolCall);
            }
            other => {
                self.report.fail(Rule::PromptTurn, format!("`session/prompt` {other}"));
                self.report.skip_the_rest("no turn was completed");
                return Ok(());
            }
        }
        let has_replied = self.link.updates.contains("agent_message_chunk");
        if started.elapsed() < SHORTEST_TURN || !self.cancel(&prompt)? {
            for rule in CANCEL_RULES {
                self.report.skip(rule, "the turn was too quick to cancel; give a prompt that takes a few seconds");
            }
        }
        match self.ask(&PromptRequest { session_id: UNKNOWN_SESSION.to_owned().into(), ..prompt })? {
            Answer::Error(_) => self.report.pass(Rule::RefuseUnknownSession),
            other => self.report.fail(Rule::RefuseUnknownSession, format!("a prompt for an unknown session {other}")),
        }
        self.load(session, has_replied)?;
        self.resume(session)
    }

    /// Whether the turn was still running. The checker judges how it ended.
    fn cancel(&mut self, prompt: &PromptRequest) -> Result<bool> {
        let id = self.link.send(PromptRequest::METHOD, prompt)?;
        if !matches!(self.link.wait(Some(id), CANCEL_AFTER)?, Answer::Silence(_)) {
            return Ok(false);
        }
        self.link.notify(CancelNotification::METHOD, &CancelNotification::new(prompt.session_id.clone()))?;
        match self.link.wait(Some(id), self.link.timeout)? {
            Answer::Result(_) | Answer::Error(_) => {
                for rule in CANCEL_RULES {
                    self.report.pass(rule);
                }
            }
            other => {
                self.report.fail(Rule::CancelledTurn, format!("the cancelled prompt {other}"));
                self.report.skip(Rule::UpdateAfterCancel, "the cancelled turn did not end");
            }
        }
        self.link.wait(None, LATE_UPDATE_WAIT)?;
        Ok(true)
    }

    /// On a new connection. Returns `None` if the agent lacks the method.
    fn reopen<P: Params>(&mut self, rule: Rule, request: &P) -> Result<Option<Answer>> {
        if !self.advertises::<P>() {
            self.report.skip(rule, &format!("the agent does not advertise `{}`", P::METHOD));
            return Ok(None);
        }
        self.handshake()?;
        self.link.updates.clear();
        self.link.call(request).map(Some)
    }

    fn load(&mut self, session: &SessionId, has_replied: bool) -> Result<()> {
        match self.reopen(Rule::LoadReplay, &self.load_request(session))? {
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

    fn resume(&mut self, session: &SessionId) -> Result<()> {
        match self.reopen(Rule::ReplayOnResume, &self.resume_request(session))? {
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
