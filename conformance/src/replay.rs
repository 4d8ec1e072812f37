//! Plays both sides of a transcript through a real `dexly`. This program is the extension, and the host starts it again as the agent.

use std::{
    env,
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Write},
    path::Path,
    process::Command,
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use dexly_base::wire::rpc;
use dexly_codegen::methods::Sender;
use dexly_schema::{
    bridge::{AgentEnvelope, AgentEnvelopeKind, CodexEnvelope, CodexEnvelopeKind, kind},
    to_json,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    check::{Finding, Findings, Relayed},
    fragments::Joiner,
    port::{Port, read_frame, write_frame},
    rules::{Policy, Rule},
    schemas::Protocol,
    transcript::{Entry, Transcript},
};

/// The script's path. Its presence makes this program the agent.
const SCRIPT_VARIABLE: &str = "DEXLY_CONFORMANCE_SCRIPT";
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const END: &str = r#"{"method":"replay/end"}"#;

/// Our agent writes this and a line's number to its stderr, which the host passes on.
const CHANGED_LINE: &str = "the agent got a changed line ";

enum Outcome {
    Identical(Relayed),
    /// `problem` completes a sentence about the line.
    Differs {
        line: usize,
        problem: String,
    },
}

/// A line of the script, which both of our processes read.
#[derive(Deserialize, Serialize)]
struct Step {
    /// In the transcript.
    line: usize,
    is_from_agent: bool,
    message: Value,
}

/// Returns how many messages it has.
fn write_script(transcript: &Transcript<'_>, path: &Path) -> Result<usize> {
    let mut script = BufWriter::new(File::create(path)?);
    let mut count = 0;
    for entry in transcript.traffic()? {
        let Entry { line, from, message, .. } = entry?;
        ensure!(
            message.is_object() || message[0].is_object(),
            "{}:{line}: the message is not JSON-RPC",
            transcript.name
        );
        writeln!(script, "{}", rpc::text(&Step { line, is_from_agent: from == Sender::Agent, message }))?;
        count += 1;
    }
    ensure!(count > 0, "{} has no agent traffic", transcript.name);
    script.flush()?;
    Ok(count)
}

fn read_script(path: &Path) -> Result<impl Iterator<Item = Result<Step>>> {
    Ok(BufReader::new(File::open(path)?).lines().map(|line| Ok(serde_json::from_str(&line?)?)))
}

fn envelope(agent: &str, message: Value) -> Result<Value> {
    let payload = serde_json::from_value(message)?;
    Ok(match agent {
        "codex" => to_json(&CodexEnvelope { kind: CodexEnvelopeKind::CodexJsonrpc, payload }),
        _ => to_json(&AgentEnvelope {
            kind: AgentEnvelopeKind::AgentJsonrpc,
            agent_id: agent.to_owned().into(),
            payload,
        }),
    })
}

/// An error means that the input or the binary is unusable.
pub fn replay(dexly: &Path, transcript: &Transcript<'_>) -> Result<Findings> {
    let home = tempfile::tempdir()?;
    let script = home.path().join("script.jsonl");
    let mut findings = Findings::new(&transcript.name, &Policy::default());
    findings.protocol = Some(transcript.protocol);
    findings.sides = Some(transcript.sides);
    findings.messages = write_script(transcript, &script)?;
    findings.replayed = true;
    let outcome = play_client(dexly, transcript.protocol, home.path(), &script);
    match outcome.with_context(|| format!("cannot replay {}", transcript.name))? {
        Outcome::Identical(relayed) => findings.relayed = Some(relayed),
        Outcome::Differs { line, problem } => findings.add(Rule::Unchanged, || Finding {
            severity: Rule::Unchanged.severity(),
            rule: Rule::Unchanged,
            line,
            method: String::new(),
            pointer: String::new(),
            problem: problem.replace(char::is_control, " "),
            count: 1,
            source: Rule::Unchanged.source(transcript.protocol),
            culprit: Sender::Either,
        }),
    }
    Ok(findings)
}

