//! One Codex process, and calls to it.

use std::{
    collections::HashSet,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use dexly_agents::codex::login::StoredLogin;
use dexly_base::{
    machine::version,
    process::{Peer, STALL_LIMIT, Started, lock},
    wire::{payload, rpc},
};
use dexly_schema::{
    Request,
    codex::{ClientInfo, ConfigReadParams, InitializeCapabilities, InitializeParams},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};
use tokio::{sync::oneshot, task, time};

use super::{
    config_values::ConfigValues,
    errors::{Ended, Refused, is_policy_reload},
    overrides::Overrides,
    router::{Router, Routes},
};

/// Codex's code for a full queue of requests.
const OVERLOADED: i64 = -32001;
const CALL_RETRIES: u32 = 5;

#[derive(Clone, Copy)]
pub struct Limits {
    /// For any call. Resuming a very long thread is the slowest; a turn's own length is not limited.
    pub call: Duration,
    /// For a turn to stop, or a change of settings to be reported.
    pub confirmation: Duration,
    /// For a Codex with work to do to write anything, though it has been asked to. Then it is replaced.
    pub silence: Duration,
    /// Before the first repeat of a turn that failed for a passing reason. It doubles. A call waits a tenth of it.
    pub retry_pause: Duration,
    /// For the model to be reached, where nobody watches who could cancel.
    pub outage: Duration,
    /// Between reports of progress while nothing happens. A client's own time limit may start again with each.
    pub quiet_progress: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        let seconds = Duration::from_secs;
        Self {
            call: seconds(120),
            confirmation: seconds(10),
            silence: seconds(12),
            retry_pause: seconds(1),
            outage: seconds(60),
            quiet_progress: seconds(5),
        }
    }
}

/// Starts a Codex process.
pub(super) type Start = Arc<dyn Fn() -> Result<Started> + Send + Sync>;

pub struct Server {
    pub(super) peer: Arc<Peer>,
    pub(super) routes: Arc<Mutex<Routes>>,
    pub limits: Limits,
    pub(super) login_at_start: StoredLogin,
    /// Held during the check, since Codex answers two checks one after the other.
    pub(super) is_signed_in: tokio::sync::Mutex<bool>,
    is_retired: AtomicBool,
    /// Its commands end first, and it may still report that.
    is_being_ended: AtomicBool,
    /// Codex keeps its lock on a thread for a while after that is closed.
    pub(super) threads_opened: Mutex<HashSet<String>>,
}

impl Server {
    pub(super) fn attach(started: Started, limits: Limits, login_at_start: StoredLogin) -> Arc<Self> {
        let routes = Arc::default();
        let peer = Peer::attach(started, Router(Arc::clone(&routes)), STALL_LIMIT);
        Arc::new(Self {
            peer,
            routes,
            limits,
            login_at_start,
            is_signed_in: false.into(),
            is_retired: AtomicBool::new(false),
            is_being_ended: AtomicBool::new(false),
            threads_opened: Mutex::default(),
        })
    }

