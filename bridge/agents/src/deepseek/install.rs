//! Installs the pinned DeepSeek Harness, and proves that it boots.

use std::{
    collections::BTreeMap,
    fs,
    path::Path,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError, SyncSender},
    },
    time::Duration,
};

use anyhow::{Context, Result, bail};
use dexly_base::{
    machine::{Machine, Progress, files, npm::Npm, quarantine},
    process::{self, Exit, Listener, Peer, STALL_LIMIT},
    wire::{
        output::Event,
        rpc::{self, Message, Pending, RequestId, RpcError},
    },
};
use dexly_schema::{
    Params,
    acp::{InitializeRequest, NewSessionRequest},
    compatibility::deepseek as pin,
};
use serde_json::Value;

use super::start::{self, entry_script, suitable_node};
use crate::{
    install::{build_managed, managed_folder, prove_version},
    program::Program,
};

/// Peers have peers of their own.
const PEER_ROUNDS: usize = 8;
const ANSWER_LIMIT: Duration = Duration::from_secs(90);
/// A harness whose boot fails answers the handshake first, and exits soon after.
const SURVIVAL: Duration = Duration::from_secs(3);

pub fn install(machine: &Machine, progress: Progress<'_>) -> Result<()> {
    let node = suitable_node(machine)?;
    let prove = |folder: &Path, scratch: &Path| {
        progress("Checking that DeepSeek Harness boots");
        let script = entry_script(&folder.join("node_modules").join(pin::PACKAGE))
            .context("the package has no `dsh` program")?;
        let program = start::program(machine, &script)?;
        prove_version(machine, &pin::FACTS, &program)?;
        prove_boot(machine, &program, scratch)
    };
    let existing = managed_folder(machine, &pin::FACTS);
    if let Some(parent) = existing.parent().filter(|_| existing.exists())
        && prove(&existing, files::draft_folder(parent)?.path()).is_ok()
    {
        return Ok(());
    }
    let npm = Npm::with_node(machine, &node)?;
    build_managed(machine, &pin::FACTS, |folder| {
        progress(&format!("Downloading {}@{}; this takes a few minutes", pin::PACKAGE, pin::VERSION));
        let cutoff = release_day_end(&npm.run(&[&"view", &pin::PACKAGE, &"time", &"--json"])?)
            .map(|time| format!("--before={time}"));
        // npm's own resolution of the harness's peers had not finished after 15 minutes, so they are added by name.
        let options: Vec<_> = ["--legacy-peer-deps"].into_iter().chain(cutoff.as_deref()).collect();
        npm.install_into(folder, pin::PACKAGE, pin::VERSION, &options)?;
        for _ in 0..PEER_ROUNDS {
            let peers = missing_peers(&serde_json::from_slice(&fs::read(folder.join("package-lock.json"))?)?);
            if peers.is_empty() {
                break;
            }
            progress(&format!("Downloading {} more packages that it needs", peers.len()));
            npm.add(folder, &peers, &options)?;
        }
        quarantine::clear(folder)?;
        prove(folder, &folder.with_file_name("boot"))
    })
}

/// The harness's version ranges admit later packages that it cannot boot with. Resolving them as of the
/// day of its release gives the set that it was released with.
fn release_day_end(publish_times: &str) -> Option<String> {
    let times: Value = serde_json::from_str(publish_times).ok()?;
    Some(format!("{}T23:59:59Z", times[pin::VERSION].as_str()?.split_once('T')?.0))
}

/// A specifier for each required peer that the lock file lacks.
fn missing_peers(lock: &Value) -> Vec<String> {
    let mut missing = BTreeMap::new();
    for package in lock["packages"].as_object().into_iter().flat_map(|packages| packages.values()) {
        for (name, range) in package["peerDependencies"].as_object().into_iter().flatten() {
            if package["peerDependenciesMeta"][name]["optional"] != true
                && lock["packages"].get(format!("node_modules/{name}")).is_none()
            {
                missing.insert(name, format!("{name}@{}", range.as_str().unwrap_or("*")));
            }
        }
    }
    missing.into_values().collect()
}

enum Heard {
    Answer(RequestId, Result<(), RpcError>),
    Exit(Exit),
}

struct Ears(SyncSender<Heard>);

impl Listener for Ears {
    fn event(&mut self, _peer: &Arc<Peer>, event: Event<'_>) {
        if let Event::Message(text) = event
            && let Ok(Message::Response(id, outcome)) = Message::parse(text)
        {
            drop(self.0.send(Heard::Answer(id, outcome.map(drop))));
        }
    }

    fn exited(&mut self, exit: Exit) {
        drop(self.0.send(Heard::Exit(exit)));
    }
}

/// Opens a session in a home of its own, so that the user's settings neither matter nor change.
fn prove_boot(machine: &Machine, program: &Program, scratch: &Path) -> Result<()> {
    files::create_private_folder(scratch)?;
    let launch =
        start::server(machine, program, "workspace-write").env("DSH_HOME", scratch).env("DSH_TELEMETRY_DISABLED", "1");
    let (ears, heard) = mpsc::sync_channel(16);
    let peer = Peer::attach(process::spawn(&launch)?, Ears(ears), STALL_LIMIT);
    let mut pending = Pending::default();
    let wait = |pending: &mut Pending<()>, limit| loop {
        match heard.recv_timeout(limit) {
            Ok(Heard::Answer(id, outcome)) if pending.take(&id).is_some() => {
                return outcome.context("it does not boot");
            }
            Ok(Heard::Answer(..)) => {}
            Ok(Heard::Exit(exit)) => bail!("it does not boot ({exit}):\n{}", exit.last_lines()),
            Err(RecvTimeoutError::Timeout) if pending.count() == 0 => return Ok(()),
            Err(_) => bail!("it did not answer within {} s of starting", limit.as_secs()),
        }
    };
    let mut prove = || {
        peer.send(&rpc::request(&pending.insert(()), InitializeRequest::METHOD, &InitializeRequest::new(1.into())));
        wait(&mut pending, ANSWER_LIMIT)?;
        let session = NewSessionRequest::new(scratch.to_string_lossy().into_owned(), Vec::new());
        peer.send(&rpc::request(&pending.insert(()), NewSessionRequest::METHOD, &session));
        wait(&mut pending, ANSWER_LIMIT)?;
        wait(&mut pending, SURVIVAL)
    };
    let outcome = prove();
    peer.stop();
    outcome
}
