//! What every agent install shares. The CLI and the host both come through here.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dexly_schema::AgentFacts;

use super::{finding::find, pinned::Pinned, probe, program::Program};
use crate::machine::{Machine, Progress, files};

/// Returns the command that does the same.
pub fn install(agent: &dyn Pinned, machine: &Machine, progress: Progress<'_>) -> Result<String> {
    let (facts, command) = (agent.facts(), agent.install_command().unwrap_or_default());
    let _lock = files::lock(&machine.layout, facts.id, progress)?;
    let outcome = agent.install(machine, progress);
    outcome.map_err(|error| {
        anyhow::anyhow!("{} was not installed: {error:#}\nNothing was changed. Fix that and try again.", facts.label)
    })?;
    find(agent, machine).usable().with_context(|| format!("{} was installed and cannot be used", facts.label))?;
    Ok(command)
}

/// Our private folder for the pinned version of an agent.
pub fn managed_folder(machine: &Machine, facts: &AgentFacts) -> PathBuf {
    machine.layout.agents().join(facts.id).join(facts.version)
}

/// Lets `fill` build and prove the managed folder in a draft, then moves it into place in one step.
pub fn build_managed(machine: &Machine, facts: &AgentFacts, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let folder = managed_folder(machine, facts);
    let draft = files::draft_folder(folder.parent().context("the managed folder has a parent")?)?;
    let new = draft.path().join("new");
    fill(&new)?;
    files::replace_folder(&new, &folder)
}

/// npm's success proves nothing.
pub fn prove_version(machine: &Machine, facts: &AgentFacts, program: &Program) -> Result<()> {
    let version = probe::ask(machine, program)?;
    ensure!(version == facts.version, "the package says that it is version {version}, not {}", facts.version);
    Ok(())
}
