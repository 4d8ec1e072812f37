//! One agent: describing it, planning its launch, installing it and signing in.

use std::{env, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use dexly_base::{
    machine::{Machine, Probing, Progress},
    process::{self, Launch, Leftovers},
};
use dexly_schema::{
    KnownAgent,
    bridge::{
        AgentCapabilities, AgentDescriptor, AgentProtocol, AuthenticationStatus, Distribution, ErrorCode, Profile,
    },
};

use super::{
    added::Command,
    capabilities,
    codex::Codex,
    finding::{self, Finding, Search},
    install::{self, Installed},
    known,
    pinned::{Pinned, SignIn},
    program::Program,
};

/// For a person to finish signing in.
const LOGIN_LIMIT: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub struct Agent {
    pub id: String,
    pub label: String,
    source: Source,
}

#[derive(Clone)]
pub(super) enum Source {
    Pinned(&'static dyn Pinned),
    /// Codex behind our own `dexly acp`.
    CodexAcp,
    Known(&'static KnownAgent),
    /// One that the user has added.
    Command(Command),
    /// A mistake in `agents.json`. Holds the error, which names its line.
    Broken(String),
}

/// Why an agent cannot be started, and what to do.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Unavailable {
    pub code: ErrorCode,
    pub reason: String,
}

impl Unavailable {
    pub fn start_failed(profile: Profile, cause: &anyhow::Error) -> Self {
        let name = match profile {
            Profile::Code => "Code",
            Profile::WebReadonly => "Ask (the web-readonly profile)",
        };
        Self { code: ErrorCode::AgentStartFailed, reason: format!("{name} cannot start: {cause:#}.") }
    }
}

/// An agent's program, which is of a version that we support.
pub struct Usable {
    pub program: Program,
    pub version: Option<String>,
}

pub struct Description {
    pub descriptor: AgentDescriptor,
    /// `Probing::Never` has kept a program from being asked, and its answer may change the descriptor.
    pub needs_probe: bool,
}

impl Agent {
    pub(super) fn new(id: &str, label: &str, source: Source) -> Self {
        Self { id: id.to_owned(), label: label.to_owned(), source }
    }

    /// The agent whose program this one runs.
    fn pinned(&self) -> Option<&'static dyn Pinned> {
        match self.source {
            Source::Pinned(agent) => Some(agent),
            Source::CodexAcp => Some(&Codex),
            Source::Known(_) | Source::Command(_) | Source::Broken(_) => None,
        }
    }

    /// Its row of `known-agents.json`. An agent that the user has added has none, whatever its id.
    pub fn known(&self) -> Option<&'static KnownAgent> {
        match self.source {
            Source::Known(known) => Some(known),
            _ => None,
        }
    }

    pub fn install_command(&self) -> Option<String> {
        self.pinned()?.install_command()
    }

    /// The install command, unless it may replace a newer copy that works.
    pub fn proposed_install(&self, machine: &Machine) -> Option<String> {
        self.install_to_propose(&self.find(machine))
    }

    fn install_to_propose(&self, finding: &Finding) -> Option<String> {
        let agent = self.pinned()?;
        let may_downgrade = match finding {
            Finding::Usable { version, .. } => agent.may_downgrade(version.as_deref()),
            Finding::Unconfirmed { .. } => agent.may_downgrade(None),
            Finding::Unusable { .. } | Finding::Missing { .. } => false,
        };
        if may_downgrade { None } else { agent.install_command() }
    }

    /// What to do about a missing copy.
    pub fn remedy(&self) -> String {
        match self.pinned() {
            Some(agent) => agent.remedy(),
            None => self.known().map_or("Install it as its makers describe.".to_owned(), known::remedy),
        }
    }

    fn find(&self, machine: &Machine) -> Finding {
        self.search(machine).finding
    }

    fn search(&self, machine: &Machine) -> Search {
        match &self.source {
            Source::Pinned(agent) => finding::search(*agent, machine),
            Source::CodexAcp => finding::search(&Codex, machine),
            Source::Known(agent) => Search::complete(known::find(agent, machine)),
            Source::Command(command) => Search::complete(command.find(machine)),
            Source::Broken(reason) => Search::complete(Finding::Unusable { version: None, reason: reason.clone() }),
        }
    }

    pub fn capabilities(&self) -> AgentCapabilities {
        match self.source {
            Source::Pinned(agent) => agent.facts().capabilities(),
            Source::CodexAcp => capabilities::unpinned().codex_acp,
            Source::Known(known) => {
                capabilities::with_ask_profile(known.id).unwrap_or_else(|| capabilities::unpinned().any_other)
            }
            Source::Command(_) | Source::Broken(_) => capabilities::unpinned().any_other,
        }
    }

    fn protocol(&self) -> AgentProtocol {
        match self.source {
            Source::Pinned(agent) => agent.facts().protocol,
            Source::CodexAcp | Source::Known(_) | Source::Command(_) | Source::Broken(_) => AgentProtocol::AcpV1,
        }
    }

    /// Asks its programs as far as `machine.probing` allows.
    pub fn describe(&self, machine: &Machine) -> Description {
        let Search { finding, has_unasked_copy } = self.search(machine);
        let facts = self.pinned().map(Pinned::facts);
        let known = self.known();
        let auth_command = facts.and_then(|facts| facts.auth_command).or(known.map(|known| known.login_command));
        // An unconfirmed agent counts, since connecting asks it again.
        let is_usable = matches!(finding, Finding::Usable { .. } | Finding::Unconfirmed { .. });
        let install_command = self.install_to_propose(&finding);
        let sign_in = match (&finding, self.pinned()) {
            (Finding::Usable { program, .. }, Some(agent)) => agent.sign_in(machine, program),
            _ => SignIn::unknown(),
        };
        let descriptor = AgentDescriptor {
            id: self.id.clone().into(),
            label: self.label.clone(),
            protocol: self.protocol(),
            beta: facts.is_some_and(|facts| facts.beta),
            installed: !matches!(finding, Finding::Missing { .. }),
            available: is_usable,
            compatible: is_usable,
            installable: install_command.is_some(),
            version: finding.version().map(str::to_owned),
            required_version: facts.map(|facts| facts.version.to_owned()),
            distribution: Some(facts.map_or(Distribution::UserManaged, |facts| facts.distribution)),
            authentication_status: Some(sign_in.status),
            auth_command: auth_command.map(str::to_owned),
            install_command: install_command.or(known.map(|known| known.install_command.to_owned())),
            minimum_node_version: facts.and_then(|facts| facts.minimum_node_version).map(str::to_owned),
            reason: finding.reason().map(str::to_owned).or(sign_in.advice),
            capabilities: self.capabilities(),
        };
        Description { descriptor, needs_probe: has_unasked_copy || sign_in.is_from_memory }
    }

    /// The program to start in `profile`. Waits for this agent's own checks, and no other's.
    pub fn find_usable(&self, machine: &Machine, profile: Profile) -> Result<Usable, Unavailable> {
        if !self.capabilities().runtime_profiles.contains(&profile) {
            let reason =
                format!("The agent `{}` has no `{profile}` profile. Use one of its `runtimeProfiles`.", self.id);
            return Err(Unavailable { code: ErrorCode::Unsupported, reason });
        }
        match self.find(&machine.probing(Probing::Always)) {
            Finding::Usable { program, version } => Ok(Usable { program, version }),
            Finding::Unusable { reason, .. } => Err(Unavailable { code: ErrorCode::AgentIncompatible, reason }),
            Finding::Unconfirmed { reason } => Err(Unavailable { code: ErrorCode::AgentStartFailed, reason }),
            Finding::Missing { reason } => Err(Unavailable { code: ErrorCode::AgentNotFound, reason }),
        }
    }

    /// How to start it in the `code` profile.
    pub fn launch(&self, machine: &Machine) -> Result<Launch, Unavailable> {
        let Usable { program, version } = self.find_usable(machine, Profile::Code)?;
        let launch = match &self.source {
            Source::Pinned(agent) => {
                agent.prepare(machine, &program, version.as_deref());
                agent.server(machine, &program)
            }
            Source::Known(agent) => known::command(agent).launch(machine, &program),
            Source::Command(command) => command.launch(machine, &program),
            Source::Broken(_) => unreachable!("a broken entry has no usable program"),
            Source::CodexAcp => {
                let dexly = own_program(machine).map_err(|error| Unavailable::start_failed(Profile::Code, &error))?;
                machine.launch(&dexly).args(["acp"])
            }
        };
        Ok(Launch { leftovers: Leftovers::All, ..launch })
    }

    pub fn install(&self, machine: &Machine, progress: Progress<'_>) -> Result<Installed> {
        let agent = self.pinned().with_context(|| format!("dexly does not install {}", self.label))?;
        install::install(agent, &machine.probing(Probing::Always), progress)
    }

    /// The executable or script that would run.
    pub fn program_path(&self, machine: &Machine) -> Result<PathBuf> {
        Ok(self.find(&machine.probing(Probing::Always)).usable()?.path)
    }

    /// Runs the agent's own sign-in, if it has one that needs no terminal, and checks the state again.
    pub fn authenticate(&self, machine: &Machine) -> Result<AuthenticationStatus> {
        let machine = &machine.probing(Probing::Always);
        let program = self.find(machine).usable()?;
        let Some(agent) = self.pinned() else { return Ok(AuthenticationStatus::Unknown) };
        if let Some(arguments) = agent.login_arguments() {
            let login = Launch { leftovers: Leftovers::None, ..program.launch(machine).args(arguments) };
            let command = agent.facts().auth_command.unwrap_or_default();
            let outcome = process::run(&login, LOGIN_LIMIT).and_then(|output| output.success("The sign-in"));
            outcome.map_err(|error| anyhow!("{error:#}\nRun `{command}` in a terminal."))?;
            return Ok(agent.sign_in(machine, &program).status);
        }
        match agent.sign_in(machine, &program) {
            SignIn { status: AuthenticationStatus::Required, advice: Some(advice), .. } => bail!(advice),
            SignIn { status, .. } => Ok(status),
        }
    }
}

