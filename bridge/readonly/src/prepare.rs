//! Readies an agent's start in the profile.

use std::path::PathBuf;

use anyhow::{Context, Result};
use dexly_agents::{Agent, Unavailable, program::Program};
use dexly_base::{
    machine::Machine,
    process::{Launch, Leftovers},
    wire::rpc,
};
use dexly_schema::bridge::Profile;
use dexly_tools::pipe::OFFER_VARIABLE;

use crate::{agents, folder::WebFolder, kernel::program, migrate, profile::WebLaunch, runner::GuardRunner};

pub struct Prepared {
    pub launch: Launch,
    /// Every message of either side must pass it.
    pub guard: GuardRunner,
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
    migrate::run(machine, agent_id, &folder)?;

    let WebLaunch { mut launch, rules, mut rights } = profile(machine, program, &folder)?;
    let guard = GuardRunner::new(rules, &folder, machine)?;
    if let Some(pipe) = &guard.pipe {
        launch = launch.env(OFFER_VARIABLE, rpc::text(&pipe.offer()?));
        if let Some(rights) = &mut rights {
            rights.write.extend(pipe.paths());
        }
    }
    if let Some(rights) = rights {
        launch = program::confined(machine, launch, &folder, rights)?;
    }
    launch.leftovers = Leftovers::All;
    Ok(Prepared { launch, guard, working_directory: folder.workspace() })
}
