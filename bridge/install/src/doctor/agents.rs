//! Where an agent would behave otherwise in a browser than in this terminal.

use std::fs;

use dexly_agents::{
    codex, deepseek,
    finding::{self, VersionConflict},
    registry::PINNED,
};
use dexly_base::machine::{Machine, capture};
use dexly_readonly::agents::opencode;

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

/// `shell` has this process's variables, and `host` the captured ones too.
pub fn notes(shell: &Machine, host: &Machine) -> Vec<Note> {
    let mut notes = uncaptured_secrets(shell);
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
    for KeyVariables { names, fix } in agents {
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
