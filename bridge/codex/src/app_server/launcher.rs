//! Starts Codex when it is needed, and stops it when it is not.

use std::{ops::Deref, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use dexly_agents::{codex::login::StoredLogin, registry};
use dexly_base::{
    machine::Machine,
    process::{self, Budget, Launch, Lease, Leftovers, Started, Transport},
};
use dexly_readonly::{
    agents::codex::{self as confined, login},
    leftovers,
};
use dexly_schema::compatibility::codex as pin;
use tokio::{
    sync::{Mutex, mpsc},
    task, time,
};

use super::{
    account::Login,
    errors::{Ended, SignInRequired, is_denied_by_kernel},
    renewal::Renewal,
    server::{Limits, Server, Start},
    watchdog,
};

/// Between looks at whether a Codex that is to be replaced is still in use.
const USE_POLL: Duration = Duration::from_millis(25);

pub struct Codex {
    start: Start,
    pub login: Login,
    pub limits: Limits,
    current: Mutex<Option<Arc<Server>>>,
    /// Has room while no call uses Codex.
    users: Budget,
    /// `None` for a Codex that is not the user's, and has no login.
    renewal: Option<Renewal>,
    /// It may only read the login, and reads it once.
    pub is_confined: bool,
}

/// Codex is not stopped while one of these is held.
pub struct InUse {
    server: Arc<Server>,
    /// The one that it works with. The user's own Codex keeps up with the file.
    login: StoredLogin,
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
        // Its stop must not take what the commands of the other have left running.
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

    /// The running, signed-in Codex.
    pub async fn server(&self) -> Result<InUse> {
        let server = self.running().await?;
        match self.check_login(&server).await {
            Ok(()) => return Ok(server),
            // It may have tried to renew as it started, at the same time as another Codex.
            Err(error) if self.login == Login::Any && server.login.is_chatgpt() => self.recover(server, error).await?,
            Err(error) => return self.release(server, error).await,
        }
        let server = self.running().await?;
        match self.check_login(&server).await {
            Ok(()) => Ok(server),
            Err(error) => self.release(server, error).await,
        }
    }

    async fn check_login(&self, server: &Server) -> Result<()> {
        server.check_login(self.login).await.inspect_err(|_| server.retire())
    }

    /// Stops a Codex that is not signed in, and fails with `error`.
    async fn release(&self, server: InUse, error: anyhow::Error) -> Result<InUse> {
        drop(server);
        self.stop_if_unused().await;
        Err(error)
    }

    /// The same, for a login that has just been shown to work. Fails with `SignInRequired` if it is dead.
    pub async fn confirmed_server(&self) -> Result<InUse> {
        if let Some(renewal) = &self.renewal {
            renewal.confirm().await?;
        }
        self.server().await
    }

    /// After work on `server` has failed with `error`. Succeeds if its login was refused and there is now another, with
    /// which the work may be tried again. Otherwise it fails with what the user is to hear.
    pub async fn recover(&self, server: InUse, error: anyhow::Error) -> Result<()> {
        // After a refusal Codex 0.177.4 reads the file again, and a confined one may not read a new file in its place.
        let has_missed_new_file =
            self.is_confined && is_denied_by_kernel(&error) && server.login != self.stored_login();
        let is_refused = error.is::<SignInRequired>() || has_missed_new_file;
        let Some(renewal) = self.renewal.as_ref().filter(|_| is_refused) else { return Err(error) };
        server.retire();
        let InUse { server, login: refused, _lease: lease } = server;
        drop(lease);
        // The user's own Codex has tried to renew by itself.
        let is_renewed = self.is_confined && renewal.renew_refused(&refused).await?;
        if !is_renewed && !renewal.is_replaced(&refused).await {
            // Without the note, a later sign-in only has to find that out for itself.
            drop(renewal.note_refusal(&refused));
            return Err(error);
        }
        // Another session's turn keeps it from being replaced. The user's own Codex can read the new login as it is.
        let deadline = time::Instant::now() + self.limits.confirmation;
        while self.is_confined && server.is_running() && !self.users.has_room() && time::Instant::now() < deadline {
            time::sleep(USE_POLL).await;
        }
        Ok(())
    }

    /// For what may be done twice. It is done again if Codex ends meanwhile, as one that has frozen does.
    pub async fn retry_once<T, F: Future<Output = Result<T>>>(&self, work: impl Fn(InUse) -> F) -> Result<T> {
        match work(self.server().await?).await {
            Err(error) if error.is::<Ended>() => work(self.server().await?).await,
            outcome => outcome,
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
        if let Some(retired) = current.take_if(|server| server.is_retired() && self.users.has_room()) {
            retired.stop().await;
        }
        let server = match current.as_ref().filter(|server| server.is_running()) {
            Some(server) => server,
            None => current.insert(self.start().await?),
        };
        let login = if self.is_confined { server.login_at_start.clone() } else { self.stored_login() };
        Ok(InUse { server: Arc::clone(server), login, _lease: self.users.lease(1) })
    }

    fn stored_login(&self) -> StoredLogin {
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
        let server = Server::attach(task::spawn_blocking(move || start()).await??, self.limits, login);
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
