//! OpenCode: our managed copy, or exactly the pinned version on PATH or in `~/.opencode/bin`.

mod choice;
mod config;
mod install;
mod web;

use std::path::{Path, PathBuf};

use anyhow::Result;
use dexly_schema::{AgentFacts, bridge::AuthenticationStatus, compatibility::opencode as pin};

use super::{
    Agent, Finding, Freshness, Program, SignIn, find,
    install::managed_folder,
    web_profile::{WebFolder, WebLaunch},
};
use crate::{
    process::random_token,
    setup::{Progress, files, machine::Machine},
};

pub struct OpenCode;

impl Agent for OpenCode {
    fn facts(&self) -> &'static AgentFacts {
        &pin::FACTS
    }

    fn candidates(&self, machine: &Machine) -> Vec<PathBuf> {
        let name = machine.os.executable(pin::EXECUTABLE);
        let (managed, own) =
            (managed_folder(machine, &pin::FACTS).join(&name), machine.in_home(".opencode/bin").join(&name));
        [managed]
            .into_iter()
            .chain(machine.programs(pin::EXECUTABLE))
            .chain([own])
            .filter(|path| files::is_executable(path))
            .collect()
    }

    fn program(&self, machine: &Machine, executable: &Path) -> Result<Program> {
        let mut variables = vec![
            // Under Chrome on macOS the libraries behind these two are quarantined, and stall a turn.
            ("OPENCODE_DISABLE_FFF", "1".into()),
            ("OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER", "1".into()),
            // Without a password it serves its config and sessions to anyone on a local port.
            ("OPENCODE_SERVER_PASSWORD", random_token().into()),
        ];
        if executable.starts_with(machine.layout.agents()) {
            variables.push(("OPENCODE_DISABLE_AUTOUPDATE", "1".into()));
        }
        Ok(Program { variables, ..Program::direct(executable)? })
    }

    fn web_server(&self, machine: &Machine, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
        web::launch(machine, program, folder)
    }

    fn install_command(&self) -> Option<String> {
        Some("dexly install-opencode".to_owned())
    }

    fn install(&self, machine: &Machine, progress: Progress<'_>) -> Result<()> {
        progress("Looking for a compatible OpenCode");
        if matches!(find(self, machine), Finding::Usable { .. }) { Ok(()) } else { install::install(machine, progress) }
    }

    /// OpenCode also runs on free, local and environment-keyed models, so no stored login means nothing.
    fn sign_in(&self, machine: &Machine, _program: &Program, _freshness: Freshness) -> SignIn {
        let has_login = login_file(machine).metadata().is_ok_and(|file| file.len() > "{ }\r\n".len() as u64);
        SignIn {
            status: if has_login { AuthenticationStatus::Authenticated } else { AuthenticationStatus::Unknown },
            advice: None,
        }
    }
}

fn login_file(machine: &Machine) -> PathBuf {
    machine.folder("XDG_DATA_HOME", ".local/share").join("opencode/auth.json")
}
