//! Drives a Codex app-server. These tests cost nothing: the handshake, errors, and a thread with no turn.

mod turns;

use anyhow::Result;
use dexly_schema::{
    Params,
    codex::{ClientInfo, InitializeParams, SandboxMode, ThreadListParams, ThreadResumeParams, ThreadStartParams},
};
use serde_json::{Map, json};

use super::{
    CLIENT_NAME, Report, UNKNOWN_NOTIFICATION, UNKNOWN_REQUEST, UNKNOWN_SESSION,
    link::{Answer, Link},
};
use crate::rules::Rule;

pub struct CodexProbe<'a> {
    pub link: &'a mut Link,
    pub report: &'a mut Report,
    /// An empty folder.
    pub workspace: String,
}

impl CodexProbe<'_> {
    /// Whether the agent could be probed.
    pub fn run(&mut self, prompt: Option<&str>) -> Result<bool> {
        if !self.handshake()? {
            return Ok(false);
        }
        let again = self.link.call(&initialize_params())?;
        self.expect_error(Rule::RefuseSecondInitialize, "a second `initialize`", &again);
        self.wrong_calls()?;
        self.unknown_notification()?;
        if let Some(thread) = self.new_thread()? {
            match prompt {
                Some(prompt) => self.turns(&thread, prompt)?,
                None => self.report.skip_the_rest("it needs --prompt"),
            }
        }
        self.link.restart()?;
        let early = self.link.call(&ThreadListParams::default())?;
        self.expect_error(Rule::RefuseUninitialized, "`thread/list` before `initialize`", &early);
        Ok(true)
    }

    /// Starts the agent anew.
    fn handshake(&mut self) -> Result<bool> {
        self.link.restart()?;
        let answer = self.link.call(&initialize_params())?;
        if !matches!(answer, Answer::Result(_)) {
            self.report.fail(Rule::Handshake, format!("`initialize` {answer}"));
            self.report.skip_the_rest("the handshake failed");
            return Ok(false);
        }
        self.link.notify("initialized", &Map::new())?;
        self.report.pass(Rule::Handshake);
        self.report.pass_what_the_checker_sees();
        Ok(true)
    }

    /// An agent that one test has ended is started again for the next.
    fn live_link(&mut self) -> Result<&mut Link> {
        if self.link.has_ended() {
            self.handshake()?;
        }
        Ok(self.link)
    }

    /// Codex has the code -32600 for all of these, so any code will do.
    fn expect_error(&mut self, rule: Rule, what: &str, answer: &Answer) {
        match answer {
            Answer::Error(_) => self.report.pass(rule),
            other => self.report.fail(rule, format!("{what} {other}")),
        }
    }

    fn wrong_calls(&mut self) -> Result<()> {
        let answer = self.live_link()?.request(UNKNOWN_REQUEST, &Map::new())?;
        self.expect_error(Rule::MethodNotFound, "a request of an unknown method", &answer);

        // The method only reads, in case the agent takes these params.
        let answer = self.live_link()?.request(ThreadListParams::METHOD, &json!({ "cursor": 7 }))?;
        self.expect_error(Rule::InvalidParams, "`thread/list` with a number as `cursor`", &answer);

        let resume = self.resume_params(UNKNOWN_SESSION);
        let answer = self.live_link()?.call(&resume)?;
        self.expect_error(Rule::RefuseUnknownThread, "`thread/resume` of an unknown thread", &answer);
        Ok(())
    }

    /// A later request shows that the agent has read the notification, and lives.
    fn unknown_notification(&mut self) -> Result<()> {
        let before = self.live_link()?.stray_responses;
        self.link.notify(UNKNOWN_NOTIFICATION, &Map::new())?;
        let rule = Rule::IgnoreNotification;
        match self.link.call(&initialize_params())? {
            none @ (Answer::Ended(_) | Answer::Silence(_)) => {
                self.report.fail(rule, format!("after `{UNKNOWN_NOTIFICATION}`, a request {none}"))
            }
            _ if self.link.stray_responses > before => {
                self.report.fail(rule, format!("`{UNKNOWN_NOTIFICATION}` got a response"))
            }
            _ => self.report.pass(rule),
        }
        Ok(())
    }

    /// Returns a thread only if the agent says that it is read-only, so that no other gets a prompt.
    fn new_thread(&mut self) -> Result<Option<String>> {
        let params = ThreadStartParams {
            cwd: Some(self.workspace.clone()),
            sandbox: Some(SandboxMode::ReadOnly),
            ..Default::default()
        };
        let problem = match self.live_link()?.call(&params)? {
            Answer::Result(result) => match result["thread"]["id"].as_str() {
                None => "gave no thread id".to_owned(),
                Some(_) if result["sandbox"]["type"] != "readOnly" => "did not give a read-only sandbox".to_owned(),
                Some(id) => {
                    self.report.pass(Rule::NewThread);
                    return Ok(Some(id.to_owned()));
                }
            },
            other => other.to_string(),
        };
        self.report.fail(Rule::NewThread, format!("`thread/start` {problem}"));
        self.report.skip_the_rest("there is no read-only thread");
        Ok(None)
    }

    fn resume_params(&self, thread: &str) -> ThreadResumeParams {
        ThreadResumeParams {
            cwd: Some(self.workspace.clone()),
            sandbox: Some(SandboxMode::ReadOnly),
            ..ThreadResumeParams::new(thread.to_owned())
        }
    }
}

fn initialize_params() -> InitializeParams {
    InitializeParams::new(ClientInfo::new(CLIENT_NAME.to_owned(), env!("CARGO_PKG_VERSION").to_owned()))
}
