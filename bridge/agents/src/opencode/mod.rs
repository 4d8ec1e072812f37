//! OpenCode: our managed copy, or exactly the pinned version on PATH or in `~/.opencode/bin`.

mod install;
pub mod logins;
mod start;

use std::path::{Path, PathBuf};

use anyhow::Result;
use dexly_base::machine::{Machine, Progress, files, places, shim};
use dexly_schema::{AgentFacts, compatibility::opencode as pin};

use super::{
    finding::{Finding, find},
    install::managed_folder,
    pinned::{Pinned, SignIn},
    program::Program,
};

pub struct OpenCode;

impl Pinned for OpenCode {
    fn facts(&self) -> &'static AgentFacts {
        &pin::FACTS
    }

    fn candidates(&self, machine: &Machine) -> Vec<PathBuf> {
        let name = machine.os.executable(pin::EXECUTABLE);
        let mut found = vec![managed_folder(machine, &pin::FACTS).join(&name)];
        for command in places::commands(machine, pin::EXECUTABLE) {
            // npm's command may be a script that needs Node, so what it would start comes first.
            if let Some(package) = shim::package_behind(&command, pin::PACKAGE) {
                found.extend(install::binaries_in(machine.os, &package));
            }
            if Program::direct(&command).is_ok() {
                found.push(command);
            }
        }
        found.push(machine.in_home(".opencode/bin").join(&name));
        found.extend(install::binaries_in(machine.os, &places::volta_package(machine, pin::PACKAGE)));
        found.retain(|path| files::is_executable(path));
        found
    }

    fn program(&self, machine: &Machine, executable: &Path) -> Result<Program> {
        start::program(machine, executable)
    }

    fn install_command(&self) -> Option<String> {
        Some("dexly install-opencode".to_owned())
    }

    fn install(&self, machine: &Machine, progress: Progress<'_>) -> Result<()> {
        progress("Looking for a compatible OpenCode");
        if matches!(find(self, machine), Finding::Usable { .. }) {
            return Ok(());
        }
        install::install(machine, progress)
    }

    /// OpenCode also runs on free, local and environment-keyed models, so it may work with no stored login.
    fn sign_in(&self, machine: &Machine, _program: &Program) -> SignIn {
        if logins::has_login(machine) { SignIn::authenticated() } else { SignIn::unknown() }
    }
}
