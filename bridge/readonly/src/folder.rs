//! An agent's stable private folder for the profile.

use std::path::PathBuf;

use anyhow::Result;
use dexly_base::machine::{Machine, files, layout::Layout};
use dexly_tools::pipe;

pub const PIPES: &str = "channels";

#[derive(Clone, Debug)]
pub struct WebFolder {
    /// With no symbolic link in it: OpenCode compares paths as text.
    pub root: PathBuf,
    /// What the host keeps, where a confined agent cannot change it.
    pub records: PathBuf,
}

impl WebFolder {
    /// It may not exist.
    pub fn of(layout: &Layout, agent: &str) -> Self {
        let root = files::real_path(&layout.web().join(agent));
        Self { root, records: layout.web_records().join(agent) }
    }

    pub fn create(machine: &Machine, agent: &str) -> Result<Self> {
        let folder = Self::of(&machine.layout, agent);
        files::create_private_folder(&folder.workspace())?;
        files::create_private_folder(&folder.empty())?;
        Ok(folder)
    }

    /// The empty workspace of sessions that have no other.
    pub fn workspace(&self) -> PathBuf {
        self.root.join("workspace")
    }

    /// Where the agent believes its sessions to be.
    pub fn empty(&self) -> PathBuf {
        self.root.join("empty")
    }

    /// What the agent gets in place of its folder in the user's home.
    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn temporary(&self) -> PathBuf {
        self.root.join("tmp")
    }

    /// Where OpenCode and DeepSeek Harness store their sessions.
    pub fn sessions(&self) -> PathBuf {
        self.root.join("sessions")
    }

    /// Where the running hosts listen for their agents' tool calls.
    pub fn pipes(&self) -> PathBuf {
        self.records.join(PIPES)
    }

    /// Writes the script with which a plugin in the agent forwards tool calls to the host.
    pub fn write_forwarder(&self) -> Result<()> {
        self.write("ask-host.mjs", pipe::CLIENT_SCRIPT)?;
        Ok(())
    }

    /// Returns the file's path.
    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.root.join(name);
        files::write(&path, text.as_bytes())?;
        Ok(path)
    }
}
