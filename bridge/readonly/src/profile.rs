//! What an agent's side of the profile gives to the rest of it.

use std::{
    fmt::Debug,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use dexly_base::process::Launch;
use serde_json::Value;

use crate::{
    agents::{opencode::login_copy::LoginCopy, unpinned::connection::Connection},
    kernel::Rights,
    workspace::DenialSource,
};

pub struct WebLaunch {
    pub launch: Launch,
    pub rules: WebRules,
    /// What it needs besides reading its folder and the system. With none, `launch` is not confined.
    pub rights: Option<Rights>,
}

/// How the host treats this agent.
#[derive(Debug, Default)]
pub struct WebRules {
    /// The modes that cannot write.
    pub modes: &'static [&'static str],
    /// The mode that a session must be in before a prompt passes.
    pub required_mode: Option<&'static str>,
    /// Every session opens here, and reaches its workspace only through the host's tools.
    pub session_folder: Option<PathBuf>,
    /// The `_meta` of each request that opens a session.
    pub session_meta: Option<Value>,
    /// For an agent that gets the host's tools from an MCP server, and not on one pipe for all its sessions.
    pub mcp_tools: Option<McpTools>,
    /// The method that lists the agent's own tools. No session opens unless that list is empty.
    pub tool_query: Option<&'static str>,
    /// The agent has no `session/list`, so the host answers from its records.
    pub is_listed_by_host: bool,
    /// A sign-in would be stored in our folder, and not in the user's.
    pub refuses_sign_in: bool,
    /// For an agent that cannot renew its login by itself.
    pub renewal: Option<Arc<dyn LoginRenewal>>,
    /// Files that the agent would run from a workspace or a folder above it.
    pub code_files: &'static [&'static str],
    pub workspace_check: Option<Arc<dyn WorkspaceCheck>>,
    /// Methods beyond ACP that can change nothing, in either direction.
    pub extensions: &'static [&'static str],
    /// The client's requests beyond ACP that only read about a session. They pass for one that it has opened.
    pub session_queries: &'static [&'static str],
    /// For an agent that may take another model than the user chose.
    pub models: Option<Arc<dyn ModelCheck>>,
    /// The user's own rules about what this agent may read.
    pub denials: Option<Arc<dyn DenialSource>>,
    /// The agent has `session/delete`.
    pub can_delete: bool,
    /// Removes what the agent does not delete by itself.
    pub eraser: Option<Arc<dyn SessionEraser>>,
    /// The agent's copy of the user's logins, which is removed when the connection ends.
    #[expect(dead_code, reason = "it works for as long as it is kept")]
    pub login_copy: Option<LoginCopy>,
}

#[derive(Debug)]
pub struct McpTools {
    /// A prompt has to wait until the agent has asked for them.
    pub is_listed_late: bool,
    pub node: PathBuf,
    /// The server.
    pub script: PathBuf,
    pub connection: Connection,
}

pub trait WorkspaceCheck: Debug + Send + Sync {
    /// Before each opening and prompt. Fails, with the fix, if the workspace's settings rule out what the agent would do.
    fn check(&self, workspace: &Path) -> Result<()>;
}

pub trait LoginRenewal: Debug + Send + Sync {
    /// Before each opening and prompt. Gives the agent a token that has not run out, if the user has a login.
    fn renew(&self) -> Result<()>;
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
