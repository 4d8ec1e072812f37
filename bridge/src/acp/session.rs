//! One session, and opening its Codex thread.

use std::{
    path::Path,
    sync::{Arc, Mutex, Weak, atomic::AtomicBool},
};

use anyhow::{Context, Result};
use dexly_schema::{
    acp::McpServer,
    codex::{Thread, ThreadForkParams, ThreadResumeParams, ThreadStartParams},
};
use serde_json::{Map, Value};
use tokio::sync::Notify;

use super::{
    invalid,
    translate::{input, mode::Mode, options::Choices},
};
use crate::codex::Server;

pub struct Session {
    pub id: String,
    pub setup: Setup,
    pub choices: Mutex<Choices>,
    /// Held for a whole turn.
    pub loaded: tokio::sync::Mutex<Loaded>,
    /// Codex stores a new thread only with its first prompt.
    pub is_stored: AtomicBool,
    /// The running prompt's request id, and what cancels it.
    pub prompt: Mutex<Option<(Value, Arc<Notify>)>>,
}

pub struct Loaded {
    pub server: Weak<Server>,
    /// That of the last turn.
    pub mode: &'static Mode,
}

/// What a thread is opened with, the first time and again after a crash.
#[derive(PartialEq)]
pub struct Setup {
    pub cwd: String,
    mcp_servers: Map<String, Value>,
}

pub enum Origin {
    New,
    Stored { id: String, wants_history: bool },
    Fork { id: String, last_turn_id: Option<String> },
}

impl Setup {
    pub fn new(cwd: String, servers: &[McpServer], more_folders: &[String]) -> Result<Self> {
        if !(Path::new(&cwd).is_absolute() && Path::new(&cwd).is_dir()) {
            return Err(invalid(format!("`cwd` must be the absolute path of a folder, and {cwd} is not")));
        }
        if !more_folders.is_empty() {
            return Err(invalid("dexly does not offer `additionalDirectories`; open a folder that holds them all"));
        }
        Ok(Self { cwd, mcp_servers: input::mcp_servers(servers).map_err(invalid)? })
    }

    async fn config(&self, server: &Server) -> Result<Map<String, Value>> {
        let taken = if self.mcp_servers.is_empty() { Vec::new() } else { server.mcp_server_names(&self.cwd).await? };
        let mut config = input::mcp_config(&self.mcp_servers, &taken);
        // config.toml may widen workspace-write. The modes do not follow it.
        config.insert("sandbox_workspace_write.network_access".into(), false.into());
        config.insert("sandbox_workspace_write.writable_roots".into(), Value::Array(Vec::new()));
        Ok(config)
    }

    /// Fails if Codex reports more access than `mode` gives.
    pub async fn open(&self, server: &Server, origin: Origin, mode: &'static Mode) -> Result<(Thread, Choices)> {
        let (cwd, config) = (Some(self.cwd.clone()), Some(self.config(server).await?));
        let (sandbox, approval_policy, approvals_reviewer) =
            (Some(mode.sandbox), Some(mode.approval.clone()), Some(mode.reviewer));
        // The three calls have the same fields in types of their own.
        macro_rules! call {
            ($params:ident { $($field:ident: $value:expr),* }, $base:expr) => {
                server.call($params { cwd, config, sandbox, approval_policy, approvals_reviewer, $($field: $value,)* ..$base }).await.map(|opened| {
                    let access = mode.check(&opened.sandbox, &opened.approval_policy, opened.approvals_reviewer, &self.cwd);
                    (access, opened.thread, Choices { mode, model: opened.model, effort: opened.reasoning_effort.map(Into::into) })
                })
            };
        }
        let unopened = "The session cannot be opened. Codex stores one from its first prompt on, and lets one program at a time use it";
        let (access, thread, choices) = match origin {
            Origin::New => call!(ThreadStartParams {}, ThreadStartParams::default())?,
            Origin::Stored { id, wants_history } => {
                call!(ThreadResumeParams { exclude_turns: Some(!wants_history) }, ThreadResumeParams::new(id))
                    .context(unopened)?
            }
            Origin::Fork { id, last_turn_id } => call!(
                ThreadForkParams { last_turn_id: last_turn_id, exclude_turns: Some(true) },
                ThreadForkParams::new(id)
            )
            .context(unopened)?,
        };
        access.map(|()| (thread, choices))
    }
}
