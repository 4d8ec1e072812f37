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
    fragments::Joiner,
    port::{Port, read_frame, write_frame},
    schemas::Protocol,
    transcript::{Entry, Transcript},
};

/// The script's path. Its presence makes this program the agent.
const SCRIPT_VARIABLE: &str = "DEXLY_CONFORMANCE_SCRIPT";
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const END: &str = r#"{"method":"replay/end"}"#;

pub enum Outcome {
    Identical { to_agent: usize, to_client: usize },
    Differs(String),
}

/// A line of the script, which both of our processes read.
#[derive(Deserialize, Serialize)]
struct Step {
    /// In the transcript.
    line: usize,
    is_from_agent: bool,
    message: Value,
}

fn write_script(transcript: &Transcript<'_>, path: &Path) -> Result<()> {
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
    Ok(script.flush()?)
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
pub fn replay(dexly: &Path, transcript: &Transcript<'_>) -> Result<Outcome> {
    let home = tempfile::tempdir()?;
    let script = home.path().join("script.jsonl");
    write_script(transcript, &script)?;

    let agent = if transcript.protocol == Protocol::Codex { "codex" } else { "opencode" };
    let mut command = Command::new(dexly);
    command
        .arg("host")
        .env("PATH", "")
        .envs(["HOME", "USERPROFILE", "DEXLY_COMPANION_HOME"].map(|name| (name, home.path())));
    command.env(format!("DEXLY_COMPANION_{}_PATH", agent.to_uppercase()), env::current_exe()?);
    let mut port = Port::open(command.env(SCRIPT_VARIABLE, &script))?;
    port.connect(Some(agent))?;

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
        let mut to_agent = 0;
        let mut to_client = 0;
        let end = Step { line: 0, is_from_agent: true, message: serde_json::from_str(END)? };
        for entry in read_script(&script)?.chain([Ok(end)]) {
            let Step { line, is_from_agent, message } = entry?;
            let envelope = envelope(agent, message)?;
            let outcome = if is_from_agent {
                to_client += usize::from(line > 0);
                expect(&frames, &mut fragments, line, &envelope)
            } else {
                to_agent += 1;
                write_frame(&mut input, &envelope.to_string()).context("the host stopped reading")
            };
            if let Err(error) = outcome {
                return Ok(Outcome::Differs(format!("{error:#}")));
            }
        }
        Ok(Outcome::Identical { to_agent, to_client })
    })
}

fn expect(frames: &mpsc::Receiver<Option<Value>>, fragments: &mut Joiner, line: usize, envelope: &Value) -> Result<()> {
    loop {
        let frame = frames
            .recv_timeout(SILENCE_LIMIT)
            .ok()
            .flatten()
            .with_context(|| format!("line {line} never reached the client"))?;
        match fragments
            .push(line, frame)
            .map_err(|(pointer, problem)| anyhow!("line {line} came in fragments whose {pointer} {problem}"))?
        {
            None => {}
            Some(arrived) if arrived == *envelope => return Ok(()),
            Some(error) if error["kind"] == kind::HOST_ERROR => {
                bail!(
                    "{}",
                    error["details"]["stderr"].as_str().or(error["message"].as_str()).unwrap_or_default().trim()
                )
            }
            Some(_) => bail!("line {line} reached the client changed"),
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
            ensure!(arrived == Some(message), "line {line} reached the agent changed");
        }
    }
    writeln!(output, "{END}")?;
    // An agent lives until its input ends.
    for line in input {
        line?;
    }
    Ok(())
}