/// This binary, or the active one once upgrades have removed it.
pub fn own_program(machine: &Machine) -> Result<PathBuf> {
    let own = env::current_exe().context("cannot find this program's own file")?;
    Ok(if own.exists() { own } else { machine.layout.launcher() })
}

#[cfg(all(test, unix))]
mod tests {
    use dexly_base::machine::{files, os::Os};
    use dexly_schema::compatibility::{cursor, opencode};
    use tempfile::TempDir;

    use super::*;
    use crate::registry;

    /// A machine whose PATH is `first`, then `second`, in its home.
    fn machine(home: &TempDir) -> Machine {
        let path = env::join_paths([home.path().join("first"), home.path().join("second")]).unwrap();
        Machine::new(Os::CURRENT, home.path().into(), [("PATH", path)])
    }

    fn add_program(machine: &Machine, relative: &str, version: &str) {
        let script = format!("#!/bin/sh\necho {version}\n");
        files::write_executable(&machine.in_home(relative), script.as_bytes()).unwrap();
    }

    fn describe(machine: &Machine, id: &str, probing: Probing) -> Description {
        registry::by_id(machine, id).unwrap().describe(&machine.probing(probing))
    }

    #[test]
    fn a_missing_agent_needs_no_probe() {
        let home = tempfile::tempdir().unwrap();
        assert!(!describe(&machine(&home), "deepseek", Probing::Never).needs_probe);
    }

