//! Removes the copies of logins, and the links to them, that no agent uses any more.

use std::path::Path;

use super::{codex, login_copy};
use crate::machine::{Machine, log::Log};

/// At each health request and each start of an agent. A failure is logged, and tried again at the next.
pub fn remove(machine: &Machine) {
    for outcome in [codex::login::remove_leftovers(machine), login_copy::remove_leftovers(machine)] {
        if let Err(error) = outcome {
            Log::new(&machine.layout).record(format_args!("a copy of a login was not removed: {error:#}"));
        }
    }
}

/// The keeper's last task, for a folder that was entrusted to it. What fails is left to `remove`.
pub fn remove_entrusted(folder: &Path) {
    drop(login_copy::remove_abandoned(folder));
}
