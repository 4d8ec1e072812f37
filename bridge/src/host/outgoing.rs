//! Carries an agent's output to the extension.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use dexly_schema::bridge::{AgentId, ErrorCode};
use serde_json::Value;

use super::{
    Host,
    failure::{Failure, Origin},
    guarded::{Ends, Guarded},
    port::Writer,
};
use crate::{
    process::{Exit, Listener, Peer},
    web::Side,
    wire::{
        MIB,
        envelope::Family,
        line::{Event, LINE_LIMIT},
        rpc::{self, Waiting},
    },
};

/// The frame buffer keeps this much memory between reads.
const IDLE_CAPACITY: usize = 256 * 1024;

/// How one agent's messages reach the extension, and whether they still may.
pub struct Route {
    agent: AgentId,
    codex_family: Family,
    agent_family: Family,
    uses_codex_family: AtomicBool,
    /// Set once the connect result is out. Nothing from the agent, not even its crash, may overtake that.
    opened: OnceLock<()>,
    is_closed: AtomicBool,
}

impl Route {
    pub fn new(agent: AgentId) -> Self {
        Self {
            agent,
            codex_family: Family::codex(),
            agent_family: Family::agent(agent),
            uses_codex_family: AtomicBool::new(agent == AgentId::Codex),
            opened: OnceLock::new(),
            is_closed: AtomicBool::new(false),
        }
    }

    pub fn open(&self) {
        self.opened.get_or_init(|| ());
    }

    /// No message starts after this, so none follows the reply to a disconnect.
    pub fn close(&self) {
        self.is_closed.store(true, SeqCst);
    }

    pub fn answer_in_codex_family(&self, uses_it: bool) {
        self.uses_codex_family.store(uses_it, SeqCst);
    }

    /// Sends a message of ours as if the agent had.
    pub fn send(&self, host: &Host, message: &Value) {
        let mut frames = Vec::new();
        self.encode(host, &message.to_string(), &mut frames);
        self.flush(host, &mut frames);
    }

    /// Appends a small message to `frames`, and writes a large one as it is cut up.
    fn encode(&self, host: &Host, message: &str, frames: &mut Vec<u8>) {
        let family = if self.uses_codex_family.load(SeqCst) { &self.codex_family } else { &self.agent_family };
        let mut writer = None;
        family.encode(message, frames, |frames| match writer.get_or_insert_with(|| self.writer(host)) {
            Some(writer) => writer.flush(frames),
            None => frames.clear(),
        });
    }

    fn flush(&self, host: &Host, frames: &mut Vec<u8>) {
        if !frames.is_empty() {
            self.writer(host).into_iter().for_each(|mut writer| writer.flush(frames));
            frames.clear();
        }
    }

    fn writer<'a>(&self, host: &'a Host) -> Option<std::sync::MutexGuard<'a, Writer>> {
        self.opened.wait();
        host.recorder.iter().for_each(|recorder| recorder.wait_for_room());
        Some(host.port.writer()).filter(|_| !self.is_closed.load(SeqCst))
    }
}

pub struct Outgoing {
    host: Arc<Host>,
    route: Arc<Route>,
    guarded: Option<Arc<Guarded>>,
    /// The frames from one read. They leave together, and never wait for another read.
    frames: Vec<u8>,
}

impl Outgoing {
    pub fn new(host: Arc<Host>, route: Arc<Route>, guarded: Option<Arc<Guarded>>) -> Self {
        Self { host, route, guarded, frames: Vec::new() }
    }

    fn pass_on(&mut self, peer: &Arc<Peer>, message: &str) {
        match &self.guarded {
            None => self.route.encode(&self.host, message, &mut self.frames),
            Some(guarded) => {
                let ends =
                    Ends { host: Arc::clone(&self.host), route: Arc::clone(&self.route), peer: Arc::clone(peer) };
                guarded.handle(Side::Agent, message, &ends);
            }
        }
    }

    fn report(&mut self, failure: Failure) {
        self.caught_up();
        if self.route.writer(&self.host).is_some() {
            self.host.fail(Origin::default(), failure.detail("agentId", self.route.agent.to_string()));
        }
    }
}

impl Listener for Outgoing {
    fn event(&mut self, peer: &Arc<Peer>, event: Event<'_>) {
        let too_large = || {
            format!(
                "The agent's message is larger than {} MiB and was not delivered. Ask for less at once.",
                LINE_LIMIT / MIB
            )
        };
        match event {
            Event::Message(message) => self.pass_on(peer, message),
            Event::TooLarge => self.report(Failure::new(ErrorCode::MessageTooLarge, too_large())),
            Event::Discarded(skeleton) => match rpc::waiting(skeleton) {
                Some(Waiting::Sender(id)) => {
                    peer.answer(rpc::line(&rpc::error(&id, rpc::INVALID_REQUEST, &too_large())))
                }
                Some(Waiting::Receiver(id)) => {
                    self.pass_on(peer, &rpc::error(&id, rpc::INTERNAL_ERROR, &too_large()).to_string())
                }
                None => {}
            },
        }
    }

    fn caught_up(&mut self) {
        self.route.flush(&self.host, &mut self.frames);
        self.frames.shrink_to(IDLE_CAPACITY);
    }

    fn exited(&mut self, exit: Exit) {
        let agent = self.route.agent;
        self.host.log.record(format_args!("agent {agent} exited by itself: {exit}"));
        let message = format!("The agent `{agent}` ended ({exit}). Connect again to restart it.");
        let failure = Failure::new(ErrorCode::AgentExited, message)
            .detail("exitCode", exit.status.and_then(|status| status.code()));
        self.report(failure.detail("signal", exit.signal()).detail("stderr", exit.stderr));
    }
}
