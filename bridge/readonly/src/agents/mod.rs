//! Each agent's side of the profile: its settings, and what it needs of the kernel and the guard.

pub mod codex;
mod cursor;
pub(crate) mod deepseek;
pub mod opencode;

use std::sync::Arc;

use anyhow::{Result, bail};
use dexly_agents::program::Program;
use dexly_base::machine::{Machine, layout::CODEX_ACP};
use dexly_schema::compatibility;

use crate::{folder::WebFolder, profile::WebLaunch, workspace::DenialSource};

/// An error means that the promise cannot be kept.
type AgentProfile = fn(&Machine, &Program, &WebFolder) -> Result<WebLaunch>;

/// By the agent's id. Its capabilities must list `web-readonly` too.
const PROFILES: &[(&str, AgentProfile)] = &[
    (CODEX_ACP, codex::launch),
    (compatibility::cursor::FACTS.id, cursor::launch),
    (compatibility::deepseek::FACTS.id, deepseek::launch),
    (compatibility::opencode::FACTS.id, opencode::launch),
];

pub(crate) fn profile_of(agent_id: &str) -> Option<AgentProfile> {
    PROFILES.iter().find(|(id, _)| *id == agent_id).map(|(_, profile)| *profile)
}

/// The denials that the agent's profile keeps. Fails for an agent that is not listed here.
pub(crate) fn denials_of(machine: &Machine, agent_id: &str) -> Result<Option<Arc<dyn DenialSource>>> {
    Ok(match agent_id {
        CODEX_ACP => Some(codex::denials(machine)),
        id if id == compatibility::cursor::FACTS.id => Some(cursor::denials(machine)),
        id if id == compatibility::deepseek::FACTS.id => None,
        id if id == compatibility::opencode::FACTS.id => Some(opencode::denials(machine)),
        _ => bail!("this agent has no read-only profile; choose another agent"),
    })
}

#[cfg(test)]
mod tests {
    use dexly_agents::registry;
    use dexly_base::machine::os::Os;
    use dexly_schema::bridge::Profile;

    use super::*;

    #[test]
    fn an_agent_has_a_profile_exactly_if_its_capabilities_say_so() {
        let machine = Machine::new(Os::CURRENT, "/nowhere".into(), [("PATH", "")]);
        for agent in registry::all(&machine) {
            let is_offered = agent.capabilities().runtime_profiles.contains(&Profile::WebReadonly);
            assert_eq!(profile_of(&agent.id).is_some(), is_offered, "{}", agent.id);
            assert_eq!(denials_of(&machine, &agent.id).is_ok(), is_offered, "the denials of {}", agent.id);
        }
    }
}
