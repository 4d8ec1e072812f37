//! Proves that an installed DeepSeek Harness boots, by opening an ACP session in it.

use std::{
    path::Path,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use dexly_base::{
    machine::{Machine, files},
    process::{self, Exit, Listener, Peer, STALL_LIMIT},
    wire::{
        output::Event,
        rpc::{self, Message, Pending, RequestId, RpcError},
    },
};
use dexly_schema::{
    Params,
    acp::{InitializeRequest, NewSessionRequest},
};

use super::start;
use crate::program::Program;

const ANSWER_LIMIT: Duration = Duration::from_secs(90);
/// A harness whose boot fails answers the handshake first, and exits soon after.
const MINIMUM_UPTIME: Duration = Duration::from_secs(3);
const QUEUE_LIMIT: usize = 16;

/// The session is in a home of its own, `scratch`, so that the user's settings neither matter nor change.
pub fn prove_boot(machine: &Machine, program: &Program, scratch: &Path) -> Result<()> {
    files::create_private_folder(scratch)?;
    let launch =
        start::server(machine, program, "workspace-write").env("DSH_HOME", scratch).env("DSH_TELEMETRY_DISABLED", "1");
    let (sender, events) = mpsc::sync_channel(QUEUE_LIMIT);
    let peer = Peer::attach(process::spawn(&launch)?, HarnessListener(sender), STALL_LIMIT);
    let mut harness = Harness { peer, events, pending: Pending::default() };
    let outcome = harness.open_session(scratch);
    // Otherwise the listener could wait for room in a queue that nobody reads.
    drop(harness.events);
    harness.peer.stop();
    outcome
}

enum HarnessEvent {
    Response { id: RequestId, error: Option<RpcError> },
    Exited(Exit),
}

struct HarnessListener(SyncSender<HarnessEvent>);

impl Listener for HarnessListener {
    fn event(&mut self, _peer: &Arc<Peer>, event: Event<'_>) {
        if let Event::Message(text) = event
            && let Ok(Message::Response(id, outcome)) = Message::parse(text)
        {
            drop(self.0.send(HarnessEvent::Response { id, error: outcome.err() }));
        }
    }

    fn exited(&mut self, exit: Exit) {
        drop(self.0.send(HarnessEvent::Exited(exit)));
    }
}

struct Harness {
    peer: Arc<Peer>,
    events: Receiver<HarnessEvent>,
    pending: Pending<()>,
}

impl Harness {
    fn open_session(&mut self, folder: &Path) -> Result<()> {
        self.call(&InitializeRequest::new(1.into()))?;
        self.call(&NewSessionRequest::new(folder.to_string_lossy().into_owned(), Vec::new()))?;
        self.check_that_it_keeps_running()
    }

    fn call<P: Params>(&mut self, params: &P) -> Result<()> {
        let request_id = self.pending.insert(());
        self.peer.send(&rpc::request(&request_id, P::METHOD, params));
        let deadline = Instant::now() + ANSWER_LIMIT;
        loop {
            match self.next_event(deadline) {
                Ok(HarnessEvent::Response { id, .. }) if id != request_id => {}
                Ok(HarnessEvent::Response { error: None, .. }) => return Ok(()),
                Ok(HarnessEvent::Response { error: Some(error), .. }) => return Err(error).context("it does not boot"),
                Ok(HarnessEvent::Exited(exit)) => return Err(early_exit(&exit)),
                Err(_) => bail!("it did not answer within {} s of starting", ANSWER_LIMIT.as_secs()),
            }
        }
    }

    fn next_event(&self, deadline: Instant) -> Result<HarnessEvent, RecvTimeoutError> {
        let time_left = deadline.checked_duration_since(Instant::now()).ok_or(RecvTimeoutError::Timeout)?;
        self.events.recv_timeout(time_left)
    }

    fn check_that_it_keeps_running(&self) -> Result<()> {
        let deadline = Instant::now() + MINIMUM_UPTIME;
        loop {
            match self.next_event(deadline) {
                Ok(HarnessEvent::Response { .. }) => {}
                Ok(HarnessEvent::Exited(exit)) => return Err(early_exit(&exit)),
                Err(RecvTimeoutError::Timeout) => return Ok(()),
                Err(RecvTimeoutError::Disconnected) => bail!("it ended right after it had opened a session"),
            }
        }
    }
}

fn early_exit(exit: &Exit) -> anyhow::Error {
    anyhow!("it does not boot ({exit}):\n{}", exit.last_lines())
}
