//! Plays the agent of a recording to a live client, and holds that client to the schema and the rules.

mod player;
mod renames;
mod script;
mod verdict;

use std::{
    io::{self, Read, Write},
    mem,
};

use anyhow::{Context, Result, bail};
use dexly_base::wire::rpc::RpcError;
use dexly_codegen::methods::Sender;
use serde_json::Value;

use self::{player::Player, script::Script, verdict::Verdict};
use crate::{
    agent,
    check::ClientChecker,
    json::parse,
    rules::{Policy, Rule, Severity},
    schemas::{Catalogue, Protocol},
    transcript::{Transcript, protocol_of},
};

pub struct Mock<'a> {
    player: Player,
    checker: ClientChecker<'a>,
    policy: &'a Policy,
    pub protocol: Protocol,
}

impl<'a> Mock<'a> {
    pub fn new(
        catalogue: &'a Catalogue,
        transcript: &Transcript<'_>,
        connection: usize,
        policy: &'a Policy,
    ) -> Result<Self> {
        let script = Script::load(transcript, connection)?;
        let protocol = match transcript.protocol {
            // Each connection of a port may be to another agent.
            Protocol::Bridge => {
                let shown = script.steps.iter().find_map(|step| protocol_of(catalogue, &step.message));
                shown
                    .with_context(|| format!("{}: no message of that connection shows its protocol", transcript.name))?
            }
            protocol => protocol,
        };
        let checker = ClientChecker::new(catalogue.of(protocol), policy);
        Ok(Self { player: Player::new(&transcript.name, script), checker, policy, protocol })
    }

    /// Whether the client kept the rules, and the script to its end. `tell` hears of each fault at once. What fails
    /// the run comes as a violation, and the rest as notices.
    pub fn run(mut self, input: impl Read, mut output: impl Write, tell: impl FnMut(Severity, &str)) -> Result<bool> {
        let mut verdict = Verdict::new(self.policy, tell);
        self.player.play();
        let mut written = self.flush(&mut output, &mut verdict);
        let hear = |json: &str| {
            let messages = match parse(json).unwrap_or_default() {
                Value::Array(batch) if !batch.is_empty() => batch,
                message => vec![message],
            };
            for message in &messages {
                self.hear(message, &mut verdict);
                written = self.flush(&mut output, &mut verdict);
            }
        };
        agent::read_lines(input, hear, |_| Ok(()))?;
        self.player.finish();
        self.flush(&mut io::sink(), &mut verdict)?;
        if let Some(error) = self.checker.error {
            bail!(error);
        }
        verdict.add_findings(&self.checker.finish());
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(verdict.passes()),
        }
    }

    fn hear(&mut self, message: &Value, verdict: &mut Verdict<'_, impl FnMut(Severity, &str)>) {
        let findings = self.checker.message(Sender::Client, message);
        verdict.add_findings(&findings);
        let is_request = message.get("method").is_some() && message.get("id").is_some();
        let line = self.checker.line();
        match findings.iter().find(|finding| finding.line == line && self.policy.fails_on(finding.rule)) {
            // The script stays where it is, so the client may try again.
            Some(finding) if is_request => {
                let code = match finding.rule {
                    Rule::UnknownMethod | Rule::WrongSender => RpcError::METHOD_NOT_FOUND,
                    _ if finding.pointer.starts_with("/params") => RpcError::INVALID_PARAMS,
                    _ => RpcError::INVALID_REQUEST,
                };
                self.player.answer_with_error(&message["id"], &RpcError::new(code, verdict::describe(finding)));
            }
            // Nothing can be refused, and the client would wait for ever if the script did.
            _ => self.player.hear(message),
        }
    }

    fn flush(
        &mut self,
        output: &mut impl Write,
        verdict: &mut Verdict<'_, impl FnMut(Severity, &str)>,
    ) -> io::Result<()> {
        for departure in self.player.departures.drain(..) {
            verdict.fail(&departure);
        }
        let outbox = mem::take(&mut self.player.outbox);
        for message in &outbox {
            verdict.add_findings(&self.checker.message(Sender::Agent, message));
        }
        for message in outbox {
            match message {
                // The agent printed something that was no message.
                Value::String(text) => writeln!(output, "{text}")?,
                message => writeln!(output, "{message}")?,
            }
        }
        output.flush()
    }
}
