//! DeepSeek Harness: our managed install, run by a Node that is new enough.

mod boot;
mod install;
pub mod keys;
mod provider;
pub mod start;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use dexly_base::{
    machine::{Machine, Progress},
    process::Launch,
};
use dexly_schema::{AgentFacts, compatibility::deepseek as pin};

use self::keys::KeyFile;
use super::{
    install::managed_folder,
    pinned::{Pinned, SignIn},
    program::Program,
};

pub const KEY: &str = "DEEPSEEK_API_KEY";

pub fn home(machine: &Machine) -> PathBuf {
    machine.folder("DSH_HOME", ".dsh")
}

pub struct DeepSeek;

impl Pinned for DeepSeek {
    fn facts(&self) -> &'static AgentFacts {
        &pin::FACTS
    }

    /// PATH is not searched: `dsh` is also a distributed shell, and a harness that prints its version may not boot.
    fn candidates(&self, machine: &Machine) -> Vec<PathBuf> {
        let package = managed_folder(machine, &pin::FACTS).join("node_modules").join(pin::PACKAGE);
        start::entry_script(&package).into_iter().collect()
    }

    fn program(&self, machine: &Machine, executable: &Path) -> Result<Program> {
        start::program(machine, executable)
    }

    fn install_command(&self) -> Option<String> {
        Some("dexly install-deepseek".to_owned())
    }

    fn install(&self, machine: &Machine, progress: Progress<'_>) -> Result<()> {
        install::install(machine, progress)
    }

    fn sign_in(&self, machine: &Machine, _program: &Program) -> SignIn {
        let home = home(machine);
        let file = home.join(keys::FILE);
        let stored = match KeyFile::read(&file) {
            Ok(stored) => stored,
            Err(error) => return SignIn::required(format!("{error:#}.")),
        };
        let is_in_dotenv = || fs::read_to_string(home.join(".env")).is_ok_and(|text| keys::is_in_dotenv(&text, KEY));
        if machine.variable(KEY).is_some() || stored.keys.contains_key(KEY) || is_in_dotenv() {
            SignIn::authenticated()
        } else if provider::is_customised(machine, &home) {
            SignIn::unknown()
        } else {
            SignIn::required(format!(
                "DeepSeek Harness has no API key. Set {KEY} in {}, readable only by you. \
                 A key exported only in a shell's start-up file does not reach a browser.",
                file.display()
            ))
        }
    }

    fn server(&self, machine: &Machine, program: &Program) -> Launch {
        start::server(machine, program, "workspace-write")
    }
}
