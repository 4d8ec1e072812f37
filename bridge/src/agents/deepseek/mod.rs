//! DeepSeek Harness: our managed install, run by a Node that is new enough.

mod install;
mod start;
mod web;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use dexly_schema::{AgentFacts, bridge::AuthenticationStatus, compatibility::deepseek as pin};

use super::{
    install::managed_folder,
    pinned::{Pinned, SignIn},
    program::Program,
    web_profile::{WebFolder, WebLaunch},
};
use crate::{
    machine::{Machine, Progress, files},
    process::Launch,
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

    fn web_server(&self, machine: &Machine, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
        web::launch(machine, program, folder)
    }

    fn install_command(&self) -> Option<String> {
        Some("dexly install-deepseek".to_owned())
    }

    fn install(&self, machine: &Machine, progress: Progress<'_>) -> Result<()> {
        install::install(machine, progress)
    }

    fn sign_in(&self, machine: &Machine, _program: &Program) -> SignIn {
        let home = machine.folder("DSH_HOME", ".dsh");
        let file = home.join(".credentials.yaml");
        let has_key = |file: &Path| fs::read_to_string(file).is_ok_and(|text| sets_key(&text));
        let advice = if is_readable_by_others(&file) {
            Some(format!(
                "DeepSeek Harness does not start while others can read {}. Run `chmod 600` on it.",
                file.display()
            ))
        } else if machine.variable(KEY).is_some() || has_key(&file) || has_key(&home.join(".env")) {
            None
        } else if has_own_route(machine, &home) {
            return SignIn { status: AuthenticationStatus::Unknown, advice: None };
        } else {
            Some(format!(
                "DeepSeek Harness has no API key. Set {KEY} in {}, readable only by you. \
                 A key exported only in a shell's start-up file does not reach a browser.",
                file.display()
            ))
        };
        SignIn {
            status: if advice.is_some() { AuthenticationStatus::Required } else { AuthenticationStatus::Authenticated },
            advice,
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

/// Whether YAML, flat or nested, or a `.env` file gives the key a value. The value itself is not kept.
fn sets_key(text: &str) -> bool {
    files::without_bom(text).lines().filter(|line| !line.trim_start().starts_with('#')).any(|line| {
        let value = line
            .split_once(KEY)
            .and_then(|(_, rest)| rest.trim_start_matches(['"', '\'', ' ']).strip_prefix([':', '=']));
        value.is_some_and(|value| {
            !matches!(value.split(" #").next().unwrap_or_default().trim(), "" | "''" | "\"\"" | "~" | "null")
        })
    })
}

fn is_readable_by_others(file: &Path) -> bool {
    #[cfg(unix)]
    return file.metadata().is_ok_and(|metadata| std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0);
    #[cfg(windows)]
    {
        let _ = file;
        false
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_is_seen_in_each_way_of_saving_it() {
        for (text, expected) in [
            ("DEEPSEEK_API_KEY: sk-1\n", true),
            ("\u{feff}# mine\r\n\r\n\"DEEPSEEK_API_KEY\" : 'sk-1' # here\r\n", true),
            ("version: 1\nrefs:\n  DEEPSEEK_API_KEY: sk-1\n", true),
            ("export DEEPSEEK_API_KEY=sk-1", true),
            ("# DEEPSEEK_API_KEY: sk-1\nOTHER: x\n", false),
            ("DEEPSEEK_API_KEY: \"\"\nDEEPSEEK_API_KEY: # later\nDEEPSEEK_API_KEY_2: x", false),
        ] {
            assert_eq!(super::sets_key(text), expected, "{text}");
        }
    }
}
