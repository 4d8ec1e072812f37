//! The well-known agents: finding one, and telling it from another program of the same name.

use std::path::PathBuf;

use dexly_base::machine::{Machine, Probing, places};
use dexly_schema::{Adapted, KnownAgent, compatibility::KNOWN_AGENTS};

use super::{added::Command, finding::Finding, probe, program::Program};

pub(super) fn command(known: &KnownAgent) -> Command {
    Command {
        command: known.command.to_owned(),
        args: known.args.iter().map(|arg| (*arg).to_owned()).collect(),
        env: known.env.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect(),
        kind: None,
    }
}

/// Whether the user has it, or has the program that it is the adapter for. Starts no process.
pub(super) fn is_present(known: &KnownAgent, machine: &Machine) -> bool {
    let is_missing = matches!(find(known, &machine.probing(Probing::Never)), Finding::Missing { .. });
    !is_missing || adapted_program(known, machine).is_some()
}

fn adapted_program<'a>(known: &'a KnownAgent, machine: &Machine) -> Option<&'a Adapted> {
    known.adapter_for.as_ref().filter(|adapted| !places::commands(machine, adapted.command).is_empty())
}

/// The first copy that is the agent, or else what is known of the first that may be.
pub(super) fn find(known: &KnownAgent, machine: &Machine) -> Finding {
    let mut first_in_doubt = None;
    for command in places::commands(machine, known.command) {
        let program = match Program::behind(machine, &command) {
            Ok(program) => program,
            Err(error) => return Finding::Unusable { version: None, reason: error.to_string() },
        };
        let is_the_agent = if known.has_namesake { probe::mentions_acp(machine, &program) } else { Ok(true) };
        match is_the_agent {
            Ok(true) => return Finding::Usable { program, version: None },
            Ok(false) => {}
            Err(error) => {
                let reason = format!("Whether {} is {} is not known: {error}.", command.display(), known.label);
                first_in_doubt.get_or_insert(Finding::Unconfirmed { reason });
            }
        }
    }
    first_in_doubt.unwrap_or_else(|| Finding::Missing { reason: why_missing(known, machine) })
}

fn why_missing(known: &KnownAgent, machine: &Machine) -> String {
    let KnownAgent { label, command, .. } = known;
    let remedy = remedy(known);
    match adapted_program(known, machine) {
        Some(adapted) => format!("{} is here, and Dexly needs its adapter, `{command}`. {remedy}", adapted.label),
        None => format!("{label} is not installed. {remedy}"),
    }
}

pub(super) fn remedy(known: &KnownAgent) -> String {
    format!("Run `{}`.", known.install_command)
}

/// The agents for which `identify` has a program to ask.
pub fn unidentified(machine: &Machine) -> impl Iterator<Item = &'static KnownAgent> {
    let machine = machine.probing(Probing::Never);
    let with_namesakes = KNOWN_AGENTS.iter().filter(|known| known.has_namesake);
    with_namesakes.filter(move |known| matches!(find(known, &machine), Finding::Unconfirmed { .. }))
}

/// Asks the programs of that name. Their answers are remembered, for a later listing to use.
pub fn identify(known: &KnownAgent, machine: &Machine) {
    find(known, machine);
}

/// A program that has the agent's name and is not the agent, if there is no copy that is.
pub fn namesake(known: &KnownAgent, machine: &Machine) -> Option<PathBuf> {
    let is_missing = known.has_namesake && matches!(find(known, machine), Finding::Missing { .. });
    places::commands(machine, known.command).into_iter().next().filter(|_| is_missing)
}

#[cfg(all(test, unix))]
mod tests {
    use std::{env, fs};

    use dexly_base::machine::{files, os::Os};
    use dexly_schema::bridge::AgentDescriptor;
    use tempfile::TempDir;

    use super::*;
    use crate::registry;

    const AGENT: &str = "echo '  acp  Run goose as an ACP agent server on stdio'";
    const DATABASE_TOOL: &str = "echo 'Usage: goose DRIVER DBSTRING [OPTIONS] COMMAND'";

