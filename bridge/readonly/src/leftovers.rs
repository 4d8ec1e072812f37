//! Removes what no agent uses any more: copies of logins, links to them, and Codex's databases.

use std::path::Path;

use dexly_base::machine::{Machine, log::Log};

use super::agents::{
    codex::{self, databases},
    opencode::login_copy,
};

/// At each health request and each start of an agent. A failure is logged, and tried again at the next.
pub fn remove(machine: &Machine) {
    for remove in [codex::login::remove_leftovers, login_copy::remove_leftovers, databases::remove_leftovers] {
        if let Err(error) = remove(machine) {
            Log::new(&machine.layout).record(format_args!("what an agent has left was not removed: {error:#}"));
        }
    }
}

/// The keeper's last task, for a folder that was entrusted to it. What fails is left to `remove`.
pub fn remove_entrusted(folder: &Path) {
    if folder.ends_with(databases::FOLDER_NAME) {
        drop(databases::remove_abandoned(folder));
    } else {
        drop(login_copy::remove_abandoned(folder));
    }
}
