//! The commands for agents.

use std::{collections::BTreeMap, path, process};

use anyhow::{Context, Result};
use dexly_agents::{
    Agent,
    added::{self, Command},
    registry,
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
        let (label, version) = (&agent.label, installed.version);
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
    let command = Command { command: lasting_command(&machine, &words.remove(0))?, args: words, env, kind: None };
    let verb = if added::add(&machine.layout, id, command)? { "Changed" } else { "Added" };
    terminal::marked(Mark::Good, format_args!("{verb} `{id}` in {}", machine.layout.added_agents().display()));
    Ok(())
}

/// A name stays a name if a browser would find the same program by it, so that it follows a version manager.
fn lasting_command(machine: &Machine, word: &str) -> Result<String> {
    let is_name = !word.contains(path::is_separator);
    let named = if is_name { word.into() } else { path::absolute(word)?.to_string_lossy().into_owned() };
    let program = Command { command: named, ..Command::default() }.program(machine);
    let program =
        program.with_context(|| format!("`{word}` is neither on PATH nor an executable file; install it first"))?;
    let captured = State::read(&machine.layout).ok().flatten().map(|state| state.captured.path).unwrap_or_default();
    let in_browser =
        captured.iter().map(|folder| folder.join(program.file_name().unwrap_or_default())).find(|file| file.exists());
    Ok(if is_name && in_browser.as_ref() == Some(&program) {
        word.into()
    } else {
        program.to_string_lossy().into_owned()
    })
}

pub fn remove(id: &str) -> Result<()> {
    added::remove(&Machine::from_process()?.layout, id)?;
    terminal::marked(Mark::Good, format_args!("Removed `{id}`"));
    Ok(())
}

pub fn list() -> Result<()> {
    let machine = environment::machine()?;
    for agent in registry::all(&machine).iter().map(|agent| agent.describe(&machine)) {
        let (id, label, version) = (agent.id.as_str(), agent.label, agent.version.unwrap_or_default());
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
    // Not by way of `main`, which would end the browser that Codex has opened.
    process::exit(status.code().unwrap_or(1))
}
