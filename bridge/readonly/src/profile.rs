//! What an agent needs of the `web-readonly` profile.

use std::{
    fmt::Debug,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{Machine, files},
    process::Launch,
};

use super::{kernel::Rights, workspace::DenialSource};

/// What the model is told of the host's tools.
pub const HOST_TOOLS: &str = include_str!("agents/host-tools.json");
/// Tells the agent where the host listens for their calls.
pub const TOOLS_VARIABLE: &str = "DEXLY_TOOLS";

pub struct WebLaunch {
    pub launch: Launch,
    pub rules: WebRules,
    /// What it needs besides reading its folder and the system. With none, `launch` is not confined.
    pub rights: Option<Rights>,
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
    /// A session that is not bound to a workspace was stored in it, and opens only there.
    pub has_unbound_sessions: bool,
    /// Files that the agent would run from a workspace or a folder above it.
    pub code_files: &'static [&'static str],
    /// Methods beyond ACP that can change nothing, in either direction.
    pub extensions: &'static [&'static str],
    /// For an agent that may take another model than the user chose.
    pub models: Option<Arc<dyn ModelCheck>>,
    /// The user's own rules about what this agent may read.
    pub denials: Option<Arc<dyn DenialSource>>,
    /// The agent has `session/delete`.
    pub can_delete: bool,
    /// Removes what the agent does not delete by itself.
    pub eraser: Option<Arc<dyn SessionEraser>>,
    /// Work that goes on for as long as the guard does.
    pub companion: Option<Arc<dyn Debug + Send + Sync>>,
}

pub trait ModelCheck: Debug + Send + Sync {
    /// Fails, with the fix, unless a page may go to `model`. `is_selected`: the client chose it for this session.
    fn check(&self, model: &str, is_selected: bool, workspace: &Path) -> Result<()>;
}

/// A refusal of `ModelCheck` that selecting a model lifts.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ModelNotChosen(pub String);

pub trait SessionEraser: Debug + Send + Sync {
    /// Removes all that the agent has stored of the session in our folder. `session` is a plain name, and may be unknown.
    fn erase(&self, session: &str) -> Result<()>;
}

/// An agent's stable private folder for the profile.
#[derive(Clone, Debug)]
pub struct WebFolder {
    /// With no symbolic link in it: OpenCode compares paths as text.
    pub root: PathBuf,
    /// What the guard keeps, where a confined agent cannot change it.
    pub records: PathBuf,
}

impl WebFolder {
    pub fn create(machine: &Machine, agent: &str) -> Result<Self> {
        let (root, records) = (machine.layout.web().join(agent), machine.layout.web_records().join(agent));
        let folder = Self { root: files::real_path(&root), records };
        files::create_private_folder(&folder.workspace())?;
        files::create_private_folder(&folder.empty())?;
        folder.take_over_bindings()?;
        Ok(folder)
    }

    /// Version 2.0.0 kept them in the agent's folder. They are copied once, before the agent could forge one.
    fn take_over_bindings(&self) -> Result<()> {
        let done = self.records.join("taken-over");
        if done.exists() {
            return Ok(());
        }
        for old in files::entries(&self.root.join("bindings")) {
            let workspace = fs::read(&old).with_context(|| format!("cannot read {}", old.display()))?;
            files::write(&self.bindings().join(old.file_name().unwrap_or_default()), &workspace)?;
        }
        files::write(&done, b"")
    }

    /// The empty workspace of sessions that have no other.
    pub fn workspace(&self) -> PathBuf {
        self.root.join("workspace")
    }

    /// Where the agent believes its sessions to be.
    pub fn empty(&self) -> PathBuf {
        self.root.join("empty")
    }

    /// One file for each session, named by its id, that holds the path of its workspace.
    pub fn bindings(&self) -> PathBuf {
        self.records.join("bindings")
    }

    /// One file for each session in which the client selected a model, that holds the model.
    pub fn selections(&self) -> PathBuf {
        self.records.join("selections")
    }

    /// Where the running hosts listen for their agents' tool calls.
    pub fn channels(&self) -> PathBuf {
        self.records.join("channels")
    }

    /// The script that forwards an agent's reading to the host.
    pub fn write_forwarder(&self) -> Result<()> {
        self.write(("host-tools.json", HOST_TOOLS))?;
        self.write(("ask-host.mjs", include_str!("agents/ask-host.mjs"))).map(drop)
    }

    pub fn write(&self, (name, text): (&str, &str)) -> Result<PathBuf> {
        let path = self.root.join(name);
        files::write(&path, text.as_bytes())?;
        Ok(path)
    }
}
