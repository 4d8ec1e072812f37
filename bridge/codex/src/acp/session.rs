//! One session, and opening its Codex thread.

use std::{
    path::Path,
    sync::{Arc, Mutex, atomic::AtomicBool},
};

use anyhow::{Context, Result, anyhow};
use dexly_base::{process::lock, wire::rpc};
use dexly_readonly::agents::codex::thread as confined;
use dexly_schema::{acp::McpServer, codex::Model};
use serde_json::{Map, Value};

use super::{
    agent::Agent,
    client::invalid,
    keeping_model::SavedModel,
    narrowing::Narrowing,
    translate::{input, options::Choices},
    watcher::Watcher,
};
use crate::app_server::{
    Choice, Configured, Control, Opened, Origin, Overrides, Server, Settings, Thread, ThreadLog,
    access::{is_within, workspace_write},
};

pub struct Session {
    pub id: String,
    pub setup: Setup,
    pub choices: Mutex<Choices>,
    /// What the store has, as far as we know. Held while that changes.
    pub saved_choice: tokio::sync::Mutex<Option<Choice>>,
    pub saved_model: tokio::sync::Mutex<SavedModel>,
    pub narrowing: Narrowing,
    /// Codex's config, as it was when the session opened.
    pub configured: Configured,
    /// The catalog of the Codex that opened it. `None` if that could not be read.
    pub models: Option<Arc<Vec<Model>>>,
    pub watcher: Arc<Watcher>,
    /// Held for a whole prompt, so prompts take turns in the order of their arrival.
    pub thread: tokio::sync::Mutex<Thread>,
    /// A copy of the thread's control, for stopping or steering while a prompt holds the thread.
    pub control: Mutex<Control>,
    pub log: ThreadLog,
    /// Codex stores a new thread only with its first prompt.
    pub is_stored: AtomicBool,
}

/// What a thread is opened with, the first time and again after a crash.
#[derive(PartialEq)]
pub struct Setup {
    /// `cwd`, then the additional directories.
    pub roots: Vec<String>,
    mcp_servers: Map<String, Value>,
}

impl Session {
    pub fn control(&self) -> Control {
        lock(&self.control).clone()
    }
}

impl Setup {
    pub fn new(cwd: String, servers: &[McpServer], more_folders: Vec<String>) -> Result<Self> {
        let roots: Vec<_> = [cwd].into_iter().chain(more_folders).collect();
        for (index, root) in roots.iter().enumerate() {
            let path = Path::new(root);
            if !path.is_absolute() || !path.is_dir() {
                let name = if index == 0 { "`cwd`" } else { "An additional directory" };
                return Err(invalid(format!("{name} must be the absolute path of a folder, and {root} is not")));
            }
        }
        Ok(Self { roots, mcp_servers: input::mcp_servers(servers).map_err(invalid)? })
    }

    /// Fails if Codex opens it with more access than the default mode gives, unless that is the config's own profile.
    pub async fn open(
        &self,
        agent: &Agent,
        server: &Arc<Server>,
        origin: Origin,
        last_choice: Option<&Choice>,
        watcher: &Arc<Watcher>,
    ) -> Result<(Thread, Opened)> {
        let host_tools = agent.options.host_tools.clone();
        let model_store = agent.codex.model_store.clone();
        let configured = || server.mcp_server_names(&self.roots[0]);
        let servers = if host_tools.is_some() {
            Overrides(confined::mcp_servers_off(configured().await?))
        } else {
            let taken = if self.mcp_servers.is_empty() { Vec::new() } else { configured().await? };
            input::mcp_config(&self.mcp_servers, &taken).into_iter().collect()
        };
        let limits = last_choice.map(|choice| choice.limits.0.clone()).unwrap_or_default();
        let overrides = servers.0.into_iter().chain(limits).collect();
        let is_new = matches!(origin, Origin::New);
        let settings =
            Settings { roots: self.roots.clone(), overrides, host_tools, model_store, ..Settings::default() };
        let opened = Thread::open(server, origin, settings, Arc::clone(watcher)).await;
        let unopened = "The session cannot be opened. Codex stores one from its first prompt on, and lets one program at a time use it";
        let (thread, opened) = if is_new { opened? } else { opened.context(unopened)? };
        let access = &thread.grant.current;
        if access.profile.is_none() && !is_within(&access.sandbox, &workspace_write(), &self.roots) {
            thread.close().await;
            return Err(anyhow!(
                "Codex opened the session with wider access than was asked for: {}. Check its managed requirements",
                rpc::text(&access.sandbox),
            ));
        }
        Ok((thread, opened))
    }
}
