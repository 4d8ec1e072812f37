//! Keeps a confined Codex signed in. It may only read the login, so the user's own Codex, which sees no prompt, renews it.

use std::time::{Duration, SystemTime};

use tokio::sync::Mutex;

use crate::{agents::codex::login, machine::Machine};

/// A login is renewed when it has less than this left, so that it outlasts a turn.
const MARGIN: Duration = Duration::from_secs(60 * 60);
/// After a renewal that has not helped, as when the network is down.
const PAUSE: Duration = Duration::from_secs(60);

pub struct Renewal {
    machine: Machine,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    stored_at: Option<SystemTime>,
    tried_at: Option<SystemTime>,
}

impl Renewal {
    pub fn new(machine: Machine) -> Self {
        Self { machine, seen: Mutex::default() }
    }

    /// Runs `renew` if that is due. True if the login is another file than at the last call, which a Codex that was
    /// confined before cannot read.
    pub async fn has_changed(&self, renew: impl Future) -> bool {
        let (mut seen, now) = (self.seen.lock().await, SystemTime::now());
        let is_due = login::runs_out_at(&self.machine).is_some_and(|end| end < now + MARGIN);
        if is_due && seen.tried_at.is_none_or(|then| then + PAUSE < now) {
            seen.tried_at = Some(now);
            renew.await;
        }
        let stored_at = login::stored_at(&self.machine);
        std::mem::replace(&mut seen.stored_at, stored_at) != stored_at
    }
}