    /// A machine whose PATH is `first`, then `second`, in its home.
    fn machine(home: &TempDir) -> Machine {
        let path = env::join_paths([home.path().join("first"), home.path().join("second")]).unwrap();
        Machine::new(Os::CURRENT, home.path().into(), [("PATH", path)])
    }

    fn add_program(machine: &Machine, relative: &str, body: &str) {
        files::write_executable(&machine.in_home(relative), format!("#!/bin/sh\n{body}\n").as_bytes()).unwrap();
    }

    /// As health lists it.
    fn listed(machine: &Machine, id: &str) -> Option<AgentDescriptor> {
        for known in unidentified(machine) {
            identify(known, machine);
        }
        let agent = registry::all(machine).into_iter().find(|agent| agent.id == id)?;
        Some(agent.describe(&machine.probing(Probing::Never)).descriptor)
    }

    #[test]
    fn a_namesake_is_not_listed() {
        let home = tempfile::tempdir().unwrap();
        let machine = machine(&home);
        add_program(&machine, "first/goose", DATABASE_TOOL);
        assert!(listed(&machine, "goose").is_none());
    }

    #[test]
    fn a_namesake_is_not_started_by_a_connect_that_comes_before_any_health() {
        let home = tempfile::tempdir().unwrap();
        let machine = machine(&home);
        add_program(&machine, "first/goose", DATABASE_TOOL);
        let refusal = registry::by_id(&machine, "goose").unwrap().launch(&machine).err().unwrap();
        assert!(refusal.reason.starts_with("Goose is not installed. Run `curl"), "{refusal}");
    }

    #[test]
    fn the_agent_is_found_behind_its_namesake() {
        let home = tempfile::tempdir().unwrap();
        let machine = machine(&home);
        add_program(&machine, "first/goose", DATABASE_TOOL);
        add_program(&machine, "second/goose", AGENT);
        assert_eq!(listed(&machine, "goose").unwrap().reason, None);
        let launch = registry::by_id(&machine, "goose").unwrap().launch(&machine).unwrap();
        assert_eq!(launch.program, machine.in_home("second/goose"));
    }

    #[test]
    fn a_program_is_asked_once() {
        let home = tempfile::tempdir().unwrap();
        let machine = machine(&home);
        let log = machine.in_home("asked");
        add_program(&machine, "first/goose", &format!("echo \"$@\" >> '{}'; {AGENT}", log.display()));
        listed(&machine, "goose");
        listed(&machine, "goose");
        assert_eq!(fs::read_to_string(log).unwrap(), "--help\n");
    }

    #[test]
    fn an_adapter_is_listed_as_missing_only_beside_its_program() {
        let home = tempfile::tempdir().unwrap();
        let machine = machine(&home);
        assert!(listed(&machine, "claude").is_none());

        add_program(&machine, "first/claude", "");
        let adapter = listed(&machine, "claude").unwrap();
        assert!(!adapter.available);
        assert!(!adapter.installable);
        assert_eq!(adapter.install_command.unwrap(), "npm install -g @agentclientprotocol/claude-agent-acp");
        assert!(adapter.reason.unwrap().contains("its adapter, `claude-agent-acp`"));
    }

    #[test]
    fn the_users_own_agent_keeps_an_id_that_is_well_known() {
        let home = tempfile::tempdir().unwrap();
        let machine = machine(&home);
        add_program(&machine, "first/goose", AGENT);
        add_program(&machine, "first/mine", "");
        files::write(&machine.layout.added_agents(), &br#"{ "goose": { "command": "mine" } }"#[..]).unwrap();
        assert_eq!(listed(&machine, "goose").unwrap().auth_command, None);
        let launch = registry::by_id(&machine, "goose").unwrap().launch(&machine).unwrap();
        assert_eq!(launch.program, machine.in_home("first/mine"));
    }

    #[test]
    fn auggie_starts_without_updating_itself() {
        let home = tempfile::tempdir().unwrap();
        let machine = machine(&home);
        add_program(&machine, "first/auggie", "");
        let launch = registry::by_id(&machine, "auggie").unwrap().launch(&machine).unwrap();
        assert_eq!(launch.env[std::ffi::OsStr::new("AUGMENT_DISABLE_AUTO_UPDATE")], "1");
    }
}
