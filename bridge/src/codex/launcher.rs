//! Starts Codex when it is needed, and stops it when it is not.

use std::{ops::Deref, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use dexly_schema::{bridge::Profile, codex::GetAccountParams, compatibility::codex as pin};
use tokio::{
    sync::{Mutex, mpsc},
    task,
};

use super::{
    account::Login,
    errors::Ended,
    renewal::Renewal,
    server::{Limits, Server},
    watchdog,
};
use crate::{
    agents::{self, registry},
    machine::Machine,
    process::{self, Budget, Launch, Lease, Started, Transport},
};

pub struct Codex {
    start: Arc<dyn Fn() -> Result<Started> + Send + Sync>,
    pub login: Login,
    pub limits: Limits,
    current: Mutex<Option<Arc<Server>>>,
    /// Has room while no call uses Codex.
    users: Budget,
    /// For a confined Codex: the user's own, which keeps the login.
    own: Option<(Box<Codex>, Renewal)>,
}

/// Codex is not stopped while one of these is held.
pub struct InUse {
    server: Arc<Server>,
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
        let start = move || {
            let agent = registry::by_id(&machine, pin::FACTS.id).context("Codex is built in")?;
            let launch = Launch { cwd: cwd.clone(), ..agent.plan(&machine, Profile::Code)?.launch };
            let launch = launch.args(settings.iter().map(|setting| format!("--config={setting}")));
            process::spawn(&launch).with_context(|| format!("cannot start {}", launch.program.display()))
        };
        Self::started_by(start, login, Limits::default())
    }

    /// Codex in the `web-readonly` profile.
    pub fn confined(machine: Machine) -> Self {
        let own = Box::new(Self::new(machine.clone(), machine.layout.work(), Login::Any, Vec::new()));
        let own = Some((own, Renewal::new(machine.clone())));
        let start = move || process::spawn(&agents::confined_codex(&machine)?).context("cannot start Codex");
        Self { own, ..Self::started_by(start, Login::Any, Limits::default()) }
    }

    pub fn started_by(
        start: impl Fn() -> Result<Started> + Send + Sync + 'static,
        login: Login,
        limits: Limits,
    ) -> Self {
        Self { start: Arc::new(start), login, limits, current: Mutex::default(), users: Budget::new(1), own: None }
    }

    /// The running, signed-in Codex.
    pub async fn server(&self) -> Result<InUse> {
        let server = self.running().await?;
        let Err(error) = server.check_login(self.login).await else { return Ok(server) };
        server.retire();
        drop(server);
        self.stop_if_unused().await;
        Err(error)
    }

    /// For what may be done twice. It is done again if Codex ends meanwhile, as one that has frozen does.
    pub async fn surely<T, F: Future<Output = Result<T>>>(&self, work: impl Fn(InUse) -> F) -> Result<T> {
        match work(self.server().await?).await {
            Err(error) if error.is::<Ended>() => work(self.server().await?).await,
            outcome => outcome,
        }
    }

    /// The running Codex, signed in or not.
    pub async fn running(&self) -> Result<InUse> {
        let has_new_login = match &self.own {
            Some((own, renewal)) => renewal.has_changed(own.renew_login()).await,
            None => false,
        };
        let mut current = self.current.lock().await;
        if let Some(server) = current.as_ref().filter(|_| has_new_login) {
            server.retire();
        }
        if let Some(retired) = current.take_if(|server| server.is_retired() && self.users.has_room()) {
            retired.stop().await;
        }
        let server = match current.as_ref().filter(|server| server.is_running()) {
            Some(server) => server,
            None => current.insert(self.start().await?),
        };
        Ok(InUse { server: Arc::clone(server), _lease: self.users.lease(1) })
    }

    /// A failure shows as a login that has run out.
    async fn renew_login(&self) {
        if let Ok(server) = self.start().await {
            drop(server.call(GetAccountParams { refresh_token: Some(true) }).await);
            server.stop().await;
        }
    }

    async fn start(&self) -> Result<Arc<Server>> {
        let start = Arc::clone(&self.start);
        let server = Server::attach(task::spawn_blocking(move || start()).await??, self.limits);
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
        if let Some(server) = current.take_if(|_| self.users.has_room()) {
            server.stop().await;
        }
    }

    /// One that is still starting is left to `process::stop_all`.
    pub async fn stop(&self) {
        if let Some(server) = self.current.try_lock().ok().and_then(|mut current| current.take()) {
            server.stop().await;
        }
    }
}

/// Runs a server of Codex on `transport` until it ends, its client hangs up or a signal arrives, then stops Codex.
pub fn run_until_stopped(
    codex: &Codex,
    transport: Transport,
    serve: impl AsyncFnOnce(Transport) -> Result<()>,
) -> Result<()> {
    let (stop, mut stopped) = mpsc::channel(1);
    transport.on_stop(move |_| stop.try_send(()).unwrap_or_default())?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let outcome = tokio::select! {
            outcome = serve(transport) => outcome,
            Some(()) = stopped.recv() => Ok(()),
        };
        codex.stop().await;
        outcome
    });
    // A start of Codex cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
