//! One agent: describing it, planning its launch, installing it and signing in.

use std::{env, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use dexly_schema::bridge::{
    AgentCapabilities, AgentDescriptor, AgentProtocol, AuthenticationStatus, Distribution, ErrorCode, Profile,
    ReadOnlyMechanism, WebSafety,
};

use super::{
    added::Command,
    codex::{self, Codex},
    finding::{Finding, find},
    install::{self, Installed},
    leftovers,
    pinned::{Pinned, SignIn},
    program::Program,
    rights,
    web_profile::{WebFolder, WebLaunch, WebRules},
};
use crate::{
    machine::{Machine, Probing, Progress, layout::CODEX_ACP},
    process::{self, Launch, Leftovers, Started},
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

pub struct Plan {
    pub launch: Launch,
    /// Set in the `web-readonly` profile.
    pub web: Option<(WebRules, WebFolder)>,
}

/// Why an agent cannot be started, and what to do.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Unavailable {
    pub code: ErrorCode,
    pub reason: String,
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
    fn capabilities(&self) -> AgentCapabilities {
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

    /// Waits for this agent's own checks, and no other's.
    pub fn plan(&self, machine: &Machine, profile: Profile) -> Result<Plan, Unavailable> {
        let unavailable = |code, reason| Unavailable { code, reason };
        if !self.capabilities().runtime_profiles.contains(&profile) {
            let reason =
                format!("The agent `{}` has no `{profile}` profile. Use one of its `runtimeProfiles`.", self.id);
            return Err(unavailable(ErrorCode::Unsupported, reason));
        }
        leftovers::remove(machine);
        let (program, version) = match self.find(&machine.probing(Probing::Always)) {
            Finding::Usable { program, version } => (program, version),
            Finding::Unusable { reason, .. } => return Err(unavailable(ErrorCode::AgentIncompatible, reason)),
            Finding::Unconfirmed { reason } => return Err(unavailable(ErrorCode::AgentStartFailed, reason)),
            Finding::Missing { reason } => return Err(unavailable(ErrorCode::AgentNotFound, reason)),
        };
        let plan = || -> Result<_> {
            Ok(match (&self.source, profile) {
                (_, Profile::WebReadonly) => self.plan_web(machine, &program)?,
                (Source::Pinned(agent), Profile::Code) => {
                    agent.prepare(machine, &program, version.as_deref());
                    (agent.server(machine, &program), None)
                }
                (Source::Command(command), _) => (command.launch(machine, &program), None),
                _ => (machine.launch(&own_program(machine)?).args(["acp"]), None),
            })
        };
        let failed =
            |error| unavailable(ErrorCode::AgentStartFailed, format!("The {profile} profile cannot start: {error:#}."));
        let (launch, web) = plan().map_err(failed)?;
        Ok(Plan { launch: Launch { leftovers: Leftovers::All, ..launch }, web })
    }

    fn plan_web(&self, machine: &Machine, program: &Program) -> Result<(Launch, Option<(WebRules, WebFolder)>)> {
        let folder = WebFolder::create(machine, &self.id)?;
        let WebLaunch { launch, rules, rights } = match self.source {
            Source::Pinned(agent) => agent.web_server(machine, program, &folder)?,
            _ => codex::web::launch(machine, program, &folder, &own_program(machine)?)?,
        };
        let launch = match rights {
            Some(rights) => rights::confined(machine, launch, &folder, rights)?,
            None => launch,
        };
        Ok((launch, Some((rules, folder))))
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

/// Starts Codex in the `web-readonly` profile, for `dexly acp`.
pub fn start_confined_codex(machine: &Machine) -> Result<Started> {
    let program = find(&Codex, &machine.probing(Probing::Always)).usable()?;
    let (launch, databases) = codex::web::server(machine, &program, &WebFolder::create(machine, CODEX_ACP)?)?;
    let started = process::spawn(&Launch { leftovers: Leftovers::All, ..launch }).context("cannot start Codex")?;
    Ok(started.after_stop(move || databases.remove()))
}

/// This binary, or the active one once upgrades have removed it.
fn own_program(machine: &Machine) -> Result<PathBuf> {
    let own = env::current_exe().context("cannot find this program's own file")?;
    Ok(if own.exists() { own } else { machine.layout.launcher() })
}
