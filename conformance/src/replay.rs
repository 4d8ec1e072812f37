//! Plays both sides of a transcript through a real `dexly`. This program is the extension, and the host starts it again as the agent.

use std::{
    env,
    io::{self, BufRead, Write},
    path::{self, Path},
    process::Command,
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use dexly_bridge::wire::rpc;
use dexly_schema::{Sender, bridge::kind};
use serde_json::{Value, json};

use crate::{
    fragments::Joiner,
    port::{Port, read_frame, write_frame},
    transcript::{self, Entry, Protocol},
};

/// `PROTOCOL:PATH`. Its presence makes this program the agent.
const SCRIPT_VARIABLE: &str = "DEXLY_CONFORMANCE_SCRIPT";
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const END: &str = r#"{"method":"replay/end"}"#;

pub enum Outcome {
    Identical { to_agent: usize, to_client: usize },
    Differs(String),
}

/// The JSON-RPC messages of a transcript: for a whole port, the payloads.
fn traffic(protocol: Protocol, path: &Path) -> Result<impl Iterator<Item = Result<Entry>>> {
    let mut fragments = Joiner::default();
    let mut unwrap = move |mut entry: Entry| {
        let place = format!("{}:{}", path.display(), entry.line);
        if protocol == Protocol::Bridge {
            let whole = fragments
                .push(entry.line, entry.message)
                .map_err(|(pointer, problem)| anyhow!("{place}: {pointer} {problem}"))?;
            let Some(payload) = whole.and_then(|mut envelope| envelope.get_mut("payload").map(Value::take)) else {
                return Ok(None);
            };
            entry.message = payload;
        }
        anyhow::ensure!(
            entry.message.is_object() || entry.message[0].is_object(),
            "{place}: the message is not JSON-RPC"
        );
        Ok(Some(entry))
    };
    Ok(transcript::open(path)?.filter_map(move |entry| entry.and_then(&mut unwrap).transpose()))
}

/// An error means that the input or the binary is unusable.
pub fn replay(dexly: &Path, protocol: Protocol, path: &Path) -> Result<Outcome> {
    let count = traffic(protocol, path)?.try_fold(0, |count, entry| entry.map(|_| count + 1))?;
    anyhow::ensure!(count > 0, "{} has no agent traffic", path.display());

    let (agent, mut envelope) = match protocol {
        Protocol::Codex => ("codex", json!({ "kind": kind::CODEX_JSONRPC })),
        _ => ("opencode", json!({ "kind": kind::AGENT_JSONRPC, "agentId": "opencode" })),
    };
    let home = tempfile::tempdir()?;
    let mut command = Command::new(dexly);
    command
        .arg("host")
        .env("PATH", "")
        .envs(["HOME", "USERPROFILE", "DEXLY_COMPANION_HOME"].map(|name| (name, home.path())));
    command.env(format!("DEXLY_COMPANION_{}_PATH", agent.to_uppercase()), env::current_exe()?);
    let mut port =
        Port::open(command.env(SCRIPT_VARIABLE, format!("{protocol:?}:{}", path::absolute(path)?.display())))?;
    port.request(kind::HOST_CONNECT, json!({ "agentId": agent }))?;

    let (deliver, frames) = mpsc::sync_channel(1);
    let Port { child, output, .. } = &mut port;
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut body = Vec::new();
            while read_frame(output, &mut body).is_ok()
                && deliver.send(rpc::parse(&String::from_utf8_lossy(&body)).ok()).is_ok()
            {}
        });
        // Dropped on every way out, which ends the host and with it the thread above.
        let (mut input, frames) = (child.stdin.take().context("stdin is piped")?, frames);
        let (mut fragments, mut to_agent, mut to_client) = (Joiner::default(), 0, 0);
        let end = Entry { line: 0, from: Sender::Agent, message: serde_json::from_str(END)? };
        for entry in traffic(protocol, path)?.chain([Ok(end)]) {
            let Entry { line, from, message } = entry?;
            envelope["payload"] = message;
            let outcome = if from == Sender::Client {
                to_agent += 1;
                write_frame(&mut input, &envelope.to_string()).context("the host stopped reading")
            } else {
                to_client += usize::from(line > 0);
                expect(&frames, &mut fragments, line, &envelope)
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
    let script = env::var(SCRIPT_VARIABLE).ok().filter(|_| env::args().nth(1).as_deref() != Some("--version"))?;
    let (protocol, path) = script.split_once(':')?;
    Some(play_agent(Protocol::from_str(protocol, true).ok()?, Path::new(path)))
}

fn play_agent(protocol: Protocol, path: &Path) -> Result<()> {
    let (mut input, mut output) = (io::stdin().lock().lines(), io::stdout().lock());
    for entry in traffic(protocol, path)? {
        let Entry { line, from, message } = entry?;
        if from == Sender::Agent {
            writeln!(output, "{message}")?;
        } else if input.next().transpose()?.and_then(|text| serde_json::from_str::<Value>(&text).ok()) != Some(message)
        {
            bail!("line {line} reached the agent changed");
        }
    }
    writeln!(output, "{END}")?;
    input.for_each(drop);
    Ok(())
}