fn play_client(dexly: &Path, protocol: Protocol, home: &Path, script: &Path) -> Result<Outcome> {
    let agent = if protocol == Protocol::Codex { "codex" } else { "opencode" };
    let mut command = Command::new(dexly);
    command.arg("host").env("PATH", "").envs(["HOME", "USERPROFILE", "DEXLY_COMPANION_HOME"].map(|name| (name, home)));
    command.env(format!("DEXLY_COMPANION_{}_PATH", agent.to_uppercase()), env::current_exe()?);
    let mut port = Port::open(command.env(SCRIPT_VARIABLE, script))?;
    port.connect(Some(agent)).map_err(|error| {
        // Whether a write or a read meets the end first is chance.
        let cause =
            if error.is::<io::Error>() { "it ended without an answer".to_owned() } else { format!("{error:#}") };
        anyhow!("{} did not act as a host: {cause}; name a working dexly with --dexly", dexly.display())
    })?;

    let (deliver, frames) = mpsc::sync_channel(1);
    let Port { child, output, .. } = &mut port;
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut body = Vec::new();
            while read_frame(output, &mut body).is_ok() {
                let frame = rpc::parse(&String::from_utf8_lossy(&body)).ok();
                if deliver.send(frame).is_err() {
                    break;
                }
            }
        });
        // These two are dropped on every way out, which ends the host and with it the thread above.
        let mut input = child.stdin.take().context("stdin is piped")?;
        let frames = frames;
        let mut fragments = Joiner::default();
        let mut relayed = Relayed::default();
        let mut last_line = 0;
        let end = Step { line: 0, is_from_agent: true, message: serde_json::from_str(END)? };
        for entry in read_script(script)?.chain([Ok(end)]) {
            let Step { line, is_from_agent, message } = entry?;
            let envelope = envelope(agent, message)?;
            last_line = last_line.max(line);
            let outcome = if is_from_agent {
                relayed.to_client += usize::from(line > 0);
                expect(&frames, &mut fragments, line, &envelope)
            } else {
                relayed.to_agent += 1;
                write_frame(&mut input, &envelope.to_string()).context("was not read by the host")
            };
            if let Err(error) = outcome {
                return Ok(difference(last_line, format!("{error:#}")));
            }
        }
        Ok(Outcome::Identical(relayed))
    })
}

/// A line that reached the agent changed shows only at a later one.
fn difference(line: usize, problem: String) -> Outcome {
    let named = problem.split_once(CHANGED_LINE).and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
    match named {
        Some(line) => Outcome::Differs { line, problem: "reached the agent changed".to_owned() },
        None => Outcome::Differs { line, problem },
    }
}

fn expect(frames: &mpsc::Receiver<Option<Value>>, fragments: &mut Joiner, line: usize, envelope: &Value) -> Result<()> {
    loop {
        let frame = frames.recv_timeout(SILENCE_LIMIT).ok().flatten().context("never reached the client")?;
        match fragments
            .push(line, frame)
            .map_err(|(pointer, problem)| anyhow!("came in fragments whose {pointer} {problem}"))?
        {
            None => {}
            Some(arrived) if arrived == *envelope => return Ok(()),
            Some(error) if error["kind"] == kind::HOST_ERROR => {
                bail!(
                    "met an error of the host: {}",
                    error["details"]["stderr"].as_str().or(error["message"].as_str()).unwrap_or_default().trim()
                )
            }
            Some(_) => bail!("reached the client changed"),
        }
    }
}

/// Plays the agent's side, if a host has started this program for that.
pub fn act_as_agent() -> Option<Result<()>> {
    let script = env::var_os(SCRIPT_VARIABLE).filter(|_| env::args().nth(1).as_deref() != Some("--version"))?;
    Some(play_agent(Path::new(&script)))
}

fn play_agent(script: &Path) -> Result<()> {
    let mut input = io::stdin().lock().lines();
    let mut output = io::stdout().lock();
    for entry in read_script(script)? {
        let Step { line, is_from_agent, message } = entry?;
        if is_from_agent {
            writeln!(output, "{message}")?;
        } else {
            let arrived = input.next().transpose()?.and_then(|text| serde_json::from_str::<Value>(&text).ok());
            ensure!(arrived == Some(message), "{CHANGED_LINE}{line}");
        }
    }
    writeln!(output, "{END}")?;
    // An agent lives until its input ends.
    for line in input {
        line?;
    }
    Ok(())
}
