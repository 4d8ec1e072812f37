//! `dexly doctor`: checks the install and the agents, and changes neither.

pub mod agents;
mod browsers;
mod install;
mod policy;
mod report;

use dexly_base::{
    machine::{Machine, Progress, os::NODE_ARCH, version},
    privacy::Scrubber,
};
use dexly_readonly::kernel::Confinement;

use self::report::REPAIR;
pub use self::report::{Check, Report, Status, Subject};
use super::exchange;

/// What stands between a browser and a correct install.
pub fn obstacles(machine: &Machine) -> Vec<Check> {
    let mut checks = Vec::new();
    browsers::check(machine, &mut checks);
    policy::check(machine, &mut checks);
    checks
}

/// Each of `agent_notes` is what is so, and what to do.
pub fn examine(machine: &Machine, agent_notes: Vec<(String, String)>, progress: Progress<'_>) -> Report {
    let mut checks = Vec::new();
    let state = install::check(machine, &mut checks);
    checks.extend(obstacles(machine));
    if let Some(state) = state {
        progress("Starting the host as a browser would");
        match exchange::health(machine, &state.active.for_browsers(machine)) {
            Err(error) => checks.push(Subject::Host.problem(format!("{error:#}"), REPAIR)),
            Ok(health) => {
                checks.push(
                    Subject::Host
                        .ok(format!("Host {} answered a health request, with a bare PATH", health.host_version)),
                );
                checks.extend(health.agents.into_iter().map(|agent| {
                    let found = format!(
                        "{} {}",
                        agent.label,
                        agent.version.as_deref().unwrap_or(if agent.installed {
                            "of unknown version"
                        } else {
                            "is absent"
                        })
                    );
                    agent.reason.map_or_else(|| Subject::Agent.ok(&found), |reason| Subject::Agent.note(&found, reason))
                }));
            }
        }
    }
    checks.extend(agent_notes.into_iter().map(|(note, fix)| Subject::Agent.note(note, fix)));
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
