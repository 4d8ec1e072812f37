//! One session, and opening its Codex thread.

use std::{
    path::Path,
    sync::{Arc, Mutex, Weak, atomic::AtomicBool},
};

use anyhow::{Context, Result, ensure};
use dexly_schema::acp::McpServer;
use serde_json::{Map, Value, json};
use tokio::sync::Notify;

use super::{
    client::invalid,
    translate::{input, options::Choices},
};
use crate::codex::{
    Configured, Grant, Opened, Origin, Server, Settings,
    access::{is_within, workspace_write},
};
use crate::wire::rpc::RequestId;

pub struct Session {
    pub id: String,
    pub setup: Setup,
    pub choices: Mutex<Choices>,
    /// As of its opening.
    pub configured: Configured,
    /// Held for a whole turn.
    pub loaded: tokio::sync::Mutex<Loaded>,
    /// Codex stores a new thread only with its first prompt.
    pub is_stored: AtomicBool,
    /// The running prompt's request id, and what cancels it.
    pub prompt: Mutex<Option<(RequestId, Arc<Notify>)>>,
}

pub struct Loaded {
    pub server: Weak<Server>,
    pub grant: Grant,
}

/// What a thread is opened with, the first time and again after a crash.
#[derive(PartialEq)]
pub struct Setup {
    pub cwd: String,
    mcp_servers: Map<String, Value>,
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

    /// Fails if Codex opens it with more access than the default mode gives, unless that is the config's own profile.
    pub async fn open(&self, server: &Server, origin: Origin) -> Result<Opened> {
        let taken = if self.mcp_servers.is_empty() { Vec::new() } else { server.mcp_server_names(&self.cwd).await? };
        let overrides = input::mcp_config(&self.mcp_servers, &taken).into_iter().collect();
        let is_new = matches!(origin, Origin::New);
        let opened =
            server.open_thread(origin, Settings { cwd: Some(self.cwd.clone()), overrides, ..Settings::default() });
        let unopened = "The session cannot be opened. Codex stores one from its first prompt on, and lets one program at a time use it";
        let opened = if is_new { opened.await? } else { opened.await.context(unopened)? };
        let access = &opened.grant.current;
        ensure!(
            access.profile.is_some() || is_within(&access.sandbox, &workspace_write(), &self.cwd),
            "Codex opened the session with wider access than was asked for: {}. Check its managed requirements",
            json!(access.sandbox),
        );
        Ok(opened)
    }
}
