//! Carries one agent's messages in both directions, on the threads that read them.
//!
//! In `web-readonly` each goes through the guard.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use dexly_base::{
    process::{Exit, Lane, Listener, Peer},
    wire::{
        envelope::Family,
        output::{self, Event},
        rpc::{Remedy, Unreadable},
    },
};
use dexly_readonly::{
    guard::Side,
    runner::{ClientOutput, GuardRunner},
};
use dexly_schema::{bridge::ErrorCode, compatibility::codex};

use super::{
    failure::{Failure, Origin},
    port::Port,
};

/// The frame buffer keeps this much memory between reads.
const IDLE_CAPACITY: usize = 256 * 1024;

pub struct Relay {
    /// Tells this connection from the port's others.
    pub serial: u64,
    pub agent: String,
    port: Arc<Port>,
    agent_family: Family,
    codex_family: Family,
    uses_codex_family: AtomicBool,
    guard: Option<Arc<GuardRunner>>,
}

impl Relay {
    pub fn new(serial: u64, agent: &str, port: Arc<Port>, guard: Option<GuardRunner>) -> Arc<Self> {
        Arc::new(Self {
            serial,
            agent: agent.to_owned(),
            port,
            agent_family: Family::agent(agent),
            codex_family: Family::codex(),
            uses_codex_family: AtomicBool::new(agent == codex::FACTS.id),
            guard: guard.map(Arc::new),
        })
    }

    pub fn answer_in_codex_family(&self, uses_it: bool) {
        self.uses_codex_family.store(uses_it, Relaxed);
    }

    /// Never waits for the agent. Small messages for the extension are appended to `frames`, for `flush`.
    pub fn pass(self: &Arc<Self>, peer: &Arc<Peer>, from: Side, message: &str, frames: &mut Vec<u8>) {
        match (&self.guard, from) {
            (None, Side::Client) => peer.enqueue(Lane::Traffic, message),
            (None, Side::Agent) => self.encode(message, frames),
            (Some(guard), _) => guard.pass(peer, self, from, message, frames),
        }
    }

    /// Answers whoever waits for a message that cannot be delivered.
    pub fn lose(self: &Arc<Self>, peer: &Arc<Peer>, from: Side, message: Unreadable, frames: &mut Vec<u8>) {
        match (message.remedy(), from) {
            (Some(Remedy::PassOn(error)), _) => self.pass(peer, from, &error, frames),
            (Some(Remedy::AnswerSender(error)), Side::Agent) => peer.answer(&error),
            (Some(Remedy::AnswerSender(error)), Side::Client) => self.encode(&error, frames),
            (None, _) => {}
        }
    }

    /// Waits while the client's earlier messages fill the agent's queue or the guard's.
    pub fn wait_for_room(&self, peer: &Peer) {
        if let Some(guard) = &self.guard {
            guard.wait_for_room(Side::Client);
        }
        peer.wait_for_room(Lane::Traffic);
    }

    /// Stops the agent behind the messages that the guard is still checking, and lets its last answers through.
    pub fn stop(&self, peer: &Peer) {
        self.settle();
        peer.stop();
        self.settle();
    }

    fn settle(&self) {
        if let Some(guard) = &self.guard {
            guard.settle();
        }
    }

    pub fn flush(&self, frames: &mut Vec<u8>) {
        if !frames.is_empty()
            && let Some(mut writer) = self.port.writer_for(self.serial)
        {
            writer.write(frames);
        }
        frames.clear();
    }
}

impl ClientOutput for Relay {
    /// Appends a small message to `frames`, and writes a large one as it is cut up.
    fn encode(&self, message: &str, frames: &mut Vec<u8>) {
        let family = if self.uses_codex_family.load(Relaxed) { &self.codex_family } else { &self.agent_family };
        let mut writer = None;
        family.encode(message, frames, |frames| {
            if let Some(writer) = writer.get_or_insert_with(|| self.port.writer_for(self.serial)) {
                writer.write(frames);
            }
            frames.clear();
        });
    }

    fn flush(&self, frames: &mut Vec<u8>) {
        Relay::flush(self, frames);
    }
}

/// Hears the agent's output.
pub struct Outgoing<F> {
    relay: Arc<Relay>,
    /// The frames from one read. They leave together, and never wait for another read.
    frames: Vec<u8>,
    on_exit: F,
}

impl<F> Outgoing<F> {
    pub fn new(relay: Arc<Relay>, on_exit: F) -> Self {
        Self { relay, frames: Vec::new(), on_exit }
    }
}

impl<F: FnMut(Exit) + Send + 'static> Listener for Outgoing<F> {
    fn event(&mut self, peer: &Arc<Peer>, event: Event<'_>) {
        match event {
            Event::Message(message) => {
                if let Some(guard) = &self.relay.guard {
                    guard.wait_for_room(Side::Agent);
                    // The guard answers some messages itself.
                    peer.wait_for_room(Lane::Answers);
                }
                self.relay.pass(peer, Side::Agent, message, &mut self.frames);
            }
            Event::Lost { message, .. } => {
                let Relay { port, agent, .. } = &*self.relay;
                port.log.record(format_args!("a message from agent {agent} was lost: {}", message.error.code));
                self.relay.lose(peer, Side::Agent, message, &mut self.frames);
            }
            Event::TooLarge => {
                self.caught_up();
                let failure = Failure::new(ErrorCode::MessageTooLarge, output::too_large());
                if let Some(mut writer) = self.relay.port.writer_for(self.relay.serial) {
                    writer.fail(Origin::default(), failure.detail("agentId", self.relay.agent.as_str()));
                }
            }
        }
    }

    fn caught_up(&mut self) {
        self.relay.flush(&mut self.frames);
        self.frames.shrink_to(IDLE_CAPACITY);
    }

    fn exited(&mut self, exit: Exit) {
        // The report of the exit follows the agent's last message.
        self.relay.settle();
        (self.on_exit)(exit);
    }
}
