//! Carries out the guard's verdicts in the `web-readonly` profile.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
    thread,
};

use super::{Host, outgoing::Route};
use crate::{
    process::{Lane, Peer, lock},
    web::{Effect, Guard, MODE_LIMIT, Side},
    wire::rpc,
};

pub struct Guarded {
    pub guard: Mutex<Guard>,
    pub working_directory: PathBuf,
}

/// Where a guard's effects go.
#[derive(Clone)]
pub struct Ends {
    pub host: Arc<Host>,
    pub route: Arc<Route>,
    pub peer: Arc<Peer>,
}

impl Guarded {
    pub fn handle(self: &Arc<Self>, from: Side, message: &str, ends: &Ends) {
        let lane = if from == Side::Client { Lane::Traffic } else { Lane::Answers };
        // Before the lock is taken, so that one direction never waits for the other.
        ends.peer.wait_for_room(lane);
        self.carry_out(ends, lane, &|guard| guard.handle(from, message));
    }

    fn carry_out(self: &Arc<Self>, ends: &Ends, lane: Lane, decide: &dyn Fn(&mut Guard) -> Vec<Effect>) {
        let mut guard = lock(&self.guard);
        let mut for_client = Vec::new();
        for effect in decide(&mut guard) {
            match effect {
                // Queued under the lock, so that the agent gets messages in the order that they were judged in.
                Effect::ToAgent(message) => ends.peer.enqueue(lane, rpc::line(&message)),
                Effect::ToClient(message) => for_client.push(message),
                Effect::Deadline(request) => {
                    let (this, ends) = (Arc::clone(self), ends.clone());
                    thread::spawn(move || {
                        thread::sleep(MODE_LIMIT);
                        this.carry_out(&ends, Lane::Answers, &|guard| guard.expire(request));
                    });
                }
            }
        }
        drop(guard);
        for_client.iter().for_each(|message| ends.route.send(&ends.host, message));
    }
}
