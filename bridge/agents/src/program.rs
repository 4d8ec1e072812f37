//! What is started for an agent.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{Machine, node, shim},
    process::Launch,
};

/// An executable, or a script and its interpreter.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub path: PathBuf,
    pub interpreter: Option<PathBuf>,
    /// `Probing::Never` has kept a better interpreter from being asked for its version.
    pub has_unasked_interpreter: bool,
    /// Set for every process of this program, its version check too.
    pub variables: Vec<(&'static str, OsString)>,
}

impl Program {
    pub fn direct(path: &Path) -> Result<Self> {
        let is_shim = path
            .extension()
            .is_some_and(|ending| ["cmd", "bat", "ps1"].iter().any(|shim| ending.eq_ignore_ascii_case(shim)));
        anyhow::ensure!(
            !is_shim,
            "{} is a shell script, and dexly uses no shell. Name the program that it starts.",
            path.display()
        );
        Ok(Self { path: path.to_owned(), ..Self::default() })
    }

    /// Also takes a package manager's `.cmd`, and starts what that would.
    pub fn behind(machine: &Machine, command: &Path) -> Result<Self> {
        let refusal = match Self::direct(command) {
            Ok(program) => return Ok(program),
            Err(refusal) => refusal,
        };
        let path = shim::target(command).ok_or(refusal)?;
        if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("exe")) {
            return Self::direct(&path);
        }
        let node =
            node::candidates(machine).next().context("Node.js was not found. Install it, then run `dexly install`.")?;
        Ok(Self { path, interpreter: Some(node), ..Self::default() })
    }

    pub fn launch(&self, machine: &Machine) -> Launch {
        let mut launch = match &self.interpreter {
            Some(interpreter) => machine.launch(interpreter).args([&self.path]),
            None => machine.launch(&self.path),
        };
        for (name, value) in &self.variables {
            launch = launch.env(name, value);
        }
        launch
    }
}
