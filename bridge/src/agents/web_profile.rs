//! What an agent needs of the `web-readonly` profile.

use std::{
    fmt::Debug,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;

use crate::{
    machine::{Machine, files},
    process::Launch,
};

/// JavaScript that runs inside an agent and forwards its reading to the host.
pub const ASK_HOST_SCRIPT: (&str, &str) = ("ask-host.mjs", include_str!("ask-host.mjs"));
/// Tells that script where the host listens.
pub const TOOLS_VARIABLE: &str = "DEXLY_TOOLS";

pub struct WebLaunch {
    pub launch: Launch,
    pub rules: WebRules,
}

/// How the guard treats this agent.
#[derive(Clone, Debug, Default)]
pub struct WebRules {
    /// The modes that cannot write.
    pub modes: &'static [&'static str],
    /// The mode that a session must be in before a prompt passes.
    pub required_mode: Option<&'static str>,
    /// Every session opens here, and reaches its workspace only through our own tools.
    pub session_folder: Option<PathBuf>,
    /// The host reads and searches for it.
    pub uses_host_tools: bool,
    /// Files that the agent would run from a workspace or a folder above it.
    pub code_files: &'static [&'static str],
    /// Methods beyond ACP that can change nothing, in either direction.
    pub extensions: &'static [&'static str],
    /// For an agent that may take another model than the user chose.
    pub models: Option<Arc<dyn ModelCheck>>,
}

pub trait ModelCheck: Debug + Send + Sync {
    /// Fails, with the fix, unless a page may go to `model`. `is_selected`: the client chose it for this session.
    fn check(&self, model: &str, is_selected: bool, workspace: &Path) -> Result<()>;
}

/// An agent's stable private folder for the profile.
#[derive(Clone, Debug)]
pub struct WebFolder {
    /// With no symbolic link in it: OpenCode compares paths as text.
    pub root: PathBuf,
}

impl WebFolder {
    pub fn create(machine: &Machine, agent: &str) -> Result<Self> {
        let root = machine.layout.web().join(agent);
        files::create_private_folder(&Self { root: root.clone() }.workspace())?;
        Ok(Self { root: dunce::canonicalize(root)? })
    }

    /// The empty workspace of sessions that have no other.
    pub fn workspace(&self) -> PathBuf {
        self.root.join("workspace")
    }

    /// One file for each session, named by its id, that holds the path of its workspace.
    pub fn bindings(&self) -> PathBuf {
        self.root.join("bindings")
    }

    /// One file for each session in which the client selected a model, that holds the model.
    pub fn selections(&self) -> PathBuf {
        self.root.join("selections")
    }

    /// Where the running hosts listen for their agents' tool calls.
    pub fn channels(&self) -> PathBuf {
        self.root.join("channels")
    }

    pub fn write(&self, (name, text): (&str, &str)) -> Result<PathBuf> {
        let path = self.root.join(name);
        files::write(&path, text.as_bytes())?;
        Ok(path)
    }
}
