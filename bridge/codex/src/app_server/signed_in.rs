//! Finds a Codex that is signed in, and goes on with a new login when the old one is refused.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use tokio::time;

use super::{
    account::Login,
    ending::Ending,
    errors::{Ended, SignInRequired, is_denied_by_kernel},
    launcher::{Codex, InUse},
    server::Server,
    turn::Work,
};

/// One with the login that another process has stored meanwhile, and one after a renewal.
const LOGIN_RETRIES: usize = 2;
/// Between looks at whether a Codex that is to be replaced is still in use.
const USE_POLL: Duration = Duration::from_millis(25);

/// A prompt or a tool call that has a thread to itself.
pub trait ThreadUser {
    fn run(&mut self, work: Work) -> impl Future<Output = Result<Ending>> + Send;
    /// The thread's [`rest_of`](super::Thread::rest_of).
    fn rest_of(&self, work: Work) -> Work;
    /// Returns the running Codex, after opening the thread on it if that is a new one.
    fn reconnect(&mut self) -> impl Future<Output = Result<InUse>> + Send;
}

impl Codex {
    /// The signed-in Codex that runs with the present config.
    pub async fn server(&self) -> Result<InUse> {
        self.server_for(None).await
    }

    /// As `server`, unless an earlier Codex has the thread.
    pub async fn server_for(&self, thread_id: Option<&str>) -> Result<InUse> {
        let server = self.running_for(thread_id).await?;
        let Err(error) = self.check_login(&server).await else { return Ok(server) };
        // It may have tried to renew as it started, at the same time as another Codex.
        let may_have_lost_race = self.login == Login::Any && server.login.is_chatgpt();
        if !may_have_lost_race {
            self.release(server).await;
            return Err(error);
        }
        self.recover(server, error).await?;

        let server = self.running_for(thread_id).await?;
        let Err(error) = self.check_login(&server).await else { return Ok(server) };
        self.release(server).await;
        Err(error)
    }

    /// Like `server`, for a login that has just been shown to work. Fails with `SignInRequired` if it is dead.
    pub async fn confirmed_server(&self) -> Result<InUse> {
        if let Some(renewal) = &self.renewal {
            renewal.confirm().await?;
        }
        self.server().await
    }

    /// For what may be done twice. It is done again if Codex ends meanwhile, as one that has frozen does.
    pub async fn retry_once<T, F: Future<Output = Result<T>>>(
        &self,
        thread_id: Option<&str>,
        work: impl Fn(InUse) -> F,
    ) -> Result<T> {
        match work(self.server_for(thread_id).await?).await {
            Err(error) if error.is::<Ended>() => work(self.server_for(thread_id).await?).await,
            outcome => outcome,
        }
    }

    /// Runs `work`, and goes on with the new login if the one of `server` is refused and then renewed. Also returns the
    /// Codex that has ended the work. The caller must hold no other `InUse`, or Codex cannot be replaced.
    pub async fn run_until_accepted(
        &self,
        user: &mut impl ThreadUser,
        mut server: InUse,
        mut work: Work,
    ) -> Result<(Ending, InUse)> {
        for _ in 0..LOGIN_RETRIES {
            let error = match user.run(work.clone()).await {
                Ok(ending) => return Ok((ending, server)),
                Err(error) => error,
            };
            work = user.rest_of(work);
            self.recover(server, error).await?;
            server = user.reconnect().await?;
        }
        let ending = user.run(work).await?;
        Ok((ending, server))
    }

    async fn check_login(&self, server: &Server) -> Result<()> {
        server.check_login(self.login).await.inspect_err(|_| server.retire())
    }

    /// Stops a Codex that is not signed in, unless another call uses it.
    async fn release(&self, server: InUse) {
        drop(server);
        self.stop_unneeded().await;
    }

    /// After work on `in_use` has failed with `error`. Succeeds if its login was refused and there is now another, with
    /// which the work may be tried again. Otherwise it fails with what the user is to be told.
    async fn recover(&self, in_use: InUse, error: anyhow::Error) -> Result<()> {
        // After a refusal Codex 0.177.4 reads the file again, and a confined one may not read a new file in its place.
        let has_missed_new_file =
            self.is_confined && is_denied_by_kernel(&error) && in_use.login != self.stored_login();
        let is_refused = error.is::<SignInRequired>() || has_missed_new_file;
        let Some(renewal) = self.renewal.as_ref().filter(|_| is_refused) else { return Err(error) };

        let server: Arc<Server> = Arc::clone(&in_use);
        let refused_login = in_use.login.clone();
        server.retire();
        drop(in_use);

        // The user's own Codex has tried to renew by itself.
        let is_renewed = self.is_confined && renewal.renew_refused(&refused_login).await?;
        if !is_renewed && !renewal.is_replaced(&refused_login).await {
            // Without the note, a later sign-in only has to find that out for itself.
            let _ = renewal.note_refusal(&refused_login);
            return Err(error);
        }
        // The user's own Codex can read the new login without being replaced.
        if self.is_confined {
            self.wait_until_replaceable(&server).await;
        }
        Ok(())
    }

    /// Another session's turn keeps a Codex from being replaced.
    async fn wait_until_replaceable(&self, server: &Server) {
        let deadline = time::Instant::now() + self.limits.confirmation;
        while server.is_running() && self.is_in_use() && time::Instant::now() < deadline {
            time::sleep(USE_POLL).await;
        }
    }
}
