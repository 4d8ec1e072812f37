//! One agent: describing it, planning its launch, installing it and signing in.

use std::{env, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use dexly_base::{
    machine::{Machine, Probing, Progress},
    process::{self, Launch, Leftovers},
};
use dexly_schema::bridge::{
    AgentCapabilities, AgentDescriptor, AgentProtocol, AuthenticationStatus, Distribution, ErrorCode, Profile,
    ReadOnlyMechanism, WebSafety,
};

use super::{
    added::Command,
    codex::Codex,
    finding::{Finding, find},
    install::{self, Installed},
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
    Command(Command),
    /// An entry of the user's with a mistake, and what it is.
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
        Self { code: ErrorCode::AgentStartFailed, reason: format!("The {profile} profile cannot start: {cause:#}.") }
    }
}

/// An agent's program, which is of a version that we support.
pub struct Usable {
    pub program: Program,
    pub version: Option<String>,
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
            Source::Command(_) | Source::Broken(_) => None,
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
        agent.install_command().filter(|_| !may_downgrade)
    }

    /// What to do about a missing copy.
    pub fn remedy(&self) -> String {
        self.pinned().map_or_else(|| "Install it as its makers describe.".to_owned(), Pinned::remedy)
    }

    fn find(&self, machine: &Machine) -> Finding {
        match &self.source {
            Source::Pinned(agent) => find(*agent, machine),
            Source::CodexAcp => find(&Codex, machine),
            Source::Command(command) => command.find(machine),
            Source::Broken(reason) => Finding::Unusable { version: None, reason: reason.clone() },
        }
    }

    /// Of another agent, only its own handshake says more.
    pub fn capabilities(&self) -> AgentCapabilities {
        let least = AgentCapabilities {
            permissions: true,
            runtime_profiles: vec![Profile::Code],
            ..AgentCapabilities::new(false, false, false, false, false)
        };
        match self.source {
            Source::Pinned(agent) => agent.facts().capabilities(),
            Source::Command(_) | Source::Broken(_) => least,
            Source::CodexAcp => AgentCapabilities {
                images: true,
                load_session: true,
                resume_session: true,
                session_config: true,
                runtime_profiles: vec![Profile::Code, Profile::WebReadonly],
                web_safety: Some(WebSafety {
                    read_only: ReadOnlyMechanism::IsolatedPolicy,
                    isolated_process: true,
                    reject_permissions: true,
                    allow_mcp_servers: false,
                }),
                ..least
            },
        }
    }

    pub fn describe(&self, machine: &Machine) -> AgentDescriptor {
        let (finding, facts) = (self.find(machine), self.pinned().map(Pinned::facts));
        let installed = !matches!(finding, Finding::Missing { .. });
        // Connecting asks a slow agent again.
        let usable = matches!(finding, Finding::Usable { .. } | Finding::Unconfirmed { .. });
        let install_command = self.install_to_propose(&finding);
        let unknown = |advice| SignIn { status: AuthenticationStatus::Unknown, advice };
        let (version, sign_in) = match finding {
            Finding::Usable { program, version } => {
                (version, self.pinned().map_or(unknown(None), |agent| agent.sign_in(machine, &program)))
            }
            Finding::Unusable { version, reason } => (version, unknown(Some(reason))),
            Finding::Unconfirmed { reason } | Finding::Missing { reason } => (None, unknown(Some(reason))),
        };
        AgentDescriptor {
            id: self.id.clone().into(),
            label: self.label.clone(),
            protocol: if let Source::Pinned(agent) = self.source {
                agent.facts().protocol
            } else {
                AgentProtocol::AcpV1
            },
            beta: facts.is_some_and(|facts| facts.beta),
            installed,
            available: usable,
            compatible: usable,
            installable: install_command.is_some(),
            version,
            required_version: facts.map(|facts| facts.version.to_owned()),
            distribution: Some(facts.map_or(Distribution::UserManaged, |facts| facts.distribution)),
            authentication_status: Some(sign_in.status),
            auth_command: facts.and_then(|facts| facts.auth_command).map(str::to_owned),
            install_command,
            minimum_node_version: facts.and_then(|facts| facts.minimum_node_version).map(str::to_owned),
            reason: sign_in.advice,
            capabilities: self.capabilities(),
        }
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
            Source::Command(command) => command.launch(machine, &program),
            Source::CodexAcp | Source::Broken(_) => {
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
            SignIn { status: AuthenticationStatus::Required, advice: Some(advice) } => bail!(advice),
            SignIn { status, .. } => Ok(status),
        }
    }
}

/// This binary, or the active one once upgrades have removed it.
pub fn own_program(machine: &Machine) -> Result<PathBuf> {
    let own = env::current_exe().context("cannot find this program's own file")?;
    Ok(if own.exists() { own } else { machine.layout.launcher() })
}
