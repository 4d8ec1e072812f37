//! Readies an agent's start in the profile.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use dexly_agents::{Agent, Unavailable, program::Program};
use dexly_base::{
    machine::Machine,
    process::{Launch, Leftovers},
    wire::rpc,
};
use dexly_schema::bridge::Profile;
use dexly_tools::{
    Tool,
    browser::{self, Browsers},
    pipe::OFFER_VARIABLE,
};

use crate::{agents, folder::WebFolder, kernel::program, migrate, profile::WebLaunch, runner::GuardRunner};

pub struct Prepared {
    pub launch: Launch,
    /// Every message of either side must pass it.
    pub guard: GuardRunner,
    /// The empty workspace of sessions that have no other.
    pub working_directory: PathBuf,
}

/// Fails if the profile's promise cannot be kept. With `browser_chat` the agent may look at that chat's shared tab.
pub fn prepare(machine: &Machine, agent: &Agent, browser_chat: Option<&str>) -> Result<Prepared, Unavailable> {
    let usable = agent.find_usable(machine, Profile::WebReadonly)?;
    let tab_tools = browser_chat.map(|chat| tab_tools(machine, agent, chat)).unwrap_or_default();
    prepare_program(machine, agent, &usable.program, tab_tools)
        .map_err(|error| Unavailable::start_failed(Profile::WebReadonly, &error))
}

/// None that acts: with a folder to read and a field to type in, a hostile page could get files out.
fn tab_tools(machine: &Machine, agent: &Agent, chat: &str) -> Vec<Tool> {
    let browsers = Browsers::new(&machine.layout, Some(chat.to_owned()), None);
    browsers.set_client_name(&agent.label);
    browser::looking_tools(&Arc::new(browsers))
}

fn prepare_program(machine: &Machine, agent: &Agent, program: &Program, tab_tools: Vec<Tool>) -> Result<Prepared> {
    let folder = WebFolder::create(machine, &agent.id)?;
    migrate::run(machine, &agent.id, &folder)?;

    let WebLaunch { mut launch, rules, mut rights } = agents::launch(machine, agent, program, &folder)?;
    let guard = GuardRunner::new(rules, &folder, machine, tab_tools)?;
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
