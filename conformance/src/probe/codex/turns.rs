//! The tests that send Codex a prompt.

use std::time::Instant;

use anyhow::Result;
use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, TurnInterruptParams, TurnStartParams, UserInput};
use serde_json::Value;

use super::CodexProbe;
use crate::{
    json::{items, printable},
    probe::{
        link::Answer,
        turns::{CANCEL_AFTER, SHORTEST_TURN},
    },
    rules::Rule,
};

const TOO_QUICK: &str = "the turn was too quick to interrupt; give a prompt that takes a few seconds";

impl CodexProbe<'_> {
    pub fn turns(&mut self, thread: &str, prompt: &str) -> Result<()> {
        let started = Instant::now();
        let problem = match self.start_turn(thread, prompt)? {
            Ok(_) => self.wrong_ending("completed")?,
            Err(problem) => Some(problem),
        };
        if let Some(problem) = problem {
            self.report.fail(Rule::CompletedTurn, problem);
            self.report.skip_the_rest("no turn was completed");
            return Ok(());
        }
        // Until the checker finds otherwise.
        for rule in [Rule::CompletedTurn, Rule::TurnOrder, Rule::ItemOrder] {
            self.report.pass(rule);
        }
        if started.elapsed() < SHORTEST_TURN {
            self.report.skip(Rule::InterruptedTurn, TOO_QUICK);
        } else {
            self.interrupt(thread, prompt)?;
        }
        self.resume(thread)
    }

    /// The turn's id, or why there is none.
    fn start_turn(&mut self, thread: &str, prompt: &str) -> Result<Result<String, String>> {
        let input = vec![UserInput::Text { text: prompt.to_owned() }];
        // Whatever the user's config says, nothing may let a command out of the sandbox.
        let params = TurnStartParams {
            approval_policy: Some(AskForApproval::Never),
            approvals_reviewer: Some(ApprovalsReviewer::User),
            ..TurnStartParams::new(input, thread.to_owned())
        };
        self.link.watch_thread(thread);
        Ok(match self.link.call(&params)? {
            Answer::Result(ref result) if let Some(id) = result["turn"]["id"].as_str() => Ok(id.to_owned()),
            Answer::Result(_) => Err("`turn/start` gave no turn id".to_owned()),
            other => Err(format!("`turn/start` {other}")),
        })
    }

    /// Waits for the turn's end, and says what is wrong with it.
    fn wrong_ending(&mut self, status: &str) -> Result<Option<String>> {
        Ok(match self.link.wait_for_turn(self.link.timeout)? {
            Answer::Result(turn) if turn["status"] == status => None,
            Answer::Result(turn) => Some(format!("the turn ended as {}, not as \"{status}\"", ending(&turn))),
            other => Some(format!("the wait for `turn/completed` {other}")),
        })
    }

    fn interrupt(&mut self, thread: &str, prompt: &str) -> Result<()> {
        let rule = Rule::InterruptedTurn;
        let turn = match self.start_turn(thread, prompt)? {
            Ok(turn) => turn,
            Err(problem) => {
                self.report.fail(Rule::CompletedTurn, format!("the second {problem}"));
                self.report.skip(rule, "there was no turn to interrupt");
                return Ok(());
            }
        };
        if let Answer::Result(_) = self.link.wait_for_turn(CANCEL_AFTER)? {
            self.report.skip(rule, TOO_QUICK);
            return Ok(());
        }
        let problem = match self.link.call(&TurnInterruptParams { thread_id: thread.to_owned(), turn_id: turn })? {
            Answer::Result(_) => self.wrong_ending("interrupted")?,
            other => Some(format!("`turn/interrupt` {other}")),
        };
        match problem {
            Some(problem) => self.report.fail(rule, problem),
            None => self.report.pass(rule),
        }
        Ok(())
    }

    fn resume(&mut self, thread: &str) -> Result<()> {
        if !self.handshake()? {
            return Ok(());
        }
        let params = self.resume_params(thread);
        let problem = match self.link.call(&params)? {
            Answer::Result(result) if result["thread"]["id"] != thread => "gave another thread".to_owned(),
            Answer::Result(result) if items(&result["thread"]["turns"]).next().is_none() => "gave no turns".to_owned(),
            Answer::Result(_) => {
                self.report.pass(Rule::ResumeThread);
                return Ok(());
            }
            other => other.to_string(),
        };
        self.report.fail(Rule::ResumeThread, format!("`thread/resume` in a new process {problem}"));
        Ok(())
    }
}

fn ending(turn: &Value) -> String {
    let status = printable(&turn["status"].to_string());
    match turn["error"]["message"].as_str() {
        Some(cause) => format!("{status} ({})", printable(cause)),
        None => status,
    }
}
