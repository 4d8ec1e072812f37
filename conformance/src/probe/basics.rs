//! The tests that cost nothing: errors, notifications, sessions and the version.

use anyhow::Result;
use dexly_base::wire::rpc::RpcError;
use serde_json::{Value, json};

use super::{AUTH_REQUIRED, Probe, link::Answer};
use crate::rules::Rule;

const UNKNOWN_REQUEST: &str = "_dexly_probe/request";
const UNKNOWN_NOTIFICATION: &str = "_dexly_probe/notification";

impl Probe<'_> {
    pub fn unknown_methods(&mut self) -> Result<()> {
        let answer = self.ask(UNKNOWN_REQUEST, json!({}))?;
        self.answers_unknown_methods = matches!(answer, Answer::Result(_) | Answer::Error(_));
        self.expect_error(Rule::MethodNotFound, "a request of an unknown method", &answer, RpcError::METHOD_NOT_FOUND);
        self.expect_no_effect(Rule::IgnoreNotification, UNKNOWN_NOTIFICATION, json!({}))
    }

    pub fn wrong_params(&mut self) -> Result<()> {
        for (what, params) in
            [("no `cwd`", json!({ "mcpServers": [] })), ("a number as `cwd`", json!({ "cwd": 7, "mcpServers": [] }))]
        {
            let answer = self.ask("session/new", params)?;
            self.expect_error(
                Rule::InvalidParams,
                &format!("`session/new` with {what}"),
                &answer,
                RpcError::INVALID_PARAMS,
            );
        }
        Ok(())
    }

    fn expect_error(&mut self, rule: Rule, what: &str, answer: &Answer, code: i64) {
        let Answer::Error(error) = answer else { return self.report.fail(rule, format!("{what} {answer}")) };
        self.report.pass(rule);
        if [code, AUTH_REQUIRED].contains(&error.code) {
            self.report.pass(Rule::ErrorCode);
        } else {
            self.report.fail(Rule::ErrorCode, format!("{what} got the code {}, not {code}", error.code));
        }
    }

    /// A later request shows that the agent has read the notification, and lives.
    fn expect_no_effect(&mut self, rule: Rule, method: &str, params: Value) -> Result<()> {
        self.revive()?;
        let before = self.link.stray_responses;
        self.link.notify(method, params)?;
        let later = if self.answers_unknown_methods { UNKNOWN_REQUEST } else { "session/new" };
        match self.link.request(later, self.session_params())? {
            none @ (Answer::Ended(_) | Answer::Silence(_)) => {
                self.report.fail(rule, format!("after `{method}`, a request {none}"))
            }
            _ if self.link.stray_responses > before => self.report.fail(rule, format!("`{method}` got a response")),
            _ => self.report.pass(rule),
        }
        Ok(())
    }

    fn new_session(&mut self) -> Result<Option<Value>> {
        match self.ask("session/new", self.session_params())? {
            Answer::Result(result) if result["sessionId"].is_string() => {
                self.report.pass(Rule::NewSession);
                return Ok(Some(result["sessionId"].clone()));
            }
            Answer::Error(error) if error.code == AUTH_REQUIRED => {
                self.report.skip_the_rest("the agent needs a sign-in; sign in, or give --authenticate");
                return Ok(None);
            }
            Answer::Result(_) => self.report.fail(Rule::NewSession, "`session/new` gave no session id".to_owned()),
            other => self.report.fail(Rule::NewSession, format!("`session/new` {other}")),
        }
        self.report.skip_the_rest("there is no session");
        Ok(None)
    }

    /// Returns a session that has had no turn.
    pub fn sessions(&mut self) -> Result<Option<Value>> {
        let Some(session) = self.new_session()? else { return Ok(None) };
        self.expect_no_effect(Rule::IdleCancel, "session/cancel", json!({ "sessionId": session }))?;
        self.empty_list()?;
        // The agent may have been started anew.
        let Some(session) = self.new_session()? else { return Ok(None) };
        let mut reopen = self.session_params();
        reopen["sessionId"] = session.clone();
        let own = json!({ "sessionId": session });
        let tried = [("load", &reopen), ("resume", &reopen), ("close", &own), ("delete", &own)];
        for (name, params) in tried {
            if self.advertises(name) {
                self.expect_to_exist(&format!("session/{name}"), params.clone())?;
            }
        }
        self.report.skip(Rule::AdvertisedMethod, "the agent advertises none");
        self.new_session()
    }

    fn expect_to_exist(&mut self, method: &str, params: Value) -> Result<Answer> {
        let answer = self.ask(method, params)?;
        match &answer {
            Answer::Result(_) => self.report.pass(Rule::AdvertisedMethod),
            // An agent need not store a session that has had no turn, but it can close one.
            Answer::Error(error) if error.code != RpcError::METHOD_NOT_FOUND && method != "session/close" => {
                self.report.pass(Rule::AdvertisedMethod)
            }
            other => self.report.fail(Rule::AdvertisedMethod, format!("`{method}` {other}")),
        }
        Ok(answer)
    }

    fn empty_list(&mut self) -> Result<()> {
        if !self.advertises("list") {
            self.report.skip(Rule::EmptyList, "the agent does not advertise `session/list`");
            return Ok(());
        }
        let unused = tempfile::tempdir()?;
        match self.expect_to_exist("session/list", json!({ "cwd": unused.path() }))? {
            Answer::Result(result) if result["sessions"] == json!([]) => self.report.pass(Rule::EmptyList),
            Answer::Result(_) => self.report.fail(Rule::EmptyList, "`sessions` is not an empty list".to_owned()),
            other => self.report.fail(Rule::EmptyList, format!("`session/list` {other}")),
        }
        Ok(())
    }

    pub fn other_version(&mut self) -> Result<()> {
        // It may answer in a later version than the checker knows, as codex-acp 2.14 does.
        self.link.end_judging()?;
        let problem = match self.initialize(u16::MAX)? {
            Answer::Result(result) if result["protocolVersion"] == u16::MAX => "was agreed to".to_owned(),
            Answer::Result(result) if !result["protocolVersion"].is_u64() => "got no version".to_owned(),
            Answer::Result(_) => {
                self.report.pass(Rule::ProtocolVersion);
                return Ok(());
            }
            other => other.to_string(),
        };
        self.report.fail(Rule::ProtocolVersion, format!("`initialize` with version {} {problem}", u16::MAX));
        Ok(())
    }
}
