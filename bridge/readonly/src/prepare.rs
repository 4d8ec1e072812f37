//! Readies an agent's start in the profile.

use std::path::PathBuf;

use anyhow::{Context, Result};
use dexly_agents::{Agent, Unavailable, program::Program};
use dexly_base::{
    machine::Machine,
    process::{Launch, Leftovers},
};
use dexly_schema::bridge::Profile;

use crate::{agents, guard::Guard, kernel::program, profile::WebFolder};

pub struct Prepared {
    pub launch: Launch,
    /// Every message of either side must pass it.
    pub guard: Guard,
    /// The empty workspace of sessions that have no other.
    pub working_directory: PathBuf,
}

/// Fails if the profile's promise cannot be kept.
pub fn prepare(machine: &Machine, agent: &Agent) -> Result<Prepared, Unavailable> {
    let usable = agent.find_usable(machine, Profile::WebReadonly)?;
    prepare_program(machine, &agent.id, &usable.program)
        .map_err(|error| Unavailable::start_failed(Profile::WebReadonly, &error))
}

fn prepare_program(machine: &Machine, agent_id: &str, program: &Program) -> Result<Prepared> {
    let profile = agents::profile_of(agent_id).context("the agent has no such profile")?;
    let folder = WebFolder::create(machine, agent_id)?;
    let mut web = profile(machine, program, &folder)?;
    let mut guard = Guard::new(web.rules, &folder, machine);
    let mut launch = guard.serve_tools(&folder, web.launch, web.rights.as_mut())?;
    if let Some(rights) = web.rights {
        launch = program::confined(machine, launch, &folder, rights)?;
    }
    launch.leftovers = Leftovers::All;
    Ok(Prepared { launch, guard, working_directory: folder.workspace() })
}
