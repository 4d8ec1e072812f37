//! Starts Codex when it is needed, and stops it when it is not.
//!
//! Codex reads some settings only as it starts. After an edit to those another process takes the new threads, and the
//! earlier one stays for as long as it has open threads.

use std::{mem, ops::Deref, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use dexly_agents::{codex::login::StoredLogin, registry};
use dexly_base::{
    machine::{Machine, layout::CODEX_ACP},
    process::{self, Budget, Launch, Lease, Leftovers, Started, lock},
};
use dexly_readonly::{
    agents::codex::{self as confined, login},
    leftovers,
};
use dexly_schema::compatibility::codex as pin;
use futures::future::join_all;
use tokio::{sync::Mutex, task};

use super::{
    account::Login,
    model_store::ModelStore,
    renewal::Renewal,
    server::{Limits, Server, Start},
    start_config::StartConfig,
    watchdog,
};

pub struct Codex {
    start: Start,
    pub login: Login,
    pub limits: Limits,
    /// The newest is the last.
    processes: Mutex<Vec<Process>>,
    /// Has room while no call uses Codex.
    users: Budget,
    /// `None` for a Codex that is not the user's, and has no login.
    pub(super) renewal: Option<Renewal>,
    /// It may only read the login, and reads it once.
    pub is_confined: bool,
    /// `None` for a Codex that is not the user's.
    pub model_store: Option<ModelStore>,
}

struct Process {
    server: Arc<Server>,
    /// What it was started with. `None` for a Codex that is not the user's.
    config: Option<StartConfig>,
    /// A newer one takes the new threads.
    is_superseded: bool,
}

/// Codex is not stopped while one of these is held.
pub struct InUse {
    server: Arc<Server>,
    /// The login that it works with. The user's own Codex keeps up with the file.
    pub(super) login: StoredLogin,
    _lease: Lease,
}

impl Deref for InUse {
    type Target = Arc<Server>;

    fn deref(&self) -> &Arc<Server> {
        &self.server
    }
}

impl Codex {
    /// The Codex that the host would use, started in `cwd`. Each of `settings` is a `KEY=VALUE` for Codex's `-c`.
    pub fn new(machine: Machine, cwd: PathBuf, login: Login, settings: Vec<String>) -> Self {
        let start = users_codex(machine.clone(), cwd.clone(), settings.clone(), Leftovers::All);
        // Stopping the Codex that renews must not end what the working one's commands have left running.
        let start_to_renew = users_codex(machine.clone(), cwd, settings, Leftovers::Traceable);
        let model_store = Some(ModelStore::in_folder(dexly_agents::codex::home(&machine).join("dexly").join("models")));
        let renewal = Some(Renewal::new(machine, Arc::new(start_to_renew)));
        Self { renewal, model_store, ..Self::started_by(start, login, Limits::default()) }
    }

    /// Codex in the `web-readonly` profile.
    pub fn confined(machine: Machine) -> Self {
        let start_to_renew = users_codex(machine.clone(), machine.layout.work(), Vec::new(), Leftovers::Traceable);
        let renewal = Some(Renewal::new(machine.clone(), Arc::new(start_to_renew)));
        let model_store = Some(ModelStore::in_folder(machine.layout.web_records().join(CODEX_ACP).join("models")));
        let start = move || confined::start(&machine);
        Self { renewal, model_store, is_confined: true, ..Self::started_by(start, Login::Any, Limits::default()) }
    }

    pub fn started_by(
        start: impl Fn() -> Result<Started> + Send + Sync + 'static,
        login: Login,
        limits: Limits,
    ) -> Self {
        Self {
            start: Arc::new(start),
            login,
            limits,
            processes: Mutex::default(),
            users: Budget::new(1),
            renewal: None,
            is_confined: false,
            model_store: None,
        }
    }

    /// The Codex that runs with the present config, signed in or not.
    pub async fn running(&self) -> Result<InUse> {
        self.running_for(None).await
    }

    /// As `running`, unless an earlier Codex has the thread.
    pub async fn running_for(&self, thread_id: Option<&str>) -> Result<InUse> {
        if let Some(renewal) = &self.renewal {
            renewal.renew_if_due().await;
        }
        let mut processes = self.processes.lock().await;
        for Process { server, .. } in processes.iter() {
            if self.is_confined && !server.login_at_start.can_stand_for(&self.stored_login()) {
                server.retire();
            }
        }
        self.stop_unneeded_of(&mut processes).await;
        let has_thread =
            |process: &&Process| thread_id.is_some_and(|id| lock(&process.server.threads_opened).contains(id));
        let server = match processes.iter().find(has_thread) {
            Some(process) => Arc::clone(&process.server),
            None => self.with_present_config(&mut processes).await?,
        };
        let login = if self.is_confined { server.login_at_start.clone() } else { self.stored_login() };
        Ok(InUse { server, login, _lease: self.users.lease(1) })
    }

    async fn with_present_config(&self, processes: &mut Vec<Process>) -> Result<Arc<Server>> {
        let config = self.renewal.as_ref().map(|renewal| StartConfig::read(&renewal.machine, self.is_confined));
        if let Some(process) = processes.last().filter(|process| !process.is_superseded && process.config == config) {
            return Ok(Arc::clone(&process.server));
        }
        for process in processes.iter_mut() {
            process.is_superseded = true;
        }
        self.stop_unneeded_of(processes).await;
        let server = self.start().await?;
        processes.push(Process { server: Arc::clone(&server), config, is_superseded: false });
        Ok(server)
    }

    pub(super) fn is_in_use(&self) -> bool {
        !self.users.has_room()
    }

    pub(super) fn stored_login(&self) -> StoredLogin {
        self.renewal.as_ref().map(Renewal::stored).unwrap_or_default()
    }

    async fn start(&self) -> Result<Arc<Server>> {
        match &self.renewal {
            Some(renewal) if self.is_confined && login::gets_copies(renewal.machine.os) => {
                let _lock = renewal.lock().await?;
                let _copies = login::lend(&renewal.machine)?;
                self.start_process().await
            }
            _ => self.start_process().await,
        }
    }

    async fn start_process(&self) -> Result<Arc<Server>> {
        let start = Arc::clone(&self.start);
        let login = self.stored_login();
        let started = task::spawn_blocking(move || start()).await??;
        let server = Server::attach(started, self.limits, login);
        if let Err(error) = server.initialize().await {
            server.stop().await;
            return Err(error);
        }
        // Only from here on: a first start may spend long on its database.
        tokio::spawn(watchdog::watch(Arc::downgrade(&server)));
        Ok(server)
    }

    /// Each process has the login in its memory.
    pub async fn sign_out(&self) -> Result<()> {
        let _in_use = self.running().await?;
        let servers: Vec<_> = self.processes.lock().await.iter().map(|process| Arc::clone(&process.server)).collect();
        for server in servers {
            server.sign_out().await?;
        }
        Ok(())
    }

    /// Stops each Codex that is retired, or superseded and without threads, unless a call is using Codex.
    pub async fn stop_unneeded(&self) {
        self.stop_unneeded_of(&mut *self.processes.lock().await).await;
    }

    async fn stop_unneeded_of(&self, processes: &mut Vec<Process>) {
        processes.retain(|process| process.server.is_running());
        if self.is_in_use() {
            return;
        }
        let is_unneeded = |process: &mut Process| {
            process.server.is_retired() || (process.is_superseded && !process.server.has_open_thread())
        };
        stop_each(processes.extract_if(.., is_unneeded).collect()).await;
    }

    /// Stops Codex unless a call is using it.
    pub async fn stop_if_unused(&self) {
        let mut processes = self.processes.lock().await;
        if !self.is_in_use() {
            stop_each(mem::take(&mut *processes)).await;
        }
    }

    /// While a Codex is starting, all are left to `process::stop_all`.
    pub async fn stop(&self) {
        let processes = self.processes.try_lock().map(|mut processes| mem::take(&mut *processes));
        stop_each(processes.unwrap_or_default()).await;
        if let Some(renewal) = &self.renewal {
            renewal.finish().await;
        }
    }
}

async fn stop_each(processes: Vec<Process>) {
    join_all(processes.iter().map(|process| process.server.stop())).await;
}

/// Starts the Codex that the host would use.
fn users_codex(
    machine: Machine,
    cwd: PathBuf,
    settings: Vec<String>,
    leftovers: Leftovers,
) -> impl Fn() -> Result<Started> + Send + Sync + 'static {
    move || {
        leftovers::remove(&machine);
        let agent = registry::by_id(&machine, pin::FACTS.id).context("Codex is built in")?;
        let launch = Launch { cwd: cwd.clone(), leftovers, is_killed_with_us: true, ..agent.launch(&machine)? };
        let launch = launch.args(settings.iter().map(|setting| format!("--config={setting}")));
        process::spawn(&launch).with_context(|| format!("cannot start {}", launch.program.display()))
    }
}
