//! The commands for agents.

use std::{
    collections::BTreeMap,
    path::{self, Path},
    process,
};

use anyhow::{Context, Result};
use dexly_agents::{
    Agent,
    added::{self, Command},
    known, registry,
};
use dexly_base::machine::Machine;
use dexly_install::{environment, state::State};
use dexly_schema::compatibility::codex;

use crate::terminal::{self, Mark};

pub fn by_id(machine: &Machine, id: &str) -> Result<Agent> {
    registry::by_id(machine, id).with_context(|| format!("there is no agent `{id}`"))
}

pub fn install(id: &str) -> Result<()> {
    let machine = environment::machine()?;
    let agent = by_id(&machine, id)?;
    let installed = terminal::with_progress(|progress| agent.install(&machine, progress))?;
    if let Some(newer) = installed.replaced_version {
        let label = &agent.label;
        let version = installed.version;
        let way_back = installed.command.replace(version, &newer);
        terminal::marked(
            Mark::Note,
            format_args!("{label} {version} has taken the place of the newer {newer}. `{way_back}` goes back."),
        );
    }
    terminal::marked(Mark::Good, format_args!("{} is ready: {}", agent.label, agent.program_path(&machine)?.display()));
    Ok(())
}

pub fn add(id: &str, mut words: Vec<String>, env: BTreeMap<String, String>) -> Result<()> {
    let machine = Machine::from_process()?;
    registry::refuse_built_in(id)?;
    let program = words.remove(0);
    let command = Command { command: command_to_store(&machine, &program)?, args: words, env, kind: None };
    let verb = if added::add(&machine.layout, id, command)? { "Changed" } else { "Added" };
    terminal::marked(Mark::Good, format_args!("{verb} `{id}` in {}", machine.layout.added_agents().display()));
    Ok(())
}

/// What to store for the command that the user typed. A name stays a name if a browser would find the same program by
/// it, so that it follows a version manager. Anything else becomes the program's whole path.
fn command_to_store(machine: &Machine, typed: &str) -> Result<String> {
    let is_name = !typed.contains(path::is_separator);
    let command = if is_name { typed.into() } else { path::absolute(typed)?.to_string_lossy().into_owned() };
    let program = Command { command, ..Command::default() }
        .program(machine)
        .with_context(|| format!("`{typed}` is neither on PATH nor an executable file; install it first"))?;
    if is_name && is_first_on_captured_path(machine, &program) {
        return Ok(typed.into());
    }
    Ok(program.to_string_lossy().into_owned())
}

fn is_first_on_captured_path(machine: &Machine, program: &Path) -> bool {
    let Ok(Some(state)) = State::read(&machine.layout) else { return false };
    let name = program.file_name().unwrap_or_default();
    let first = state.captured.path.iter().map(|folder| folder.join(name)).find(|file| file.exists());
    first.as_deref() == Some(program)
}

pub fn remove(id: &str) -> Result<()> {
    added::remove(&Machine::from_process()?.layout, id)?;
    terminal::marked(Mark::Good, format_args!("Removed `{id}`"));
    Ok(())
}

pub fn list() -> Result<()> {
    let machine = environment::machine()?;
    for agent in known::unidentified(&machine) {
        known::identify(agent, &machine);
    }
    for agent in registry::all(&machine) {
        let agent = agent.describe(&machine).descriptor;
        let id = agent.id.as_str();
        let label = agent.label;
        let version = agent.version.unwrap_or_default();
        match agent.reason {
            Some(reason) => terminal::marked(Mark::Note, format_args!("{id:<11} {reason}")),
            None => terminal::marked(Mark::Good, format!("{id:<11} {label} {version}").trim_end()),
        }
    }
    Ok(())
}

/// Runs `codex login` in this terminal, and exits as it does.
pub fn codex_login(settings: &[String]) -> Result<()> {
    let machine = environment::machine_for_caller()?;
    let launch = machine.launch(&by_id(&machine, codex::FACTS.id)?.program_path(&machine)?);
    let mut command = process::Command::new(&launch.program);
    command.envs(&launch.env).arg("login").args(settings.iter().map(|setting| format!("--config={setting}")));
    let status = command.status().with_context(|| format!("cannot start {}", launch.program.display()))?;
    // Returning to `main` would stop every child, and with them the browser that Codex has opened.
    process::exit(status.code().unwrap_or(1))
}
