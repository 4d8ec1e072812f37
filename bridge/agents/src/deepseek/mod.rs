//! DeepSeek Harness: our managed install, run by a Node that is new enough.

mod install;
pub mod keys;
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
use dexly_schema::{AgentFacts, bridge::AuthenticationStatus, compatibility::deepseek as pin};

use self::keys::KeyFile;
use super::{
    install::managed_folder,
    pinned::{Pinned, SignIn},
    program::Program,
};

const KEY: &str = "DEEPSEEK_API_KEY";

pub struct DeepSeek;

impl Pinned for DeepSeek {
    fn facts(&self) -> &'static AgentFacts {
        &pin::FACTS
    }

    /// Not PATH: `dsh` is also a distributed shell, and a harness that prints its version may not boot.
    fn candidates(&self, machine: &Machine) -> Vec<PathBuf> {
        start::entry_script(&managed_folder(machine, &pin::FACTS).join("node_modules").join(pin::PACKAGE))
            .into_iter()
            .collect()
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
        let home = machine.folder("DSH_HOME", ".dsh");
        let file = home.join(keys::FILE);
        let required = |advice| SignIn { status: AuthenticationStatus::Required, advice: Some(advice) };
        let stored = match KeyFile::read(&file) {
            Ok(stored) => stored,
            Err(error) => return required(format!("{error:#}.")),
        };
        let is_in_dotenv = || fs::read_to_string(home.join(".env")).is_ok_and(|text| keys::is_in_dotenv(&text, KEY));
        if machine.variable(KEY).is_some() || stored.keys.contains_key(KEY) || is_in_dotenv() {
            SignIn { status: AuthenticationStatus::Authenticated, advice: None }
        } else if has_own_route(machine, &home) {
            SignIn { status: AuthenticationStatus::Unknown, advice: None }
        } else {
            required(format!(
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

/// Whether the user has set up a gateway or another provider, which has a key of another name or none.
fn has_own_route(machine: &Machine, home: &Path) -> bool {
    const ADDRESS: &str = "DEEPSEEK_BASE_URL";
    let names_one = |file: &&str| {
        let text = fs::read_to_string(home.join(file)).unwrap_or_default();
        ["llm-pi-ai", "llm-deepseek", "agent-default-model", "apiKeyEnv"].iter().any(|setting| text.contains(setting))
    };
    machine.variable(ADDRESS).is_some()
        || ["settings.yaml", "cordis.patch.yml", "profiles/acp/cordis.patch.yml"].iter().any(names_one)
}
