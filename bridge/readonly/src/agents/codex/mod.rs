//! Codex in the `web-readonly` profile: `dexly acp`, on a Codex home of the profile's own.
//!
//! That home has the user's login and choice of model, and none of their servers, hooks, skills or sessions.

mod catalog;
mod config;
pub(crate) mod databases;
mod instructions;
mod layers;
pub mod login;
mod permissions;
mod server;
pub mod thread;

use std::sync::Arc;

use anyhow::{Result, ensure};
use dexly_agents::{codex::package, own_program, program::Program};
use dexly_base::machine::Machine;
use dexly_schema::{Params, compatibility::codex as pin, extensions::ListDeliveriesRequest};

pub use self::server::start;
use crate::{
    folder::WebFolder,
    kernel::program,
    profile::{WebLaunch, WebRules},
    workspace::DenialSource,
};

/// The option of `dexly acp` that selects this profile.
pub const WEB_OPTION: &str = "web-readonly";

/// The user's own rules about what this agent may read.
pub(super) fn denials(machine: &Machine) -> Arc<dyn DenialSource> {
    Arc::new(permissions::Permissions(machine.clone()))
}

/// What the host starts: `dexly`, our own program. It confines Codex by itself, at each of Codex's starts.
pub(super) fn launch(machine: &Machine, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
    // These would fail at Codex's start anyway. Here they refuse the connection, with their cause.
    refuse_wrapper(program)?;
    config::carried(&package::home(machine))?;
    let launch = machine.launch(&own_program(machine)?).args(["acp", &format!("--{WEB_OPTION}")]);
    let rules = WebRules {
        modes: &[thread::MODE],
        session_folder: Some(folder.empty()),
        denials: Some(denials(machine)),
        session_queries: &[ListDeliveriesRequest::METHOD],
        can_delete: true,
        ..WebRules::default()
    };
    Ok(WebLaunch { launch, rules, rights: None })
}

fn refuse_wrapper(program: &Program) -> Result<()> {
    ensure!(
        !program::is_wrapper(&program.path, pin::EXECUTABLE),
        "{} only starts Codex, and cannot be confined. Run `npm install -g {}`, or name Codex's own binary in DEXLY_COMPANION_CODEX_PATH",
        program.path.display(),
        pin::PACKAGE
    );
    Ok(())
}