    pub(super) async fn initialize(&self) -> Result<()> {
        // Ending a cancelled turn's commands, and reports of changed permissions, are in the experimental API.
        let capabilities = Some(InitializeCapabilities { experimental_api: true });
        let client_info = ClientInfo::new("dexly".into(), version::current().into());
        self.call(InitializeParams { capabilities, client_info }).await?;
        self.peer.send(r#"{"method":"initialized"}"#);
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        lock(&self.routes).exit.is_none()
    }

    pub(super) fn has_open_thread(&self) -> bool {
        !lock(&self.routes).owners.is_empty()
    }

    /// It is replaced once no call uses it. Codex reads its login once, so only a new process is sure to see a new one.
    pub(super) fn retire(&self) {
        self.is_retired.store(true, Relaxed);
    }

    /// Ends the process. `fault` is in the error of every call that waits for it.
    pub(super) fn give_up(&self, fault: String) {
        self.is_being_ended.store(true, Relaxed);
        let peer = Arc::clone(&self.peer);
        task::spawn_blocking(move || peer.stop_for(fault));
    }

    pub(super) fn is_being_ended(&self) -> bool {
        self.is_being_ended.load(Relaxed)
    }

    pub(super) fn is_retired(&self) -> bool {
        self.is_retired.load(Relaxed)
    }

    pub async fn call<R: Request>(&self, params: R) -> Result<R::Response> {
        self.call_as(R::METHOD, params).await
    }

    /// Reads the answer as a `T` with only the fields that are needed, so that a newer Codex's others cannot hide them.
    pub(super) async fn call_reading<R: Request, T: DeserializeOwned>(&self, params: R) -> Result<T> {
        self.call_as(R::METHOD, params).await
    }

    /// The names of the MCP servers that the user's and the project's config have.
    pub async fn mcp_server_names(&self, cwd: &str) -> Result<Vec<String>> {
        let config = ConfigValues::read(&self.read_config(Some(cwd)).await?, &Overrides::default());
        Ok(config.mcp_servers.keys().cloned().collect())
    }

    /// The config in `cwd`, with its layers. As plain JSON, since a thread's overrides are merged into it.
    pub(super) async fn read_config(&self, cwd: Option<&str>) -> Result<Value> {
        self.call_reading(ConfigReadParams { cwd: cwd.map(str::to_owned), include_layers: Some(true) }).await
    }

    /// An administrator's limits on the config. Null if there are none.
    pub(super) async fn read_requirements(&self) -> Result<Value> {
        let answer: Value = self.call_as("configRequirements/read", Value::Null).await?;
        Ok(answer["requirements"].clone())
    }

    /// For a method with no params, and so with no type that names it.
    pub async fn call_as<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<T> {
        let result = self.call_with_retries(method, &serde_json::value::to_raw_value(&params)?).await?;
        rpc::parse(&result).with_context(|| format!("Codex's answer to {method} cannot be read; run `dexly upgrade`"))
    }

    async fn call_with_retries(&self, method: &str, params: &RawValue) -> Result<String> {
        ensure!(payload::depth(params.get()) < payload::CODEX_DEPTH_LIMIT, "The input is nested too deeply for Codex.");
        let is_passing = |Refused(error): &Refused| error.code == OVERLOADED || is_policy_reload(&error.message);
        for attempt in 0..CALL_RETRIES {
            match self.exchange(method, params).await {
                Err(error) if error.downcast_ref().is_some_and(is_passing) => {}
                outcome => return outcome,
            }
            time::sleep(self.limits.retry_pause / 10 * 2_u32.pow(attempt)).await;
        }
        self.exchange(method, params).await
    }

    async fn exchange(&self, method: &str, params: &RawValue) -> Result<String> {
        let (reply, answer) = oneshot::channel();
        let id = lock(&self.routes).expect_answer(reply)?;
        let line = rpc::request(&id, method, &params);
        let peer = Arc::clone(&self.peer);
        let exchange = async {
            task::spawn_blocking(move || peer.send(&line)).await?;
            match answer.await {
                Ok(Ok(result)) => Ok(result),
                Ok(Err(error)) => Err(Refused(error).into()),
                Err(_) => Err(self.exit_error()),
            }
        };
        time::timeout(self.limits.call, exchange)
            .await
            .map_err(|_| anyhow!("Codex did not answer {method} in time; try again"))?
    }

    pub(super) fn exit_error(&self) -> anyhow::Error {
        Ended(lock(&self.routes).exit.clone().unwrap_or_else(|| "The thread was closed.".into())).into()
    }

    pub(super) async fn stop(&self) {
        self.is_being_ended.store(true, Relaxed);
        let peer = Arc::clone(&self.peer);
        let _ = task::spawn_blocking(move || peer.stop()).await;
        lock(&self.routes).close("Codex was stopped.".into());
    }
}
