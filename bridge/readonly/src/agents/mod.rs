//! Each agent's side of the profile: its settings, and what it needs of the kernel and the guard.

pub mod codex;
mod cursor;
pub(crate) mod deepseek;
pub mod opencode;
pub(crate) mod unpinned;

use std::sync::Arc;

use anyhow::{Context, Result};
use dexly_agents::{Agent, program::Program};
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

pub(crate) fn launch(machine: &Machine, agent: &Agent, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
    if let Some(profile) = profile_of(&agent.id) {
        return profile(machine, program, folder);
    }
    let (row, known) = unpinned::row::by_id(&agent.id).zip(agent.known()).context("the agent has no such profile")?;
    unpinned::launch(machine, program, folder, row, known)
}

fn profile_of(agent_id: &str) -> Option<AgentProfile> {
    PROFILES.iter().find(|(id, _)| *id == agent_id).map(|(_, profile)| *profile)
}

/// The denials that the agent's profile keeps. Fails for an agent that is not listed here.
pub(crate) fn denials_of(machine: &Machine, agent_id: &str) -> Result<Option<Arc<dyn DenialSource>>> {
    Ok(match agent_id {
        CODEX_ACP => Some(codex::denials(machine)),
        id if id == compatibility::cursor::FACTS.id => Some(cursor::denials(machine)),
        id if id == compatibility::deepseek::FACTS.id => None,
        id if id == compatibility::opencode::FACTS.id => Some(opencode::denials(machine)),
        id => {
            let row = unpinned::row::by_id(id).context("this agent has no read-only profile; choose another agent")?;
            Some(unpinned::denials(machine, row))
        }
    })
}

#[cfg(test)]
mod tests {
    use dexly_agents::registry;
    use dexly_base::machine::{files, os::Os};
    use dexly_schema::bridge::Profile;

    use super::*;

    #[test]
    fn an_added_agent_has_no_profile_though_it_has_the_id_and_command_of_one_that_does() {
        let home = tempfile::tempdir().unwrap();
        let machine = Machine::new(Os::CURRENT, home.path().into(), [("PATH", "")]);
        let entry = br#"{ "gemini": { "command": "gemini", "args": ["--acp"] } }"#;
        files::write(&machine.layout.added_agents(), entry).unwrap();
        assert_eq!(registry::by_id(&machine, "gemini").unwrap().capabilities().runtime_profiles, [Profile::Code]);
    }

    #[test]
    fn an_agent_has_a_profile_exactly_if_its_capabilities_say_so() {
        let home = tempfile::tempdir().unwrap();
        let machine = Machine::new(Os::CURRENT, home.path().into(), [("PATH", home.path())]);
        for known in compatibility::KNOWN_AGENTS {
            files::write_executable(&home.path().join(machine.os.executable(known.command)), &b""[..]).unwrap();
        }
        for agent in registry::all(&machine) {
            let is_offered = agent.capabilities().runtime_profiles.contains(&Profile::WebReadonly);
            let has_profile = profile_of(&agent.id).is_some() || unpinned::row::by_id(&agent.id).is_some();
            assert_eq!(has_profile, is_offered, "{}", agent.id);
            assert_eq!(denials_of(&machine, &agent.id).is_ok(), is_offered, "the denials of {}", agent.id);
        }
    }
}
