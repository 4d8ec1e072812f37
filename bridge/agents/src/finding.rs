//! Finds a pinned agent, and checks that its version is supported.

use std::{
    collections::BTreeSet,
    env,
    path::{Path, PathBuf},
};

use anyhow::Result;
use dexly_base::machine::{Machine, files};
use dexly_schema::AgentFacts;

use super::{
    pinned::Pinned,
    probe::{self, NoAnswer},
    program::Program,
};

#[derive(Debug)]
pub enum Finding {
    Usable {
        program: Program,
        version: Option<String>,
    },
    Unusable {
        version: Option<String>,
        reason: String,
    },
    /// It is there, and has not said its version: it is slow, or was not asked.
    Unconfirmed {
        reason: String,
    },
    Missing {
        reason: String,
    },
}

impl Finding {
    pub fn version(&self) -> Option<&str> {
        match self {
            Self::Usable { version, .. } | Self::Unusable { version, .. } => version.as_deref(),
            Self::Unconfirmed { .. } | Self::Missing { .. } => None,
        }
    }

    /// What stands in the agent's way.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Usable { .. } => None,
            Self::Unusable { reason, .. } | Self::Unconfirmed { reason } | Self::Missing { reason } => Some(reason),
        }
    }

    /// The program, or the reason why there is none.
    pub fn usable(self) -> Result<Program> {
        match self {
            Self::Usable { program, .. } => Ok(program),
            Self::Unusable { reason, .. } | Self::Unconfirmed { reason } | Self::Missing { reason } => {
                Err(anyhow::anyhow!(reason))
            }
        }
    }
}

pub struct Search {
    pub finding: Finding,
    /// `Probing::Never` has kept a copy of the agent or of its interpreter from being asked. That copy may be better
    /// than the one that was found.
    pub has_unasked_copy: bool,
}

impl Search {
    pub fn complete(finding: Finding) -> Self {
        Self { finding, has_unasked_copy: false }
    }
}

/// The variable that names an executable to use, whatever its version.
pub fn override_variable(id: &str) -> String {
    format!("DEXLY_COMPANION_{}_PATH", id.to_ascii_uppercase())
}

pub fn find(agent: &dyn Pinned, machine: &Machine) -> Finding {
    search(agent, machine).finding
}

/// The override, or else the first supported copy, or else the first copy that may yet answer, or else what is wrong
/// with the first copy.
pub fn search(agent: &dyn Pinned, machine: &Machine) -> Search {
    let variable = override_variable(agent.facts().id);
    if let Some(path) = machine.path_variable(&variable) {
        return examine_override(agent, machine, &variable, &path);
    }
    let mut seen = BTreeSet::new();
    let mut has_unasked_copy = false;
    let mut first_unconfirmed = None;
    let mut first_unusable = None;
    for executable in agent.candidates(machine) {
        // Several ways lead to one copy, and one that hangs must be waited for only once.
        if !seen.insert(files::real_path(&executable)) {
            continue;
        }
        let copy = examine(agent, machine, &executable);
        has_unasked_copy |= copy.has_unasked_copy;
        match copy.finding {
            finding @ Finding::Usable { .. } => return Search { finding, has_unasked_copy },
            finding @ Finding::Unconfirmed { .. } => first_unconfirmed.get_or_insert(finding),
            finding => first_unusable.get_or_insert(finding),
        };
    }
    let finding = first_unconfirmed.or(first_unusable).unwrap_or_else(|| Finding::Missing {
        reason: format!("{} is not installed. {}", agent.facts().label, agent.remedy()),
    });
    Search { finding, has_unasked_copy }
}

pub struct InstalledCopy {
    pub path: PathBuf,
    pub version: String,
}

/// Two copies of one agent whose versions differ.
pub struct VersionConflict {
    pub used: InstalledCopy,
    pub unused: InstalledCopy,
}

pub fn version_conflict(agent: &dyn Pinned, machine: &Machine) -> Option<VersionConflict> {
    let Finding::Usable { program, version: Some(version) } = find(agent, machine) else { return None };
    let used = InstalledCopy { path: program.path, version };
    let mut copies = agent.candidates(machine).into_iter().filter_map(|path| {
        let program = agent.program(machine, &path).ok()?;
        let version = probe::version(machine, &program).ok()?;
        Some(InstalledCopy { path, version })
    });
    let unused = copies.find(|copy| copy.version != used.version)?;
    Some(VersionConflict { used, unused })
}

fn examine_override(agent: &dyn Pinned, machine: &Machine, variable: &str, path: &Path) -> Search {
    if !path.is_file() {
        let was_captured = env::var_os(variable).is_none_or(|value| value.is_empty());
        let then = if was_captured { ", then run `dexly install`" } else { "" };
        let reason = format!("{variable} names {}, which is not a file. Correct or unset it{then}.", path.display());
        return Search::complete(Finding::Missing { reason });
    }
    let program = match agent.program(machine, path) {
        Ok(program) => program,
        Err(error) => return failed(agent, &error, format!("{error:#}")),
    };
    let answer = probe::optional_version(machine, &program);
    let has_unasked_copy = answer.is_err() || program.has_unasked_interpreter;
    Search { finding: Finding::Usable { program, version: answer.ok().flatten() }, has_unasked_copy }
}

fn examine(agent: &dyn Pinned, machine: &Machine, executable: &Path) -> Search {
    let program = match agent.program(machine, executable) {
        Ok(program) => program,
        Err(error) => return failed(agent, &error, format!("{error:#}")),
    };
    let has_unasked_interpreter = program.has_unasked_interpreter;
    let mut search = check_version(agent, machine, program);
    search.has_unasked_copy |= has_unasked_interpreter;
    search
}

fn check_version(agent: &dyn Pinned, machine: &Machine, program: Program) -> Search {
    let AgentFacts { label, version: required, .. } = agent.facts();
    let version = match probe::version(machine, &program) {
        Ok(version) => version,
        Err(error) => return failed(agent, &error, format!("{label} does not run: {error:#}. {}", agent.remedy())),
    };
    if agent.supports(&version) {
        return Search::complete(Finding::Usable { program, version: Some(version) });
    }
    let reason = format!("{label} {version} is not supported; Dexly needs {required}. {}", agent.remedy());
    Search::complete(Finding::Unusable { version: Some(version), reason })
}

/// `reason` is shown unless the program has only given no answer.
fn failed(agent: &dyn Pinned, error: &anyhow::Error, reason: String) -> Search {
    if !error.is::<NoAnswer>() {
        return Search::complete(Finding::Unusable { version: None, reason });
    }
    let reason = format!("{}'s version is not known: {error}.", agent.facts().label);
    Search { finding: Finding::Unconfirmed { reason }, has_unasked_copy: probe::was_not_asked(error) }
}
