//! The commands for the companion's own life cycle.

use std::process::ExitCode;

use anyhow::Result;
use dexly_bridge::{
    agents,
    setup::{capture, install, machine::Machine},
};
use dexly_schema::bridge::AgentId;

use crate::terminal::{self, Mark};

pub fn install(extension_ids: &[String]) -> Result<ExitCode> {
    let machine = Machine::from_process()?;
    let installed = terminal::with_progress(|progress| install::install(&machine, extension_ids, progress))?;
    let (version, launcher) = (&installed.state.active.version, machine.layout.launcher());
    terminal::marked(Mark::Good, format_args!("Installed dexly {version} as {}", launcher.display()));
    for (location, owner) in &installed.taken_over {
        terminal::marked(
            Mark::Note,
            format_args!("Took over {location} from {}. `dexly uninstall` gives it back.", owner.display()),
        );
    }
    for failure in &installed.failures {
        terminal::marked(Mark::Bad, format_args!("{failure:#}. Make it writable and run `dexly install` again."));
    }
    if installed.failures.is_empty() {
        terminal::marked(Mark::Good, format_args!("Registered with {}", installed.browsers.join(", ")));
    }
    let health = &installed.health;
    terminal::marked(
        Mark::Good,
        format_args!("host/health answered: hostVersion {}, ready {}", health.host_version, health.ready),
    );
    for agent in &health.agents {
        match &agent.reason {
            Some(reason) => terminal::marked(Mark::Note, reason),
            None => terminal::marked(
                Mark::Good,
                format_args!("{} {}", agent.label, agent.version.as_deref().unwrap_or_default()),
            ),
        }
    }
    Ok(if installed.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn install_agent(id: AgentId) -> Result<()> {
    let (machine, agent) = (capture::machine()?, agents::by_id(id));
    terminal::with_progress(|progress| agents::install(agent, &machine, progress))?;
    let program = agents::find(agent, &machine).usable()?;
    terminal::marked(Mark::Good, format_args!("{} is ready: {}", agent.facts().label, program.path.display()));
    Ok(())
}