    #[test]
    fn a_copy_needs_a_probe_until_its_version_is_remembered() {
        let home = tempfile::tempdir().unwrap();
        let machine = machine(&home);
        add_program(&machine, "first/opencode", opencode::VERSION);
        assert!(describe(&machine, "opencode", Probing::Never).needs_probe);

        describe(&machine, "opencode", Probing::Always);
        assert!(!describe(&machine, "opencode", Probing::Never).needs_probe);
    }

    #[test]
    fn a_better_copy_needs_a_probe_though_a_usable_one_is_remembered() {
        let home = tempfile::tempdir().unwrap();
        let machine = machine(&home);
        add_program(&machine, "second/opencode", opencode::VERSION);
        describe(&machine, "opencode", Probing::Always);

        add_program(&machine, "first/opencode", opencode::VERSION);
        let description = describe(&machine, "opencode", Probing::Never);
        assert_eq!(description.descriptor.version.as_deref(), Some(opencode::VERSION));
        assert!(description.needs_probe);
    }

    #[test]
    fn an_override_needs_a_probe_until_its_version_is_remembered() {
        let home = tempfile::tempdir().unwrap();
        let mut machine = machine(&home);
        add_program(&machine, "own/opencode", "9.9.9");
        machine.set_variable("DEXLY_COMPANION_OPENCODE_PATH", machine.in_home("own/opencode"));
        assert!(describe(&machine, "opencode", Probing::Never).needs_probe);

        describe(&machine, "opencode", Probing::Always);
        assert!(!describe(&machine, "opencode", Probing::Never).needs_probe);
    }

    #[test]
    fn cursors_sign_in_needs_a_probe_every_time() {
        let home = tempfile::tempdir().unwrap();
        let machine = machine(&home);
        add_program(&machine, "first/cursor-agent", cursor::VERSION);
        describe(&machine, "cursor", Probing::Always);
        assert!(describe(&machine, "cursor", Probing::Never).needs_probe);
    }
}
