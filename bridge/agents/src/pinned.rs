//! The four agents whose versions we pin, and what differs between them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use dexly_base::{
    machine::{Machine, Progress},
    process::Launch,
};
use dexly_schema::{AgentFacts, bridge::AuthenticationStatus};

use super::program::Program;

pub trait Pinned: Sync {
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

    /// Whether an install may replace a working copy, of this version or an unknown one, with an older one.
    fn may_downgrade(&self, _version: Option<&str>) -> bool {
        false
    }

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

    fn sign_in(&self, machine: &Machine, program: &Program) -> SignIn;

    /// How to start the agent so that it speaks its protocol on stdin and stdout.
    fn server(&self, machine: &Machine, program: &Program) -> Launch {
        program.launch(machine).args(self.facts().arguments)
    }

    /// What must be done before the server starts.
    fn prepare(&self, _machine: &Machine, _program: &Program, _version: Option<&str>) {}
}

pub struct SignIn {
    pub status: AuthenticationStatus,
    pub advice: Option<String>,
    /// Only the agent can tell its status, and `Probing::Never` has kept it from being asked.
    pub is_from_memory: bool,
}

impl SignIn {
    pub fn authenticated() -> Self {
        Self { status: AuthenticationStatus::Authenticated, advice: None, is_from_memory: false }
    }

    pub fn required(advice: String) -> Self {
        Self { status: AuthenticationStatus::Required, advice: Some(advice), is_from_memory: false }
    }

    pub fn unknown() -> Self {
        Self { status: AuthenticationStatus::Unknown, advice: None, is_from_memory: false }
    }
}
