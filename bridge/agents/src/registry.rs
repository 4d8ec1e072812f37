//! Which agents there are on this machine. Listing them starts no process.

use anyhow::{Result, ensure};
use dexly_base::machine::{Machine, layout::CODEX_ACP, places};
use dexly_schema::compatibility::KNOWN_AGENTS;

use super::{
    added::{self, Command},
    agent::{Agent, Source},
    codex::Codex,
    cursor::Cursor,
    deepseek::DeepSeek,
    opencode::OpenCode,
    pinned::Pinned,
};

pub const PINNED: [&dyn Pinned; 4] = [&Codex, &OpenCode, &DeepSeek, &Cursor];

/// The Dexly extension's four.
pub fn pinned() -> Vec<Agent> {
    PINNED.map(|agent| Agent::new(agent.facts().id, agent.facts().label, Source::Pinned(agent))).into()
}

fn built_in() -> Vec<Agent> {
    let mut agents = pinned();
    agents.push(Agent::new(CODEX_ACP, "Codex over ACP", Source::CodexAcp));
    agents
}

/// The built-in ones, the user's own, then the well-known ones on PATH whose ids are still free.
pub fn all(machine: &Machine) -> Vec<Agent> {
    let mut agents = built_in();
    for (id, command) in added::read(&machine.layout) {
        let command = command.and_then(|command| refuse_built_in(&id).map(|()| command));
        let source = command.map_or_else(|error| Source::Broken(format!("{error:#}")), Source::Command);
        // A mistake is listed under an id of its own, and hides no agent.
        let id = if agents.iter().any(|agent| agent.id == id) { format!("{id}-added") } else { id };
        agents.push(Agent::new(&id, &id, source));
    }
    for known in KNOWN_AGENTS {
        if agents.iter().all(|agent| agent.id != known.id) && !places::commands(machine, known.command).is_empty() {
            let args = known.args.iter().map(|arg| (*arg).to_owned()).collect();
            let command = Command { command: known.command.to_owned(), args, ..Command::default() };
            agents.push(Agent::new(known.id, known.label, Source::Command(command)));
        }
    }
    agents
}

pub fn by_id(machine: &Machine, id: &str) -> Option<Agent> {
    let find = |agents: Vec<Agent>| agents.into_iter().find(|agent| agent.id == id);
    find(built_in()).or_else(|| find(all(machine)))
}

pub fn refuse_built_in(id: &str) -> Result<()> {
    ensure!(built_in().iter().all(|agent| agent.id != id), "`{id}` is a built-in agent; give yours another id");
    Ok(())
}
