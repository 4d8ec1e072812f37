//! What every agent install shares. The CLI and the host both come through here.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dexly_base::machine::{Machine, Progress, files};
use dexly_schema::AgentFacts;

use super::{
    finding::{Finding, find},
    pinned::Pinned,
    probe,
    program::Program,
};

pub struct Installed {
    /// The command that does the same.
    pub command: String,
    pub version: &'static str,
    /// A newer version that this one has overwritten, or is now used in place of.
    pub replaced_version: Option<String>,
}

pub fn install(agent: &dyn Pinned, machine: &Machine, progress: Progress<'_>) -> Result<Installed> {
    let facts = agent.facts();
    let _lock = files::lock(&machine.layout, facts.id, progress)?;
    let newer_before = newer_copies(agent, machine);
    agent.install(machine, progress).map_err(|error| {
        anyhow::anyhow!("{} was not installed: {error:#}\nNothing was changed. Fix that and try again.", facts.label)
    })?;
    find(agent, machine).usable().with_context(|| format!("{} was installed and cannot be used", facts.label))?;
    let newer_after = newer_copies(agent, machine);
    let replaced = newer_before.into_iter().find(|copy| !newer_after.contains(copy));
    Ok(Installed {
        command: agent.install_command().unwrap_or_default(),
        version: facts.version,
        replaced_version: replaced.map(|copy| copy.version),
    })
}

#[derive(PartialEq)]
struct NewerCopy {
    /// `None` stands for whichever copy is used.
    executable: Option<PathBuf>,
    version: String,
}

/// The working copies that are newer than the pin.
fn newer_copies(agent: &dyn Pinned, machine: &Machine) -> Vec<NewerCopy> {
    // An install of this agent replaces no newer copy, so no copy needs to be asked.
    if !agent.may_downgrade(None) {
        return Vec::new();
    }
    let mut copies = Vec::new();
    if let Finding::Usable { version: Some(version), .. } = find(agent, machine) {
        copies.push(NewerCopy { executable: None, version });
    }
    for executable in agent.candidates(machine) {
        if let Ok(version) = agent.program(machine, &executable).and_then(|program| probe::version(machine, &program)) {
            copies.push(NewerCopy { executable: Some(executable), version });
        }
    }
    copies.retain(|copy| agent.may_downgrade(Some(&copy.version)));
    copies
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

/// Runs the new program, since npm may report success for a package that does not work.
pub fn prove_version(machine: &Machine, facts: &AgentFacts, program: &Program) -> Result<()> {
    let version = probe::ask(machine, program)?;
    ensure!(version == facts.version, "the package says that it is version {version}, not {}", facts.version);
    Ok(())
}
