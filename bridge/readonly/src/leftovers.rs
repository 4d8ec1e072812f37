//! Removes what no agent uses any more: copies of logins, links to them, and Codex's databases.

use std::path::Path;

use dexly_base::machine::{Machine, log::Log};

use crate::{
    agents::{
        codex::{self, databases},
        opencode::login_copy,
        unpinned::connection,
    },
    folder::PIPES,
    migrate,
};

/// At each health request and each start of an agent. A failure is logged, and tried again at the next.
pub fn remove(machine: &Machine) {
    let steps = [
        codex::login::remove_leftovers,
        migrate::record_login_copies,
        login_copy::remove_leftovers,
        databases::remove_leftovers,
        connection::remove_leftovers,
    ];
    for step in steps {
        if let Err(error) = step(machine) {
            Log::new(&machine.layout).record(format_args!("what an agent has left was not removed: {error:#}"));
        }
    }
}

/// The keeper's last task, for a folder that was entrusted to it.
pub fn remove_entrusted(folder: &Path) {
    let remove_abandoned = if folder.ends_with(databases::FOLDER_NAME) {
        databases::remove_abandoned
    } else if folder.ends_with(PIPES) {
        connection::remove_abandoned
    } else {
        login_copy::remove_abandoned
    };
    // What fails is left to `remove`.
    let _ = remove_abandoned(folder);
}
