//! Drives a live ACP agent or Codex app-server. Some rules are tried directly, and the checker judges all that the agent said.

mod basics;
mod codex;
mod link;
mod report;
mod turns;

use std::{ffi::OsString, path::PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use dexly_codegen::methods::Sender;
use dexly_schema::{
    Params,
    acp::{
        AuthenticateRequest, Implementation, InitializeRequest, LoadSessionRequest, NewSessionRequest,
        ResumeSessionRequest, SessionId,
    },
};
use serde_json::Value;

pub use self::report::Report;
use self::{
    codex::CodexProbe,
    link::{Answer, Link},
};
use crate::{
    check::check,
    json::integer,
    rules::{Policy, Rule},
    schemas::{Catalogue, Protocol},
    transcript::{Hints, Sides, Transcript},
};

/// ACP's code for "authentication required".
const AUTH_REQUIRED: i64 = -32000;
const CLIENT_NAME: &str = "dexly-conformance";
const UNKNOWN_REQUEST: &str = "_dexly_probe/request";
const UNKNOWN_NOTIFICATION: &str = "_dexly_probe/notification";
const UNKNOWN_SESSION: &str = "00000000-0000-7000-8000-000000000000";

#[derive(Clone, Copy, ValueEnum)]
enum AgentProtocol {
    Acp,
    Codex,
}

#[derive(Args)]
pub struct Options {
    /// [default: codex if an argument of the agent is `app-server`, or else acp]
    #[arg(long)]
    protocol: Option<AgentProtocol>,
    /// Also try turns, with this prompt. It is sent up to three times, which may cost money
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// Call ACP's `authenticate` with this method after each handshake
    #[arg(long, value_name = "ID")]
    authenticate: Option<String>,
    /// How long the agent may take over one request
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Keep a scrubbed transcript, which has the lines that findings name
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// The agent, with its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Options {
    pub fn protocol(&self) -> Protocol {
        match self.protocol {
            Some(AgentProtocol::Codex) => Protocol::Codex,
            None if self.command.iter().skip(1).any(|argument| argument == "app-server") => Protocol::Codex,
            Some(AgentProtocol::Acp) | None => Protocol::Acp,
        }
    }
}

/// For an ACP agent.
struct Probe<'a> {
    options: &'a Options,
    link: &'a mut Link,
    report: &'a mut Report,
    /// An empty folder, so that the agent has nothing of the user's to read.
    workspace: String,
    capabilities: Value,
    answers_unknown_methods: bool,
}

pub fn run(catalogue: &Catalogue, options: &Options, policy: &Policy) -> Result<Report> {
    let folder = tempfile::Builder::new().prefix("dexly-probe-").tempdir()?;
    let workspace = folder.path().display().to_string();
    let protocol = options.protocol();
    let mut link = Link::new(options)?;
    let mut report = Report::new(options, policy);
    let has_shaken_hands = if protocol == Protocol::Codex {
        ensure!(options.authenticate.is_none(), "--authenticate is for ACP; sign in with `codex login`");
        CodexProbe { link: &mut link, report: &mut report, workspace }.run(options.prompt.as_deref())?
    } else {
        let mut probe = Probe {
            options,
            link: &mut link,
            report: &mut report,
            workspace,
            capabilities: Value::Null,
            answers_unknown_methods: false,
        };
        probe.run()?
    };
    let hints = Hints { protocol: Some(protocol), from: Some(Sides::Both) };
    let transcript = Transcript::read("probe", link.finish()?, catalogue, hints)?;
    let findings = check(catalogue, &transcript, &Policy::default())?;
    // Some of our own requests are wrong on purpose.
    for finding in findings.listed.iter().filter(|finding| finding.culprit != Sender::Client) {
        report.fail(finding.rule, format!("line {}: {}", finding.line, finding.sentence()));
    }
    for error in findings.errors.into_iter().filter(|_| has_shaken_hands) {
        report.fail(Rule::OnlyMessages, error);
    }
    Ok(report)
}

impl Probe<'_> {
    /// Whether the agent could be probed.
    fn run(&mut self) -> Result<bool> {
        if !self.handshake()? {
            return Ok(false);
        }
        self.unknown_methods()?;
        self.wrong_params()?;
        if let Some(session) = self.sessions()? {
            match &self.options.prompt {
                Some(prompt) => self.turns(&session, prompt)?,
                None => self.report.skip_the_rest("it needs --prompt"),
            }
        }
        self.other_version()?;
        Ok(true)
    }

    /// Starts the agent anew.
    fn initialize(&mut self, version: u16) -> Result<Answer> {
        self.link.restart()?;
        let client_info = Some(Implementation::new(CLIENT_NAME.into(), env!("CARGO_PKG_VERSION").into()));
        self.link.call(&InitializeRequest { client_info, ..InitializeRequest::new(version.into()) })
    }

    /// Whether the agent can be probed.
    fn handshake(&mut self) -> Result<bool> {
        let problem = match self.initialize(1)? {
            Answer::Result(result) if integer(&result["protocolVersion"]) == Some(1) => {
                self.capabilities = result["agentCapabilities"].clone();
                self.report.pass(Rule::Handshake);
                self.report.pass_what_the_checker_sees();
                if let Some(method) = &self.options.authenticate {
                    let answer = self.link.call(&AuthenticateRequest::new(method.clone().into()))?;
                    ensure!(matches!(answer, Answer::Result(_)), "`authenticate` {answer}");
                }
                return Ok(true);
            }
            Answer::Result(_) => "did not agree to version 1, the only one that is probed".to_owned(),
            error @ Answer::Error(_) => format!("{error}; a Codex app-server needs --protocol codex"),
            other => other.to_string(),
        };
        self.report.fail(Rule::Handshake, format!("`initialize` {problem}"));
        self.report.skip_the_rest("the handshake failed");
        Ok(false)
    }

    /// An agent that one test has ended is started again for the next.
    fn restart_if_ended(&mut self) -> Result<()> {
        if self.link.has_ended() {
            self.handshake()?;
        }
        Ok(())
    }

    fn ask<P: Params>(&mut self, params: &P) -> Result<Answer> {
        self.restart_if_ended()?;
        self.link.call(params)
    }

    fn new_session_request(&self) -> NewSessionRequest {
        NewSessionRequest::new(self.workspace.clone(), Vec::new())
    }

    fn load_request(&self, session: &SessionId) -> LoadSessionRequest {
        LoadSessionRequest::new(self.workspace.clone(), Vec::new(), session.clone())
    }

    fn resume_request(&self, session: &SessionId) -> ResumeSessionRequest {
        ResumeSessionRequest::new(self.workspace.clone(), session.clone())
    }

    /// `P` is one of the optional `session/` methods.
    fn advertises<P: Params>(&self) -> bool {
        match P::METHOD.trim_start_matches("session/") {
            "load" => self.capabilities["loadSession"] == true,
            name => self.capabilities["sessionCapabilities"][name].is_object(),
        }
    }
}
