//! What the control loop has done on other threads, since it may take long.

use std::{thread, time::Duration};

use dexly_agents::{Agent, Unavailable, known, registry};
use dexly_base::{
    machine::{Machine, Probing, version},
    process::STALL_LIMIT,
};
use dexly_install::upgrade::{self, Switch};
use dexly_readonly::leftovers;
use dexly_schema::bridge::{
    AgentDescriptor, AuthenticateAgentOutcome, ErrorCode, InstallAgentOutcome, InstallCodexOutcome, Profile,
    UpdateOutcome,
};

use super::{
    browser,
    events::{FinishedWork, Plan, Planned, Work},
    failure::Failure,
    results::Outcome,
};

#[derive(Clone, Copy)]
pub struct Limits {
    /// For an agent to read some input while its queue is full.
    pub stall: Duration,
    /// For an agent to confirm a switch of mode.
    pub mode_switch: Duration,
    /// After the port has closed, for the agent and the replies that are under way to finish by themselves.
    pub close: Duration,
}

impl Default for Limits {
    /// Chrome kills the host 2 s after closing the port. `close` and the graces in `process` add up to less than 1.5 s.
    fn default() -> Self {
        Self { stall: STALL_LIMIT, mode_switch: dexly_readonly::runner::MODE_LIMIT, close: Duration::from_millis(700) }
    }
}

/// Describes the pinned agents, and identifies the well-known ones for `describe_from_cache`. Each that has to be asked
/// gets a thread, so that the slowest sets the time.
pub fn check_health(machine: &Machine) -> Vec<AgentDescriptor> {
    leftovers::remove(machine);
    let without_probing = machine.probing(Probing::Never);
    let agents = registry::pinned();
    let mut descriptions: Vec<_> = agents.iter().map(|agent| agent.describe(&without_probing)).collect();
    thread::scope(|scope| {
        for agent in known::unidentified(machine) {
            scope.spawn(|| known::identify(agent, machine));
        }
        for (agent, description) in agents.iter().zip(&mut descriptions) {
            if description.needs_probe {
                scope.spawn(move || *description = agent.describe(machine));
            }
        }
    });
    descriptions.into_iter().map(|description| description.descriptor).collect()
}

/// From files and from what is remembered, with no process started.
pub fn describe_from_cache(machine: &Machine, agents: &[Agent]) -> Vec<AgentDescriptor> {
    let without_probing = machine.probing(Probing::Never);
    agents.iter().map(|agent| agent.describe(&without_probing).descriptor).collect()
}

pub fn plan(
    machine: &Machine,
    agent: &Agent,
    profile: Profile,
    browser_chat: Option<&str>,
) -> Result<Planned, Failure> {
    leftovers::remove(machine);
    let plan = match profile {
        Profile::Code => agent.launch(machine).map(Plan::Code),
        Profile::WebReadonly => {
            dexly_readonly::prepare(machine, agent, browser_chat).map(|prepared| Plan::WebReadonly(Box::new(prepared)))
        }
    };
    let plan = plan.map_err(|Unavailable { code, reason }| {
        Failure::new(code, reason)
            .detail("agentId", agent.id.as_str())
            .detail("installCommand", agent.proposed_install(&machine.probing(Probing::Never)))
    })?;
    let agents = describe_from_cache(machine, &registry::pinned());
    let browser_server = match (profile, browser_chat) {
        (Profile::Code, Some(chat)) => browser::server_entry(machine, agent, &agents, chat)?,
        _ => None,
    };
    Ok(Planned { plan, browser_server, agents })
}

pub fn work(machine: &Machine, work: Work) -> Result<FinishedWork, Failure> {
    let install =
        |agent: &Agent| agent.install(machine, &|_| {}).map_err(|error| Failure::new(ErrorCode::InstallFailed, error));
    let outcome = match work {
        Work::InstallCodex(agent) => {
            let installed = install(&agent)?;
            Outcome::InstallCodex(InstallCodexOutcome {
                installed: true,
                install_command: installed.command,
                replaced_version: installed.replaced_version,
            })
        }
        Work::Install(agent) => {
            let installed = install(&agent)?;
            Outcome::InstallAgent(InstallAgentOutcome {
                installed: true,
                agent_id: agent.id.into(),
                install_command: installed.command,
                replaced_version: installed.replaced_version,
            })
        }
        Work::Authenticate(agent) => {
            let authentication_status =
                agent.authenticate(machine).map_err(|error| Failure::new(ErrorCode::AuthenticationFailed, error))?;
            Outcome::AuthenticateAgent(AuthenticateAgentOutcome { agent_id: agent.id.into(), authentication_status })
        }
        Work::Update(target) => {
            let switch = upgrade::upgrade(machine, &target, &|_| {});
            let Switch { from, to, .. } = switch.map_err(|error| Failure::new(ErrorCode::UpdateFailed, error))?;
            let target_specifier = format!("{}@{target}", version::PACKAGE_NAME);
            let outcome = UpdateOutcome { updated: true, previous_version: from.to_string(), target_specifier };
            Outcome::Update { outcome, new_version: to.to_string() }
        }
    };
    Ok(FinishedWork { outcome, agents: describe_from_cache(machine, &registry::pinned()) })
}
