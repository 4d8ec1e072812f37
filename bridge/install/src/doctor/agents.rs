//! Where an agent would behave otherwise in a browser than in this terminal.

use std::fs;

use dexly_agents::{codex, finding, registry::PINNED};
use dexly_base::machine::{Machine, capture};
use dexly_readonly::agents::opencode;

/// What is so, and what to do about it.
pub type Note = (String, String);

/// `shell` has this process's variables, and `host` the captured ones too.
pub fn notes(shell: &Machine, host: &Machine) -> Vec<Note> {
    let mut notes = secrets(shell);
    for agent in PINNED {
        let Some([(used, version), (other, other_version)]) = finding::rival_copies(agent, host) else { continue };
        let facts = agent.facts();
        notes.push((
            format!(
                "{} {version} at {} is used, and not {other_version} at {}",
                facts.label,
                used.display(),
                other.display()
            ),
            format!("Remove one, or set {} and run `dexly install`.", finding::override_variable(facts.id)),
        ));
    }
    notes
}

fn secrets(shell: &Machine) -> Vec<Note> {
    let codex_env = codex::home(shell).join(".env");
    let in_codex_env =
        |name: &String| fs::read_to_string(&codex_env).is_ok_and(|text| text.contains(&format!("{name}=")));
    let for_codex = format!("Codex reads it from {}.", codex_env.display());
    let keys = [
        (codex::variables_named(shell).into_iter().filter(|name| !in_codex_env(name)).collect(), for_codex.clone()),
        (
            opencode::config::variables_named(shell),
            "In OpenCode's config, name a file with `{file:PATH}` in its place.".into(),
        ),
        (
            vec!["DEEPSEEK_API_KEY".to_owned()],
            format!(
                "DeepSeek Harness reads it from {}.",
                shell.folder("DSH_HOME", ".dsh").join(".credentials.yaml").display()
            ),
        ),
        (vec!["CURSOR_API_KEY".to_owned()], "Run `cursor-agent login`.".into()),
    ];
    let captured = capture::Captured::from(shell).variables;
    let mut notes = Vec::new();
    for (names, fix) in keys {
        for name in names.iter().filter(|name| shell.variable(name).is_some() && !captured.contains_key(*name)) {
            notes.push((
                format!("Your shell has {name}, which a browser may lack. It may be secret, so it is not stored"),
                fix.clone(),
            ));
        }
    }
    for name in capture::secret_settings(shell) {
        let fix = format!(
            "{for_codex} npm takes its settings from ~/.npmrc. For other agents, start the browser with it set."
        );
        notes.push((format!("{name} seems to hold a credential, so it is not stored, and a browser may lack it"), fix));
    }
    notes.dedup();
    notes
}
