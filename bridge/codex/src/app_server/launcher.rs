//! Starts Codex when it is needed, and stops it when it is not.

use std::{ops::Deref, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use dexly_agents::{codex::login::StoredLogin, registry};
use dexly_base::{
    machine::Machine,
    process::{self, Budget, Launch, Lease, Leftovers, Started},
};
use dexly_readonly::{
    agents::codex::{self as confined, login},
    leftovers,
};
use dexly_schema::compatibility::codex as pin;
use tokio::{sync::Mutex, task};

use super::{
    account::Login,
    renewal::Renewal,
    server::{Limits, Server, Start},
    watchdog,
};

pub struct Codex {
    start: Start,
    pub login: Login,
    pub limits: Limits,
    current: Mutex<Option<Arc<Server>>>,
    /// Has room while no call uses Codex.
    users: Budget,
    /// `None` for a Codex that is not the user's, and has no login.
    pub(super) renewal: Option<Renewal>,
    /// It may only read the login, and reads it once.
    pub is_confined: bool,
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
        let renewal = Some(Renewal::new(machine, Arc::new(start_to_renew)));
        Self { renewal, ..Self::started_by(start, login, Limits::default()) }
    }

    /// Codex in the `web-readonly` profile.
    pub fn confined(machine: Machine) -> Self {
        let start_to_renew = users_codex(machine.clone(), machine.layout.work(), Vec::new(), Leftovers::Traceable);
        let renewal = Some(Renewal::new(machine.clone(), Arc::new(start_to_renew)));
        let start = move || confined::start(&machine);
        Self { renewal, is_confined: true, ..Self::started_by(start, Login::Any, Limits::default()) }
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
            current: Mutex::default(),
            users: Budget::new(1),
            renewal: None,
            is_confined: false,
        }
    }

    /// The running Codex, signed in or not.
    pub async fn running(&self) -> Result<InUse> {
        if let Some(renewal) = &self.renewal {
            renewal.renew_if_due().await;
        }
        let mut current = self.current.lock().await;
        if let Some(server) = &*current
            && self.is_confined
            && !server.login_at_start.can_stand_for(&self.stored_login())
        {
            server.retire();
        }
        if let Some(retired) = current.take_if(|server| server.is_retired() && !self.is_in_use()) {
            retired.stop().await;
        }
        let server = match current.as_ref().filter(|server| server.is_running()) {
            Some(server) => server,
            None => current.insert(self.start().await?),
        };
        let login = if self.is_confined { server.login_at_start.clone() } else { self.stored_login() };
        Ok(InUse { server: Arc::clone(server), login, _lease: self.users.lease(1) })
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

    /// Stops Codex unless a call is using it.
    pub async fn stop_if_unused(&self) {
        let mut current = self.current.lock().await;
        if let Some(server) = current.take_if(|_| !self.is_in_use()) {
            server.stop().await;
        }
    }

    /// A Codex that is still starting is left to `process::stop_all`.
    pub async fn stop(&self) {
        if let Some(server) = self.current.try_lock().ok().and_then(|mut current| current.take()) {
            server.stop().await;
        }
        if let Some(renewal) = &self.renewal {
            renewal.finish().await;
        }
    }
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
        let launch = Launch { cwd: cwd.clone(), leftovers, ..agent.launch(&machine)? };
        let launch = launch.args(settings.iter().map(|setting| format!("--config={setting}")));
        process::spawn(&launch).with_context(|| format!("cannot start {}", launch.program.display()))
    }
}
