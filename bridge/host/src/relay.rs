//! Carries one agent's messages in both directions, on the threads that read them. `Relay::pass` is the guard's seam.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use dexly_base::{
    process::{Exit, Lane, Listener, Peer, lock},
    wire::{
        envelope::Family,
        output::{self, Event},
        rpc::{Remedy, Unreadable},
    },
};
use dexly_readonly::guard::{Effect, Guard, Side};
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
    families: [Family; 2],
    uses_codex_family: AtomicBool,
    /// With the time that the agent has to confirm a mode.
    guard: Option<(Mutex<Guard>, Duration)>,
}

impl Relay {
    pub fn new(serial: u64, agent: &str, port: Arc<Port>, guard: Option<(Guard, Duration)>) -> Arc<Self> {
        Arc::new(Self {
            serial,
            agent: agent.to_owned(),
            port,
            families: [Family::agent(agent), Family::codex()],
            uses_codex_family: AtomicBool::new(agent == codex::FACTS.id),
            guard: guard.map(|(guard, limit)| (Mutex::new(guard), limit)),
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
            (Some(_), _) => self.carry_out(peer, from, frames, &|guard| guard.handle(from, message)),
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

    fn carry_out(
        self: &Arc<Self>,
        peer: &Arc<Peer>,
        from: Side,
        frames: &mut Vec<u8>,
        decide: &dyn Fn(&mut Guard) -> Vec<Effect>,
    ) {
        let Some((guard, mode_limit)) = &self.guard else { return };
        let lane = if from == Side::Client { Lane::Traffic } else { Lane::Answers };
        let (mut guard, mut for_client) = (lock(guard), Vec::new());
        for effect in decide(&mut guard) {
            match effect {
                // Queued under the lock, so that the agent gets messages in the order that they were judged in.
                Effect::ToAgent(message) => peer.enqueue(lane, &message),
                Effect::ToClient(message) => for_client.push(message),
                Effect::Deadline(request) => {
                    let (this, peer, limit) = (Arc::clone(self), Arc::clone(peer), *mode_limit);
                    thread::spawn(move || {
                        thread::sleep(limit);
                        this.resume_guard(&peer, &|guard| guard.expire(&request));
                    });
                }
                Effect::Erase(session) => {
                    let (this, peer, eraser) = (Arc::clone(self), Arc::clone(peer), Arc::clone(&guard.eraser));
                    thread::spawn(move || {
                        let outcome = eraser.erase(&session);
                        this.resume_guard(&peer, &|guard| guard.erased(&session, &outcome));
                    });
                }
            }
        }
        drop(guard);
        for_client.iter().for_each(|message| self.encode(message, frames));
    }

    /// Tells the guard how work on another thread has ended.
    fn resume_guard(self: &Arc<Self>, peer: &Arc<Peer>, decide: &dyn Fn(&mut Guard) -> Vec<Effect>) {
        let mut frames = Vec::new();
        self.carry_out(peer, Side::Agent, &mut frames, decide);
        self.flush(&mut frames);
    }

    /// Appends a small message to `frames`, and writes a large one as it is cut up.
    fn encode(&self, message: &str, frames: &mut Vec<u8>) {
        let mut writer = None;
        self.families[usize::from(self.uses_codex_family.load(Relaxed))].encode(message, frames, |frames| {
            if let Some(writer) = writer.get_or_insert_with(|| self.port.writer_for(self.serial)) {
                writer.write(frames);
            }
            frames.clear();
        });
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
                // The guard answers some messages itself.
                if self.relay.guard.is_some() {
                    peer.wait_for_room(Lane::Answers);
                }
                self.relay.pass(peer, Side::Agent, message, &mut self.frames);
            }
            Event::Lost { message, .. } => {
                self.relay
                    .port
                    .log
                    .record(format_args!("a message from agent {} was lost: {}", self.relay.agent, message.error.code));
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
        (self.on_exit)(exit);
    }
}
