//! One file per agent: find it, read its version, install it, say how to launch it.

pub mod codex;
mod cursor;
mod deepseek;
mod descriptor;
mod install;
mod opencode;
mod probe;
pub mod web_profile;

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use dexly_schema::{
    AgentFacts,
    bridge::{AgentId, AuthenticationStatus},
};

use self::web_profile::{WebFolder, WebLaunch};
pub use self::{descriptor::describe_all, install::install};
use crate::{
    process::{self, Launch, Leftovers},
    setup::{Progress, files, machine::Machine},
};

/// For a person to finish signing in.
const LOGIN_LIMIT: Duration = Duration::from_secs(10 * 60);

pub const ALL: &[&dyn Agent] = &[&codex::Codex, &opencode::OpenCode, &deepseek::DeepSeek, &cursor::Cursor];

pub fn by_id(id: AgentId) -> &'static dyn Agent {
    ALL.iter().copied().find(|agent| agent.facts().id == id).expect("every id has an agent")
}

pub trait Agent: Sync {
    fn facts(&self) -> &'static AgentFacts;

    /// Installed copies, best first.
    fn candidates(&self, machine: &Machine) -> Vec<PathBuf>;

    /// What to start for an executable that was found or named. The error says what to do.
    fn program(&self, machine: &Machine, executable: &Path) -> Result<Program>;

    fn supports(&self, version: &str) -> bool {
        version == self.facts().version
    }

    /// The command that installs a supported version, if we may.
    fn install_command(&self) -> Option<String>;

    /// What to do about a missing or unsupported copy.
    fn remedy(&self) -> String {
        format!("Run `{}`.", self.install_command().unwrap_or_default())
    }

    /// Installs the pinned version and proves it. Any failure leaves the earlier state.
    fn install(&self, _machine: &Machine, _progress: Progress<'_>) -> Result<()> {
        anyhow::bail!("dexly does not install {}. {}", self.facts().label, self.remedy())
    }

    /// The arguments of a sign-in that needs no terminal.
    fn login_arguments(&self) -> Option<&'static [&'static str]> {
        None
    }

    fn sign_in(&self, machine: &Machine, program: &Program, freshness: Freshness) -> SignIn;

    /// The agent's server.
    fn server(&self, machine: &Machine, program: &Program) -> Launch {
        program.launch(machine).args(self.facts().arguments)
    }

    /// The server in the `web-readonly` profile. An error means that the profile's promise cannot be kept.
    fn web_server(&self, _machine: &Machine, _program: &Program, _folder: &WebFolder) -> Result<WebLaunch> {
        anyhow::bail!("{} has no such profile", self.facts().label)
    }
}

/// Whether a slow check must be made again.
#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    Now,
    LastKnown,
}

pub struct SignIn {
    pub status: AuthenticationStatus,
    pub advice: Option<String>,
}

/// An executable, or a script and its interpreter.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub path: PathBuf,
    pub interpreter: Option<PathBuf>,
    /// Set for every process of this program, its version check too.
    pub variables: Vec<(&'static str, OsString)>,
}

impl Program {
    pub fn direct(path: &Path) -> Result<Self> {
        let is_shim = path
            .extension()
            .is_some_and(|ending| ["cmd", "bat", "ps1"].iter().any(|shim| ending.eq_ignore_ascii_case(shim)));
        anyhow::ensure!(
            !is_shim,
            "{} is a shell script, and dexly uses no shell. Name the program that it starts.",
            path.display()
        );
        Ok(Self { path: path.to_owned(), ..Self::default() })
    }

    pub fn launch(&self, machine: &Machine) -> Launch {
        let launch = match &self.interpreter {
            Some(interpreter) => machine.launch(interpreter).args([&self.path]),
            None => machine.launch(&self.path),
        };
        self.variables.iter().fold(launch, |launch, (name, value)| launch.env(name, value))
    }
}

