//! One Codex process, and calls to it.

use std::{
    fmt,
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use dexly_schema::{
    Request,
    codex::{ClientInfo, InitializeCapabilities, InitializeParams},
};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::{sync::oneshot, task, time};

use super::router::{Router, Routes};
use crate::{
    agents::{self, Agent, codex::Codex},
    process::{Launch, Leftovers, Peer, lock},
    setup::{machine::Machine, version},
    wire::rpc,
};

/// For any call. Resuming a very long thread is the slowest; a turn's own length is not limited.
const CALL_LIMIT: Duration = Duration::from_secs(120);

/// Codex answered with an error.
#[derive(Debug)]
pub struct Refused(pub String);

impl fmt::Display for Refused {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Codex refused: {}", self.0)
    }
}

impl std::error::Error for Refused {}

pub struct Server {
    pub(super) peer: Arc<Peer>,
    pub(super) routes: Arc<Mutex<Routes>>,
    is_retired: AtomicBool,
}

impl Server {
    pub(super) async fn start(machine: Machine, cwd: PathBuf) -> Result<Arc<Self>> {
        let start = move || {
            let program = agents::find(&Codex, &machine).usable()?;
            let launch = Launch { cwd, leftovers: Leftovers::All, ..Codex.server(&machine, &program) };
            let routes = Arc::default();
            let peer = Peer::start(&launch, Router(Arc::clone(&routes)));
            Ok(Arc::new(Self {
                peer: peer.with_context(|| format!("cannot start {}", program.path.display()))?,
                routes,
                is_retired: AtomicBool::new(false),
            }))
        };
        task::spawn_blocking(start).await?
    }

    pub(super) async fn initialize(&self) -> Result<()> {
        // Ending a cancelled turn's commands, and hearing of changed permissions, are in the experimental API.
        let capabilities = Some(InitializeCapabilities { experimental_api: true, ..Default::default() });
        self.call(InitializeParams {
            capabilities,
            client_info: ClientInfo::new("dexly".into(), version::current().into()),
        })
        .await?;
        self.peer.send(rpc::line(&json!({ "method": "initialized" })));
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        lock(&self.routes).exit.is_none()
    }

    /// Codex reads its login once, so after a refusal only a new process can see a new login.
    pub(super) fn retire(&self) {
        self.is_retired.store(true, Relaxed);
    }

    pub(super) fn is_retired(&self) -> bool {
        self.is_retired.load(Relaxed)
    }

    pub async fn call<R: Request>(&self, params: R) -> Result<R::Response> {
        serde_json::from_value(self.call_untyped(R::METHOD, params).await?)
            .with_context(|| format!("Codex's answer to {} cannot be read; run `dexly upgrade`", R::METHOD))
    }

    /// The names of the MCP servers that the user's and the project's config have. The schema does not list this setting.
    pub async fn mcp_server_names(&self, cwd: &str) -> Result<Vec<String>> {
        let answer = self.call_untyped("config/read", json!({ "cwd": cwd })).await?;
        Ok(answer["config"]["mcp_servers"]
            .as_object()
            .into_iter()
            .flat_map(|servers| servers.keys().cloned())
            .collect())
    }

    pub(super) async fn call_untyped(&self, method: &str, params: impl Serialize) -> Result<Value> {
        let (reply, answer) = oneshot::channel();
        let id = lock(&self.routes).expect_answer(reply)?;
        let (peer, line) = (Arc::clone(&self.peer), rpc::line(&rpc::request(id, method, params)));
        let exchange = async {
            task::spawn_blocking(move || peer.send(line)).await?;
            answer.await.map_err(|_| self.exit_error())?
        };
        time::timeout(CALL_LIMIT, exchange)
            .await
            .map_err(|_| anyhow!("Codex did not answer {method} in time; try again"))?
    }

    pub(super) fn exit_error(&self) -> anyhow::Error {
        anyhow!("{}", lock(&self.routes).exit.as_deref().unwrap_or("Codex was stopped"))
    }

    pub(super) async fn stop(&self) {
        let peer = Arc::clone(&self.peer);
        drop(task::spawn_blocking(move || peer.stop()).await);
    }
}
