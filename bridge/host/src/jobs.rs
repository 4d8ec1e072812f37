//! What the control loop has done on other threads, since it may take long.

use std::{
    sync::atomic::Ordering::Relaxed,
    thread::{self, ScopedJoinHandle},
    time::Duration,
};

use dexly_agents::{Agent, Unavailable, registry};
use dexly_base::{
    machine::{Machine, Probing, version},
    process::STALL_LIMIT,
};
use dexly_install::upgrade::{self, Switch};
use dexly_readonly::leftovers;
use dexly_schema::bridge::{
    AgentDescriptor, AuthenticateAgentOutcome, ErrorCode, FolderOutcome, InstallAgentOutcome, InstallCodexOutcome,
    Profile, UpdateOutcome,
};
use serde_json::{Value, json};

use super::{
    events::{Plan, Work},
    failure::Failure,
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
        Self { stall: STALL_LIMIT, mode_switch: Duration::from_secs(10), close: Duration::from_millis(700) }
    }
}

/// The agents that have to be asked are asked side by side, so that the slowest sets the time.
pub fn survey(machine: &Machine) -> Vec<AgentDescriptor> {
    leftovers::remove(machine);
    thread::scope(|scope| {
        let look = |agent: Agent| {
            let quiet = machine.probing(Probing::Never);
            let known = agent.describe(&quiet);
            (known, quiet.has_spared_a_probe.load(Relaxed).then(|| scope.spawn(move || agent.describe(machine))))
        };
        let looks: Vec<_> = registry::pinned().into_iter().map(look).collect();
        let answer = |asking: ScopedJoinHandle<'_, _>| asking.join().expect("a panic ends the process");
        looks.into_iter().map(|(known, asking)| asking.map_or(known, answer)).collect()
    })
}

/// From files and from what is remembered, with no process started.
pub fn glance(machine: &Machine, agents: &[Agent]) -> Vec<AgentDescriptor> {
    let machine = machine.probing(Probing::Never);
    agents.iter().map(|agent| agent.describe(&machine)).collect()
}

pub fn plan(machine: &Machine, agent: &Agent, profile: Profile) -> Result<(Plan, Vec<AgentDescriptor>), Failure> {
    leftovers::remove(machine);
    let plan = match profile {
        Profile::Code => agent.launch(machine).map(Plan::Code),
        Profile::WebReadonly => {
            dexly_readonly::prepare(machine, agent).map(|prepared| Plan::WebReadonly(Box::new(prepared)))
        }
    };
    let plan = plan.map_err(|Unavailable { code, reason }| {
        Failure::new(code, reason)
            .detail("agentId", agent.id.as_str())
            .detail("installCommand", agent.proposed_install(&machine.probing(Probing::Never)))
    })?;
    Ok((plan, glance(machine, &registry::pinned())))
}

pub fn work(machine: &Machine, work: Work) -> Result<(Value, Vec<AgentDescriptor>), Failure> {
    let install =
        |agent: &Agent| agent.install(machine, &|_| {}).map_err(|error| Failure::new(ErrorCode::InstallFailed, error));
    let outcome = match work {
        Work::InstallCodex(agent) => {
            let installed = install(&agent)?;
            json!(InstallCodexOutcome {
                installed: true,
                install_command: installed.command,
                replaced_version: installed.replaced_version,
            })
        }
        Work::Install(agent) => {
            let installed = install(&agent)?;
            json!(InstallAgentOutcome {
                installed: true,
                agent_id: agent.id.into(),
                install_command: installed.command,
                replaced_version: installed.replaced_version,
            })
        }
        Work::Authenticate(agent) => {
            let status =
                agent.authenticate(machine).map_err(|error| Failure::new(ErrorCode::AuthenticationFailed, error))?;
            json!(AuthenticateAgentOutcome { agent_id: agent.id.into(), authentication_status: status })
        }
        Work::Folder(typed) => {
            let folder =
                machine.typed_folder(&typed).map_err(|error| Failure::new(ErrorCode::InvalidRequest, error))?;
            json!(FolderOutcome { path: folder.to_string_lossy().into() })
        }
        Work::Update(target) => {
            let switch = upgrade::upgrade(machine, &target, &|_| {});
            let Switch { from, to, .. } = switch.map_err(|error| Failure::new(ErrorCode::UpdateFailed, error))?;
            let target_specifier = format!("{}@{target}", version::PACKAGE_NAME);
            let mut outcome =
                json!(UpdateOutcome { updated: true, previous_version: from.to_string(), target_specifier });
            // This one result tells the version that the next port will get.
            outcome["hostVersion"] = to.to_string().into();
            outcome
        }
    };
    Ok((outcome, glance(machine, &registry::pinned())))
}
