//! The host's tools for an agent that takes them from an MCP server.
//!
//! Such an agent starts a server for each session, before anyone knows the session's id. So each has a pipe of its own,
//! and a key that stands for the session in its calls.

use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use dexly_base::{
    process::{lock, random_token},
    wire::rpc,
};
use dexly_schema::acp::{EnvVariable, McpServerStdio};
use dexly_tools::{Tool, ToolService, pipe::PipeServer};

use crate::profile::McpTools;

/// The rows of `schema/ask-profiles.json` allow the server by this name.
const SERVER_NAME: &str = "dexly";
const OFFER_VARIABLE: &str = "DEXLY_TOOLS_BASE64";
/// Of one connection. Beyond it, the session that was opened longest ago has to be opened again.
const SERVER_LIMIT: usize = 64;
/// For the agent to ask its server for the tools.
const LISTING_LIMIT: Duration = Duration::from_secs(20);
/// For it to take them in. It gives no sign of that.
const LISTING_GRACE: Duration = Duration::from_millis(250);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct ToolServer {
    /// What the agent is told.
    pub description: McpServerStdio,
    pub key: String,
    pub service: Arc<ToolService>,
    /// The server makes this file once it has listed the tools.
    listed_mark: PathBuf,
    _pipe: PipeServer,
}

impl fmt::Debug for ToolServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ToolServer").finish_non_exhaustive()
    }
}

impl ToolServer {
    pub fn open(mcp: &McpTools, tools: &[Tool]) -> Result<Self> {
        let service = Arc::new(ToolService::new(tools.to_vec()));
        let pipe = PipeServer::open(&mcp.connection.pipes, Arc::clone(&service))?;
        let key = random_token();
        let offer = BASE64_STANDARD.encode(rpc::text(&pipe.offer()?));
        let listed_mark = mcp.connection.pipes.join(format!("{key}.listed"));
        let mark = BASE64_STANDARD.encode(listed_mark.to_string_lossy().as_bytes());
        let description = McpServerStdio {
            name: SERVER_NAME.to_owned(),
            command: mcp.node.to_string_lossy().into(),
            args: vec![mcp.script.to_string_lossy().into(), key.clone(), mark],
            env: vec![EnvVariable { name: OFFER_VARIABLE.to_owned(), value: offer, meta: None }],
            meta: None,
        };
        Ok(Self { description, key, service, listed_mark, _pipe: pipe })
    }

    fn listed_for(&self) -> Option<Duration> {
        Some(self.listed_mark.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
    }
}

/// With their sessions, the oldest first. A session that is opened again keeps its earlier ones, which the agent may
/// go on using.
#[derive(Default)]
pub struct ToolServers(Mutex<Vec<(String, Arc<ToolServer>)>>);

impl ToolServers {
    pub fn add(&self, session: &str, server: Arc<ToolServer>) {
        let mut servers = lock(&self.0);
        if servers.len() == SERVER_LIMIT {
            servers.remove(0);
        }
        servers.push((session.to_owned(), server));
    }

    pub fn wait_until_listed(&self, session: &str) -> Result<()> {
        let deadline = Instant::now() + LISTING_LIMIT;
        loop {
            if let Some(age) = self.of(session).iter().find_map(|server| server.listed_for()) {
                thread::sleep(LISTING_GRACE.saturating_sub(age));
                return Ok(());
            }
            ensure!(
                Instant::now() < deadline,
                "the agent has not loaded its tools. Send it again, or start a new chat"
            );
            thread::sleep(POLL_INTERVAL);
        }
    }

    pub fn of(&self, session: &str) -> Vec<Arc<ToolServer>> {
        lock(&self.0).iter().filter(|(own, _)| own == session).map(|(_, server)| Arc::clone(server)).collect()
    }
}
