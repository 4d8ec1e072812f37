//! OpenCode: our managed copy, or exactly the pinned version on PATH or in `~/.opencode/bin`.

mod install;
pub mod logins;
mod start;

use std::path::{Path, PathBuf};

use anyhow::Result;
use dexly_base::machine::{Machine, Progress, files, places, shim};
use dexly_schema::{AgentFacts, bridge::AuthenticationStatus, compatibility::opencode as pin};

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
        let (managed, own) =
            (managed_folder(machine, &pin::FACTS).join(&name), machine.in_home(".opencode/bin").join(&name));
        let commands = places::commands(machine, pin::EXECUTABLE);
        // npm's command may be a script that needs Node, so what it would start comes first.
        let behind = |command: PathBuf| {
            let binaries =
                shim::package_behind(&command, pin::PACKAGE).map(|package| install::binaries_in(machine.os, &package));
            binaries.into_iter().flatten().chain(Program::direct(&command).is_ok().then_some(command))
        };
        let of_volta = install::binaries_in(machine.os, &places::volta_package(machine, pin::PACKAGE));
        let all = [managed].into_iter().chain(commands.into_iter().flat_map(behind)).chain([own]).chain(of_volta);
        all.filter(|path| files::is_executable(path)).collect()
    }

    fn program(&self, machine: &Machine, executable: &Path) -> Result<Program> {
        start::program(machine, executable)
    }

    fn install_command(&self) -> Option<String> {
        Some("dexly install-opencode".to_owned())
    }

    fn install(&self, machine: &Machine, progress: Progress<'_>) -> Result<()> {
        progress("Looking for a compatible OpenCode");
        if matches!(find(self, machine), Finding::Usable { .. }) { Ok(()) } else { install::install(machine, progress) }
    }

    /// OpenCode also runs on free, local and environment-keyed models, so no stored login means nothing.
    fn sign_in(&self, machine: &Machine, _program: &Program) -> SignIn {
        let has_login = logins::has_login(machine);
        SignIn {
            status: if has_login { AuthenticationStatus::Authenticated } else { AuthenticationStatus::Unknown },
            advice: None,
        }
    }
}
