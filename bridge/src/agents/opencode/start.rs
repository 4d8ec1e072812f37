//! What every OpenCode process is started with.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{agents::program::Program, machine::Machine, process::random_token};

pub fn program(machine: &Machine, executable: &Path) -> Result<Program> {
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

pub fn login_file(machine: &Machine) -> PathBuf {
    machine.folder("XDG_DATA_HOME", ".local/share").join("opencode/auth.json")
}
