//! Finds a pinned agent, and holds it to its version.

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

/// The variable that names an executable to use, whatever its version.
pub fn override_variable(id: &str) -> String {
    format!("DEXLY_COMPANION_{}_PATH", id.to_ascii_uppercase())
}

/// The override, or else the first supported copy, or else what is wrong with the first copy.
pub fn find(agent: &dyn Pinned, machine: &Machine) -> Finding {
    let variable = override_variable(agent.facts().id);
    if let Some(path) = machine.path_variable(&variable) {
        if !path.is_file() {
            let was_captured = env::var_os(&variable).is_none_or(|value| value.is_empty());
            let then = if was_captured { ", then run `dexly install`" } else { "" };
            return Finding::Missing {
                reason: format!("{variable} names {}, which is not a file. Correct or unset it{then}.", path.display()),
            };
        }
        return match agent.program(machine, &path) {
            Ok(program) => Finding::Usable { version: probe::version_or_none(machine, &program), program },
            Err(error) => failed(agent, &error, format!("{error:#}")),
        };
    }
    // Several ways lead to one copy, and one that hangs must be waited for only once.
    let (mut first, mut seen) = (None, BTreeSet::new());
    for executable in agent.candidates(machine).into_iter().filter(|path| seen.insert(files::real_path(path))) {
        match examine(agent, machine, &executable) {
            usable @ Finding::Usable { .. } => return usable,
            unconfirmed @ Finding::Unconfirmed { .. } if !matches!(first, Some(Finding::Unconfirmed { .. })) => {
                first = Some(unconfirmed)
            }
            unusable => first = first.or(Some(unusable)),
        }
    }
    first.unwrap_or_else(|| Finding::Missing {
        reason: format!("{} is not installed. {}", agent.facts().label, agent.remedy()),
    })
}

/// The copy that is used, and the first other one that has another version.
pub fn rival_copies(agent: &dyn Pinned, machine: &Machine) -> Option<[(PathBuf, String); 2]> {
    let Finding::Usable { program, version: Some(version) } = find(agent, machine) else { return None };
    let other = agent.candidates(machine).into_iter().find_map(|other| {
        let other_version = probe::version(machine, &agent.program(machine, &other).ok()?).ok()?;
        (other_version != version).then_some((other, other_version))
    })?;
    Some([(program.path, version), other])
}

fn examine(agent: &dyn Pinned, machine: &Machine, executable: &Path) -> Finding {
    let AgentFacts { label, version: required, .. } = agent.facts();
    let program = match agent.program(machine, executable) {
        Ok(program) => program,
        Err(error) => return failed(agent, &error, format!("{error:#}")),
    };
    match probe::version(machine, &program) {
        Ok(version) if agent.supports(&version) => Finding::Usable { program, version: Some(version) },
        Ok(version) => {
            let reason = format!("{label} {version} is not supported; Dexly needs {required}. {}", agent.remedy());
            Finding::Unusable { version: Some(version), reason }
        }
        Err(error) => failed(agent, &error, format!("{label} does not run: {error:#}. {}", agent.remedy())),
    }
}

fn failed(agent: &dyn Pinned, error: &anyhow::Error, reason: String) -> Finding {
    if error.is::<NoAnswer>() {
        return Finding::Unconfirmed { reason: format!("{}'s version is not known: {error}.", agent.facts().label) };
    }
    Finding::Unusable { version: None, reason }
}
