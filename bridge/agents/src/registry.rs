//! Which agents there are on this machine. Listing them starts no process.

use anyhow::{Result, ensure};
use dexly_base::machine::{Machine, layout::CODEX_ACP};
use dexly_schema::{KnownAgent, compatibility::KNOWN_AGENTS};

use super::{
    added::{self, Entry},
    agent::{Agent, Source},
    codex::Codex,
    cursor::Cursor,
    deepseek::DeepSeek,
    known,
    opencode::OpenCode,
    pinned::Pinned,
};

/// In the order of `agentIds` in `schema/host.json`.
pub const PINNED: [&dyn Pinned; 4] = [&Codex, &OpenCode, &DeepSeek, &Cursor];
/// An `agents.json` that cannot be read is listed as one unavailable agent with this id, so that its error is shown.
pub const BROKEN_FILE_ID: &str = "agents-file";

/// The agents that the Dexly extension sees.
pub fn pinned() -> Vec<Agent> {
    PINNED.map(|agent| Agent::new(agent.facts().id, agent.facts().label, Source::Pinned(agent))).into()
}

fn built_in() -> Vec<Agent> {
    let mut agents = pinned();
    agents.push(Agent::new(CODEX_ACP, "Codex over ACP", Source::CodexAcp));
    agents
}

fn built_in_and_added(machine: &Machine) -> Vec<Agent> {
    let mut agents = built_in();
    match added::read(&machine.layout) {
        Ok(entries) => {
            for entry in entries {
                agents.push(added_agent(entry, &agents));
            }
        }
        Err(error) => agents.push(Agent::new(BROKEN_FILE_ID, "agents.json", Source::Broken(format!("{error:#}")))),
    }
    agents
}

/// The built-in ones, the user's own, then the well-known ones that are here and whose ids are still free.
pub fn all(machine: &Machine) -> Vec<Agent> {
    let mut agents = built_in_and_added(machine);
    for known in KNOWN_AGENTS {
        if !is_listed(known.id, &agents) && known::is_present(known, machine) {
            agents.push(well_known_agent(known));
        }
    }
    agents
}

fn added_agent(Entry { id, file_and_line, command }: Entry, listed: &[Agent]) -> Agent {
    let source = match refuse_built_in(&id).and(command) {
        Ok(command) => Source::Command(command),
        Err(error) => Source::Broken(format!("{file_and_line}: {error:#}")),
    };
    // An entry whose id is taken is a mistake. It is listed under another id, so that it hides no agent.
    let id = if is_listed(&id, listed) { format!("{id}-added") } else { id };
    Agent::new(&id, &id, source)
}

fn well_known_agent(known: &'static KnownAgent) -> Agent {
    Agent::new(known.id, known.label, Source::Known(known))
}

fn is_listed(id: &str, agents: &[Agent]) -> bool {
    agents.iter().any(|agent| agent.id == id)
}

/// A built-in agent is found without reading a file. A well-known one is found even if it is absent, so that a chat
/// which has used it is told how to get it back.
pub fn by_id(machine: &Machine, id: &str) -> Option<Agent> {
    let find = |agents: Vec<Agent>| agents.into_iter().find(|agent| agent.id == id);
    let well_known = || {
        let known = KNOWN_AGENTS.iter().find(|known| known.id == id)?;
        // A file that cannot be read may give an absent agent's id to another.
        let is_meant = added::read(&machine.layout).is_ok() || known::is_present(known, machine);
        is_meant.then(|| well_known_agent(known))
    };
    find(built_in()).or_else(|| find(built_in_and_added(machine))).or_else(well_known)
}

pub fn refuse_built_in(id: &str) -> Result<()> {
    ensure!(!is_listed(id, &built_in()), "`{id}` is a built-in agent; give yours another id");
    Ok(())
}

#[cfg(test)]
mod tests {
    use dexly_base::machine::{files, os::Os};
    use dexly_schema::host::AGENT_IDS;

    use super::*;

    #[test]
    fn the_pinned_agents_are_those_of_the_schema_in_its_order() {
        assert_eq!(PINNED.map(|agent| agent.facts().id), AGENT_IDS);
    }

    #[test]
    fn an_entry_with_a_built_in_id_is_named_by_its_line() {
        let home = tempfile::tempdir().unwrap();
        let machine = Machine::new(Os::CURRENT, home.path().into(), [("PATH", home.path())]);
        let path = machine.layout.added_agents();
        files::write(&path, b"{\n  \"codex\": { \"command\": \"a\" }\n}\n").unwrap();

        let reason = by_id(&machine, "codex-added").unwrap().describe(&machine).descriptor.reason;
        let expected = format!("{} line 2: `codex` is a built-in agent; give yours another id", path.display());
        assert_eq!(reason, Some(expected));
    }

    #[test]
    fn a_file_that_is_not_json_is_listed_once_between_the_built_in_and_the_well_known_agents() {
        let home = tempfile::tempdir().unwrap();
        let machine = Machine::new(Os::CURRENT, home.path().into(), [("PATH", home.path())]);
        files::write_executable(&home.path().join(machine.os.executable("gemini")), &b""[..]).unwrap();
        let broken = "{\n  \"good\": { \"command\": \"a\" },\n  \"bad\": [ }\n";
        files::write(&machine.layout.added_agents(), broken.as_bytes()).unwrap();

        let ids: Vec<_> = all(&machine).into_iter().map(|agent| agent.id).collect();
        assert_eq!(ids[..7], ["codex", "opencode", "deepseek", "cursor", "codex-acp", BROKEN_FILE_ID, "gemini"]);
    }
}