#[derive(Debug)]
pub enum Finding {
    Usable { program: Program, version: Option<String> },
    Unusable { version: Option<String>, reason: String },
    Missing { reason: String },
}

impl Finding {
    /// The program, or the reason why there is none.
    pub fn usable(self) -> Result<Program> {
        match self {
            Self::Usable { program, .. } => Ok(program),
            Self::Unusable { reason, .. } | Self::Missing { reason } => Err(anyhow::anyhow!(reason)),
        }
    }
}

/// The variable that names an executable to use, whatever its version.
pub fn override_variable(id: AgentId) -> String {
    format!("DEXLY_COMPANION_{}_PATH", id.to_string().to_ascii_uppercase())
}

/// The override, or else the first supported copy, or else what is wrong with the first copy.
pub fn find(agent: &dyn Agent, machine: &Machine) -> Finding {
    let variable = override_variable(agent.facts().id);
    if let Some(path) = machine.path_variable(&variable) {
        if !path.is_file() {
            let was_captured = env::var_os(&variable).is_none_or(|value| value.is_empty());
            let then = if was_captured { ", then run `dexly install`" } else { "" };
            return Finding::Missing {
                reason: format!("{variable} names {}, which is not a file. Correct or unset it{then}.", path.display()),
            };
        }
        return match agent.program(machine, &path) {
            Ok(program) => Finding::Usable { version: probe::version_or_none(machine, &program), program },
            Err(error) => Finding::Unusable { version: None, reason: format!("{error:#}") },
        };
    }
    // Several ways lead to one copy, and one that hangs must be waited for only once.
    let (mut first, mut seen) = (None, BTreeSet::new());
    for executable in agent.candidates(machine).into_iter().filter(|path| seen.insert(files::real_path(path))) {
        match examine(agent, machine, &executable) {
            usable @ Finding::Usable { .. } => return usable,
            unusable => first = first.or(Some(unusable)),
        }
    }
    first.unwrap_or_else(|| Finding::Missing {
        reason: format!("{} is not installed. {}", agent.facts().label, agent.remedy()),
    })
}

fn examine(agent: &dyn Agent, machine: &Machine, executable: &Path) -> Finding {
    let AgentFacts { label, version: required, .. } = agent.facts();
    let program = match agent.program(machine, executable) {
        Ok(program) => program,
        Err(error) => return Finding::Unusable { version: None, reason: format!("{error:#}") },
    };
    match probe::version(machine, &program) {
        Ok(version) if agent.supports(&version) => Finding::Usable { program, version: Some(version) },
        Ok(version) => {
            let reason = format!("{label} {version} is not supported; Dexly needs {required}. {}", agent.remedy());
            Finding::Unusable { version: Some(version), reason }
        }
        Err(error) => {
            Finding::Unusable { version: None, reason: format!("{label} does not run: {error:#}. {}", agent.remedy()) }
        }
    }
}

/// Runs the agent's own sign-in, if it has one that needs no terminal, and checks the state again.
pub fn authenticate(agent: &dyn Agent, machine: &Machine) -> Result<AuthenticationStatus> {
    let program = find(agent, machine).usable()?;
    if let Some(arguments) = agent.login_arguments() {
        let login = Launch { leftovers: Leftovers::None, ..program.launch(machine).args(arguments) };
        let command = agent.facts().auth_command.unwrap_or_default();
        let outcome = process::run(&login, LOGIN_LIMIT).and_then(|output| output.success("The sign-in"));
        outcome.map_err(|error| anyhow::anyhow!("{error:#}\nRun `{command}` in a terminal."))?;
        return Ok(agent.sign_in(machine, &program, Freshness::Now).status);
    }
    match agent.sign_in(machine, &program, Freshness::Now) {
        SignIn { status: AuthenticationStatus::Required, advice: Some(advice) } => anyhow::bail!(advice),
        SignIn { status, .. } => Ok(status),
    }
}
