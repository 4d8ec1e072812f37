//! What every OpenCode process is started with.

use std::path::Path;

use anyhow::Result;
use dexly_base::{machine::Machine, process::random_token};

use crate::program::Program;

pub fn program(machine: &Machine, executable: &Path) -> Result<Program> {
    let mut variables = vec![
        // Under Chrome on macOS the libraries behind these two are quarantined, and stall a turn.
        ("OPENCODE_DISABLE_FFF", "1".into()),
        ("OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER", "1".into()),
        // Without a password it serves its config and sessions to anyone on a local port.
        ("OPENCODE_SERVER_PASSWORD", random_token().into()),
    ];
    // It talks to its own server over HTTP, and would send that to the proxy too.
    for name in ["NO_PROXY", "no_proxy"] {
        let users_list = [name, "NO_PROXY", "no_proxy"].iter().find_map(|name| machine.variable(name));
        let users_list = users_list.unwrap_or_default();
        if users_list != "*" {
            let list = format!("127.0.0.1,localhost,{}", users_list.display());
            variables.push((name, list.trim_end_matches(',').into()));
        }
    }
    if executable.starts_with(machine.layout.agents()) {
        variables.push(("OPENCODE_DISABLE_AUTOUPDATE", "1".into()));
    }
    Ok(Program { variables, ..Program::direct(executable)? })
}
