//! One Codex process, and calls to it.

use std::{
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
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{sync::oneshot, task, time};

use super::{
    errors::Refused,
    router::{Router, Routes},
};
use crate::{
    machine::version,
    process::{Peer, STALL_LIMIT, Started, lock},
    wire::rpc,
};

#[derive(Clone, Copy)]
pub struct Limits {
    /// For any call. Resuming a very long thread is the slowest; a turn's own length is not limited.
    pub call: Duration,
    /// For a turn to stop, or a change of settings to be reported.
    pub confirmation: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { call: Duration::from_secs(120), confirmation: Duration::from_secs(10) }
    }
}

pub struct Server {
    pub(super) peer: Arc<Peer>,
    pub(super) routes: Arc<Mutex<Routes>>,
    pub(super) limits: Limits,
    is_retired: AtomicBool,
}

impl Server {
    pub(super) fn attach(started: Started, limits: Limits) -> Arc<Self> {
        let routes = Arc::default();
        let peer = Peer::attach(started, Router(Arc::clone(&routes)), STALL_LIMIT);
        Arc::new(Self { peer, routes, limits, is_retired: AtomicBool::new(false) })
    }

    pub(super) async fn initialize(&self) -> Result<()> {
        // Ending a cancelled turn's commands, and hearing of changed permissions, are in the experimental API.
        let capabilities = Some(InitializeCapabilities { experimental_api: true, ..Default::default() });
        self.call(InitializeParams {
            capabilities,
            client_info: ClientInfo::new("dexly".into(), version::current().into()),
        })
        .await?;
        self.peer.send(r#"{"method":"initialized"}"#);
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
        self.call_as(R::METHOD, params).await
    }

    /// The names of the MCP servers that the user's and the project's config have. The schema does not list this setting.
    pub async fn mcp_server_names(&self, cwd: &str) -> Result<Vec<String>> {
        let answer: Value = self.call_as("config/read", json!({ "cwd": cwd })).await?;
        Ok(answer["config"]["mcp_servers"]
            .as_object()
            .into_iter()
            .flat_map(|servers| servers.keys().cloned())
            .collect())
    }

    /// For an answer that has more in it than its schema lists.
    pub(super) async fn call_as<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let id = lock(&self.routes).expect_answer(reply)?;
        let (peer, line) = (Arc::clone(&self.peer), rpc::request(&id, method, &params));
        let exchange = async {
            task::spawn_blocking(move || peer.send(&line)).await?;
            let result = answer.await.map_err(|_| self.exit_error())?.map_err(Refused)?;
            rpc::parse(&result)
                .with_context(|| format!("Codex's answer to {method} cannot be read; run `dexly upgrade`"))
        };
        time::timeout(self.limits.call, exchange)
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
