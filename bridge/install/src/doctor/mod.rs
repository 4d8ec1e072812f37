//! `dexly doctor`: checks the install and the agents, and changes neither.

pub mod agents;
mod browser_tools;
mod browsers;
mod install;
mod policy;
mod report;

use dexly_agents::registry::BROKEN_FILE_ID;
use dexly_base::{
    machine::{Machine, Progress, os::NODE_ARCH, version},
    privacy::Scrubber,
};
use dexly_readonly::kernel::Confinement;
use dexly_schema::bridge::AgentDescriptor;

pub use self::report::{Check, Report, Status, Subject};
use self::{agents::Note, report::REPAIR};
use super::exchange;

/// What stands between a browser and a correct install.
pub fn obstacles(machine: &Machine) -> Vec<Check> {
    let mut checks = Vec::new();
    browsers::check(machine, &mut checks);
    policy::check(machine, &mut checks);
    checks
}

pub fn examine(machine: &Machine, agent_notes: Vec<Note>, progress: Progress<'_>) -> Report {
    let mut checks = Vec::new();
    let state = install::check(machine, &mut checks);
    checks.extend(obstacles(machine));
    if let Some(state) = state {
        progress("Starting the host as a browser would");
        match exchange::health(machine, &state.active.for_browsers(machine)) {
            Err(error) => checks.push(Subject::Host.problem(format!("{error:#}"), REPAIR)),
            Ok(health) => {
                let message = format!("Host {} answered a health request, with a bare PATH", health.host_version);
                checks.push(Subject::Host.ok(message));
                let advice = agents::how_to_get_one(&health.agents);
                checks.extend(health.agents.into_iter().map(agent_check));
                checks.extend(advice.map(|note| Subject::Agent.note(note.message, note.fix)));
            }
        }
    }
    checks.extend(agent_notes.into_iter().map(|note| Subject::Agent.note(note.message, note.fix)));
    checks.push(browser_tools::check(machine));
    checks.push(confinement(Confinement::of_this_system()));
    let scrubber = Scrubber::new(&machine.variables).hiding(machine.identity(), "~");
    for check in &mut checks {
        check.message = scrubber.text(&check.message);
        check.fix = check.fix.as_deref().map(|fix| scrubber.text(fix));
    }
    Report {
        format_version: 1,
        version: version::current().to_owned(),
        platform: format!("{}-{NODE_ARCH}", machine.os.node_name()),
        healthy: checks.iter().all(|check| check.status != Status::Problem),
        checks,
    }
}

fn agent_check(agent: AgentDescriptor) -> Check {
    let label = agent.label;
    let message = match agent.version {
        Some(version) => format!("{label} {version}"),
        None if *agent.id == BROKEN_FILE_ID && !agent.available => "Your own agents cannot be read".to_owned(),
        None if agent.installed => format!("{label} is installed"),
        None => format!("{label} is absent"),
    };
    match agent.reason {
        Some(reason) => Subject::Agent.note(message, reason),
        None => Subject::Agent.ok(message),
    }
}

fn confinement(level: Confinement) -> Check {
    const CONFINES: &str = "In web-readonly the kernel confines every agent but Cursor";
    let partly =
        |gap| Subject::Confinement.note(format!("{CONFINES}, except that one could {gap}"), "Linux 6.12 closes that.");
    match level {
        Confinement::Full => Subject::Confinement.ok(CONFINES),
        Confinement::ButSignals => partly("signal your other processes"),
        Confinement::ButTruncationAndSignals => partly("empty a file or signal your other processes"),
        Confinement::None => Subject::Confinement.note(
            "In web-readonly the kernel confines no agent here. The host's guard and each agent's own policy hold",
            "Only Linux with Landlock also contains a flaw in an agent.",
        ),
    }
}
