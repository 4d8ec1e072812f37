//! Describes the agents for a health reply.

use std::thread;

use dexly_schema::bridge::{AgentDescriptor, AuthenticationStatus};

use super::{ALL, Agent, Finding, Freshness, SignIn, find};
use crate::setup::machine::Machine;

/// Side by side, so that the slowest agent sets the time.
pub fn describe_all(machine: &Machine, freshness: Freshness) -> Vec<AgentDescriptor> {
    thread::scope(|scope| {
        let pending: Vec<_> =
            ALL.iter().map(|agent| scope.spawn(move || describe(*agent, machine, freshness))).collect();
        pending.into_iter().map(|thread| thread.join().expect("a panic ends the process")).collect()
    })
}

fn describe(agent: &dyn Agent, machine: &Machine, freshness: Freshness) -> AgentDescriptor {
    let (facts, finding) = (agent.facts(), find(agent, machine));
    let (installed, usable) = (!matches!(finding, Finding::Missing { .. }), matches!(finding, Finding::Usable { .. }));
    let blocked = |reason| SignIn { status: AuthenticationStatus::Unknown, advice: Some(reason) };
    let (version, sign_in) = match finding {
        Finding::Usable { program, version } => (version, agent.sign_in(machine, &program, freshness)),
        Finding::Unusable { version, reason } => (version, blocked(reason)),
        Finding::Missing { reason } => (None, blocked(reason)),
    };
    let install_command = agent.install_command();
    AgentDescriptor {
        id: facts.id,
        label: facts.label.to_owned(),
        protocol: facts.protocol,
        beta: facts.beta,
        installed,
        available: usable,
        compatible: usable,
        installable: install_command.is_some(),
        version,
        required_version: Some(facts.version.to_owned()),
        distribution: Some(facts.distribution),
        authentication_status: Some(sign_in.status),
        auth_command: facts.auth_command.map(str::to_owned),
        install_command,
        minimum_node_version: facts.minimum_node_version.map(str::to_owned),
        reason: sign_in.advice,
        capabilities: facts.capabilities(),
    }
}
