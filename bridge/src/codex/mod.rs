//! A typed client of the Codex app-server: one process, started on first use and again after a crash.

pub mod access;
mod approval;
mod background;
mod config;
mod router;
mod server;
mod thread;
mod turn;

use std::{fmt, path::PathBuf, sync::Arc};

use anyhow::Result;
use dexly_schema::codex::{Account, GetAccountParams};
use tokio::sync::Mutex;

pub use self::{
    approval::{Approval, Decision},
    config::{Configured, Overrides},
    server::{Refused, Server},
    thread::{Grant, Opened, Origin, Settings},
    turn::{Ending, Event, Observer, touched_paths},
};
use crate::{agents::codex::sign_in_advice, setup::machine::Machine};

/// Codex needs `codex login`. The text says why.
#[derive(Debug)]
pub struct SignInRequired(pub String);

impl fmt::Display for SignInRequired {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for SignInRequired {}

#[derive(Clone, Copy, PartialEq)]
pub enum Login {
    /// Whatever Codex is content with, which for a custom provider is none.
    Any,
    ChatGpt,
}

pub struct Codex {
    machine: Machine,
    cwd: PathBuf,
    login: Login,
    current: Mutex<Option<Arc<Server>>>,
}

impl Codex {
    pub fn new(machine: Machine, cwd: PathBuf, login: Login) -> Self {
        Self { machine, cwd, login, current: Mutex::default() }
    }

    /// The running, signed-in Codex.
    pub async fn server(&self) -> Result<Arc<Server>> {
        let mut current = self.current.lock().await;
        if let Some(retired) = current.take_if(|server| server.is_retired() && is_unused(server)) {
            retired.stop().await;
        }
        if let Some(server) = current.as_ref().filter(|server| server.is_running()) {
            return Ok(Arc::clone(server));
        }
        let server = Server::start(self.machine.clone(), self.cwd.clone()).await?;
        // Codex reads its login once, so one that is not signed in is stopped, and the next call sees a new login.
        if let Err(error) = self.prepare(&server).await {
            server.stop().await;
            return Err(error);
        }
        Ok(Arc::clone(current.insert(server)))
    }

    async fn prepare(&self, server: &Server) -> Result<()> {
        server.initialize().await?;
        // Newer versions ask their backend here, which may fail while the login is fine.
        let answer = server.call(GetAccountParams { refresh_token: Some(false) }).await;
        let advice = match (answer, self.login) {
            (Err(error), Login::ChatGpt) => {
                return Err(error
                    .context("Codex could not confirm a ChatGPT login; check the network and `codex login status`"));
            }
            (Ok(answer), Login::ChatGpt) if !matches!(answer.account, Some(Account::Chatgpt { .. })) => {
                "Codex is not signed in with ChatGPT. Run `codex login` in a terminal.".to_owned()
            }
            (Ok(answer), Login::Any) if answer.account.is_none() && answer.requires_openai_auth => sign_in_advice(),
            _ => return Ok(()),
        };
        Err(SignInRequired(advice).into())
    }

    /// Stops Codex unless a call is using it.
    pub async fn stop_if_unused(&self) {
        let mut current = self.current.lock().await;
        if let Some(server) = current.take_if(|server| is_unused(server)) {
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

/// Threads and sessions hold a server only weakly between their calls.
fn is_unused(server: &Arc<Server>) -> bool {
    Arc::strong_count(server) == 1
}

/// Runs a server of Codex until it ends or a signal arrives, then stops Codex.
pub fn run_until_stopped(codex: &Codex, serve: impl Future<Output = Result<()>>) -> Result<()> {
    let (signal, signalled) = tokio::sync::oneshot::channel();
    crate::process::on_stop_signal(move || signal.send(()).unwrap_or_default())?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let outcome = tokio::select! {
            outcome = serve => outcome,
            Ok(()) = signalled => Ok(()),
        };
        codex.stop().await;
        outcome
    });
    // A read of stdin cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
