//! The tests that cost nothing: errors, notifications, sessions and the version.

use anyhow::Result;
use dexly_base::wire::rpc::RpcError;
use dexly_schema::{
    Params,
    acp::{
        CancelNotification, CloseSessionRequest, DeleteSessionRequest, ListSessionsRequest, NewSessionRequest,
        SessionId,
    },
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{AUTH_REQUIRED, Probe, UNKNOWN_NOTIFICATION, UNKNOWN_REQUEST, link::Answer};
use crate::{json::integer, rules::Rule};

impl Probe<'_> {
    pub fn unknown_methods(&mut self) -> Result<()> {
        self.restart_if_ended()?;
        let answer = self.link.request(UNKNOWN_REQUEST, &Map::new())?;
        self.answers_unknown_methods = matches!(answer, Answer::Result(_) | Answer::Error(_));
        self.expect_error(Rule::MethodNotFound, "a request of an unknown method", &answer, RpcError::METHOD_NOT_FOUND);
        self.expect_no_effect(Rule::IgnoreNotification, UNKNOWN_NOTIFICATION, &Map::new())
    }

    pub fn wrong_params(&mut self) -> Result<()> {
        self.expect_refused_session("no `cwd`", &json!({ "mcpServers": [] }))?;
        self.expect_refused_session("a number as `cwd`", &json!({ "cwd": 7, "mcpServers": [] }))
    }

    fn expect_refused_session(&mut self, fault: &str, params: &Value) -> Result<()> {
        self.restart_if_ended()?;
        let answer = self.link.request(NewSessionRequest::METHOD, params)?;
        let what = format!("`session/new` with {fault}");
        self.expect_error(Rule::InvalidParams, &what, &answer, RpcError::INVALID_PARAMS);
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
    fn expect_no_effect(&mut self, rule: Rule, method: &str, params: &impl Serialize) -> Result<()> {
        self.restart_if_ended()?;
        let before = self.link.stray_responses;
        self.link.notify(method, params)?;
        let later = if self.answers_unknown_methods { UNKNOWN_REQUEST } else { NewSessionRequest::METHOD };
        match self.link.request(later, &self.new_session_request())? {
            none @ (Answer::Ended(_) | Answer::Silence(_)) => {
                self.report.fail(rule, format!("after `{method}`, a request {none}"))
            }
            _ if self.link.stray_responses > before => self.report.fail(rule, format!("`{method}` got a response")),
            _ => self.report.pass(rule),
        }
        Ok(())
    }

    fn new_session(&mut self) -> Result<Option<SessionId>> {
        match self.ask(&self.new_session_request())? {
            Answer::Result(ref result) if let Some(id) = result["sessionId"].as_str() => {
                self.report.pass(Rule::NewSession);
                return Ok(Some(id.to_owned().into()));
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
    pub fn sessions(&mut self) -> Result<Option<SessionId>> {
        let Some(session) = self.new_session()? else { return Ok(None) };
        self.expect_no_effect(Rule::IdleCancel, CancelNotification::METHOD, &CancelNotification::new(session))?;
        self.empty_list()?;
        // The agent may have been started anew.
        let Some(session) = self.new_session()? else { return Ok(None) };
        self.try_if_advertised(&self.load_request(&session))?;
        self.try_if_advertised(&self.resume_request(&session))?;
        self.try_if_advertised(&CloseSessionRequest::new(session.clone()))?;
        self.try_if_advertised(&DeleteSessionRequest::new(session))?;
        self.report.skip(Rule::AdvertisedMethod, "the agent advertises none");
        self.new_session()
    }

    fn try_if_advertised<P: Params>(&mut self, params: &P) -> Result<()> {
        if self.advertises::<P>() {
            self.expect_to_exist(params)?;
        }
        Ok(())
    }

    fn expect_to_exist<P: Params>(&mut self, params: &P) -> Result<Answer> {
        let method = P::METHOD;
        let answer = self.ask(params)?;
        match &answer {
            Answer::Result(_) => self.report.pass(Rule::AdvertisedMethod),
            // An agent need not store a session that has had no turn, but it can close one.
            Answer::Error(error)
                if error.code != RpcError::METHOD_NOT_FOUND && method != CloseSessionRequest::METHOD =>
            {
                self.report.pass(Rule::AdvertisedMethod)
            }
            other => self.report.fail(Rule::AdvertisedMethod, format!("`{method}` {other}")),
        }
        Ok(answer)
    }

    fn empty_list(&mut self) -> Result<()> {
        if !self.advertises::<ListSessionsRequest>() {
            self.report.skip(Rule::EmptyList, "the agent does not advertise `session/list`");
            return Ok(());
        }
        let unused = tempfile::tempdir()?;
        let request = ListSessionsRequest { cwd: Some(unused.path().display().to_string()), ..Default::default() };
        match self.expect_to_exist(&request)? {
            Answer::Result(result) if result["sessions"].as_array().is_some_and(Vec::is_empty) => {
                self.report.pass(Rule::EmptyList)
            }
            Answer::Result(_) => self.report.fail(Rule::EmptyList, "`sessions` is not an empty list".to_owned()),
            other => self.report.fail(Rule::EmptyList, format!("`session/list` {other}")),
        }
        Ok(())
    }

    pub fn other_version(&mut self) -> Result<()> {
        // It may answer in a later version than the checker knows, as codex-acp 2.14 does.
        self.link.end_judging()?;
        let problem = match self.initialize(u16::MAX)? {
            Answer::Result(result) if integer(&result["protocolVersion"]) == Some(u16::MAX.into()) => {
                "was agreed to".to_owned()
            }
            Answer::Result(result) if integer(&result["protocolVersion"]).is_none_or(i64::is_negative) => {
                "got no version".to_owned()
            }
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
