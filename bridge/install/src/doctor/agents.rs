//! How to get an agent, and where one would behave otherwise in a browser than in this terminal.

use std::fs;

use dexly_agents::{
    codex, deepseek,
    finding::{self, VersionConflict},
    known,
    registry::{self, PINNED},
};
use dexly_base::machine::{Machine, capture};
use dexly_readonly::agents::opencode;
use dexly_schema::{ApiKey, KnownAgent, bridge::AgentDescriptor, compatibility::KNOWN_AGENTS};

#[derive(PartialEq)]
pub struct Note {
    pub message: String,
    pub fix: String,
}

/// The variables that one agent takes its keys from.
struct KeyVariables {
    names: Vec<String>,
    /// Where else the agent can read such a key.
    fix: String,
}

/// Nothing once an agent can start. The fix has a line for each agent.
pub fn how_to_get_one(agents: &[AgentDescriptor]) -> Option<Note> {
    if agents.iter().any(|agent| agent.available) {
        return None;
    }
    let is_listed = |known: &&KnownAgent| agents.iter().any(|agent| *agent.id == known.id && !agent.installed);
    if let Some(adapter) = KNOWN_AGENTS.iter().filter(|known| known.adapter_for.is_some()).find(is_listed) {
        return Some(Note {
            message: format!("No agent is ready yet. Install `{}`, which is the shortest way", adapter.command),
            fix: adapter.install_command.to_owned(),
        });
    }
    let pinned = registry::pinned().into_iter().filter(|agent| agent.install_command().is_some());
    let mut lines: Vec<_> = KNOWN_AGENTS.iter().map(|known| install_line(known.label, known.install_command)).collect();
    lines.extend(pinned.map(|agent| install_line(&agent.label, &format!("dexly install-{}", agent.id))));
    Some(Note {
        message: "No agent is ready yet. Install one of these, then run `dexly install` again".to_owned(),
        fix: lines.join("\n"),
    })
}

fn install_line(label: &str, command: &str) -> String {
    format!("{label:<18}{command}")
}

/// `shell` has this process's variables, and `host` the captured ones too.
pub fn notes(shell: &Machine, host: &Machine) -> Vec<Note> {
    let mut notes = uncaptured_secrets(shell);
    notes.extend(namesakes(host));
    for agent in PINNED {
        let Some(VersionConflict { used, unused }) = finding::version_conflict(agent, host) else { continue };
        let facts = agent.facts();
        notes.push(Note {
            message: format!(
                "{} {} at {} is used, and not {} at {}",
                facts.label,
                used.version,
                used.path.display(),
                unused.version,
                unused.path.display()
            ),
            fix: format!("Remove one, or set {} and run `dexly install`.", finding::override_variable(facts.id)),
        });
    }
    notes
}

fn namesakes(host: &Machine) -> impl Iterator<Item = Note> {
    KNOWN_AGENTS.iter().filter_map(|agent| {
        let path = known::namesake(agent, host)?;
        Some(Note {
            message: format!("{} is not used as {}, since its `--help` names no `acp`", path.display(), agent.label),
            fix: format!("If it is that agent, update it with `{}`, and run `dexly install`.", agent.install_command),
        })
    })
}

/// Of the well-known agents that are here.
fn well_known_keys(shell: &Machine) -> Vec<KeyVariables> {
    let mut keys = Vec::new();
    for agent in registry::all(shell) {
        let Some(ApiKey { variable, place }) = agent.known().and_then(|known| known.key.as_ref()) else { continue };
        let fix = format!("If {} needs it, put it {place}.", agent.label);
        keys.push(KeyVariables { names: vec![(*variable).to_owned()], fix });
    }
    keys
}

fn uncaptured_secrets(shell: &Machine) -> Vec<Note> {
    let codex_env_file = codex::home(shell).join(".env");
    let codex_env = fs::read_to_string(&codex_env_file).unwrap_or_default();
    let mut codex_names = codex::variables_named(shell);
    codex_names.retain(|name| !deepseek::keys::is_in_dotenv(&codex_env, name));
    let codex_fix = format!("Codex reads it from {}.", codex_env_file.display());
    let deepseek_key_file = deepseek::home(shell).join(deepseek::keys::FILE);
    let agents = [
        KeyVariables { names: codex_names, fix: codex_fix.clone() },
        KeyVariables {
            names: opencode::config::variables_named(shell),
            fix: "In OpenCode's config, name a file with `{file:PATH}` in its place.".into(),
        },
        KeyVariables {
            names: vec![deepseek::KEY.to_owned()],
            fix: format!("DeepSeek Harness reads it from {}.", deepseek_key_file.display()),
        },
        KeyVariables { names: vec!["CURSOR_API_KEY".to_owned()], fix: "Run `cursor-agent login`.".into() },
    ];

    let captured = capture::Captured::from(shell).variables;
    let mut notes = Vec::new();
    for KeyVariables { names, fix } in agents.into_iter().chain(well_known_keys(shell)) {
        for name in names.iter().filter(|name| shell.variable(name).is_some() && !captured.contains_key(*name)) {
            notes.push(Note {
                message: format!(
                    "Your shell has {name}, which a browser may lack. It may be secret, so it is not stored"
                ),
                fix: fix.clone(),
            });
        }
    }
    for name in capture::secret_settings(shell) {
        notes.push(Note {
            message: format!("{name} seems to hold a credential, so it is not stored, and a browser may lack it"),
            fix: format!(
                "{codex_fix} npm takes its settings from ~/.npmrc. For other agents, start the browser with it set."
            ),
        });
    }
    notes.dedup();
    notes
}

#[cfg(test)]
mod tests {
    use dexly_base::machine::{files, os::Os};

    use super::*;

    #[test]
    fn a_key_of_the_shell_is_noted_unless_codexs_env_file_gives_it_a_value() {
        let home = tempfile::tempdir().unwrap();
        let shell = Machine::new(Os::CURRENT, home.path().into(), [("CORP_KEY", "sk-1")]);
        let config = "model_provider = 'corp'\n[model_providers.corp]\nenv_key = 'CORP_KEY'\n";
        files::write(&codex::home(&shell).join("config.toml"), config.as_bytes()).unwrap();
        for (env_file, is_noted) in [
            ("CORP_KEY=sk-1\n", false),
            ("# CORP_KEY=sk-1\n", true),
            ("OLD_CORP_KEY=sk-1\n", true),
            ("CORP_KEY=\n", true),
        ] {
            files::write(&codex::home(&shell).join(".env"), env_file.as_bytes()).unwrap();
            let notes = uncaptured_secrets(&shell);
            assert_eq!(notes.iter().any(|note| note.message.contains("shell has CORP_KEY")), is_noted, "{env_file}");
        }
    }
}
