//! Renews the user's ChatGPT login, in one `dexly` at a time.
//!
//! A refresh token works once, and Codex has no lock on it between processes (0.147.0 to 0.177.4). A confined Codex may
//! not renew at all. So a Codex that is started for nothing else does it, before the others would.

use std::{
    fs::{self, File},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow, bail};
use dexly_agents::codex::login::StoredLogin;
use dexly_base::machine::{Machine, files, layout::LOGIN_LOCK};
use dexly_readonly::agents::codex::login;
use dexly_schema::codex::GetAccountParams;
use tokio::{
    sync::Mutex,
    task,
    time::{self, Instant},
};

use super::{
    account::Renewable,
    errors::{Refused, SignInRequired},
    server::{Limits, Server, Start},
};

/// Between renewals that have not helped, as when the network is down.
const PAUSE: Duration = Duration::from_secs(60);
/// For each call to the Codex that renews.
const CALL_LIMIT: Duration = Duration::from_secs(30);
/// For another `dexly` to finish with the login.
const LOCK_LIMIT: Duration = Duration::from_secs(90);
/// For the Codex that has won a race to renew to store the new login.
const RIVAL_LIMIT: Duration = Duration::from_secs(2);
/// For a renewal to finish when we are asked to stop. One that is cut off has used the old token and stored no new one.
const FINISH_LIMIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(25);
const UNREACHABLE: &str = "Codex could not renew its ChatGPT login, which is kept. Check the network, and try again";

pub struct Renewal {
    pub machine: Machine,
    /// The user's own Codex.
    start: Start,
    /// Held during a renewal.
    last_attempt: Mutex<Option<Attempt>>,
}

struct Attempt {
    at: Instant,
    stored_after: StoredLogin,
    outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Renewed,
    /// The login is dead, or Codex does not use it.
    Pointless,
    Failed,
}

impl Renewal {
    pub fn new(machine: Machine, start: Start) -> Self {
        Self { machine, start, last_attempt: Mutex::default() }
    }

    pub fn stored(&self) -> StoredLogin {
        StoredLogin::read(&self.machine)
    }

    /// A failure is not reported here: the token may still work, and a turn reports one that does not.
    pub async fn renew_if_due(&self) {
        if !self.stored().is_due_for_renewal() {
            return;
        }
        let mut last = self.last_attempt.lock().await;
        let stored = self.stored();
        let is_too_soon = |attempt: &Attempt| attempt.outcome == Outcome::Pointless || attempt.at.elapsed() < PAUSE;
        let was_tried = last.as_ref().is_some_and(|attempt| attempt.stored_after == stored && is_too_soon(attempt));
        if stored.is_due_for_renewal() && !was_tried {
            let _ = self.renew(&mut last, &stored).await;
        }
    }

    /// After a confined Codex was refused with `refused`. True if there is another login to try.
    pub async fn renew_refused(&self, refused: &StoredLogin) -> Result<bool> {
        let mut last = self.last_attempt.lock().await;
        if self.stored() != *refused {
            return Ok(true);
        }
        let is_just_renewed = last.as_ref().is_some_and(|attempt| {
            attempt.stored_after == *refused && attempt.outcome == Outcome::Renewed && attempt.at.elapsed() < PAUSE
        });
        if is_just_renewed || !refused.is_chatgpt() {
            return Ok(false);
        }
        match self.renew(&mut last, refused).await {
            Ok(()) => Ok(true),
            Err(error) if error.is::<SignInRequired>() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// After a renewal of `refused` has failed. It may have lost a race to a Codex that renews by itself, which takes no
    /// lock. True if there is another login to try.
    pub async fn is_replaced(&self, refused: &StoredLogin) -> bool {
        let deadline = Instant::now() + RIVAL_LIMIT;
        let may_have_lost = refused.is_chatgpt() && !self.was_refused(refused);
        while may_have_lost && self.stored() == *refused && Instant::now() < deadline {
            time::sleep(POLL).await;
        }
        self.stored() != *refused
    }

    /// Fails with `SignInRequired` if the login is dead. Codex takes a revoked login for good until it tries to renew it.
    pub async fn confirm(&self) -> Result<()> {
        let mut last = self.last_attempt.lock().await;
        let stored = self.stored();
        if self.was_refused(&stored) {
            bail!(SignInRequired("Codex's sign-in was refused.".into()));
        }
        self.renew(&mut last, &stored).await
    }

    /// Leaves a note for `confirm`, which another process may run. Nothing else shows that a key is dead.
    pub fn note_refusal(&self, refused: &StoredLogin) -> Result<()> {
        let Some(digest) = refused.digest() else { return Ok(()) };
        files::write(&self.machine.layout.refused_login(), digest.as_bytes())
    }

    fn was_refused(&self, login: &StoredLogin) -> bool {
        fs::read_to_string(self.machine.layout.refused_login()).is_ok_and(|digest| login.digest() == Some(&digest))
    }

    /// Waits for a renewal that is under way.
    pub async fn finish(&self) {
        let _ = time::timeout(FINISH_LIMIT, self.last_attempt.lock()).await;
    }

    /// Waits for the other `dexly` processes.
    pub async fn lock(&self) -> Result<File> {
        let deadline = Instant::now() + LOCK_LIMIT;
        while Instant::now() < deadline {
            if let Some(lock) = files::try_lock(&self.machine.layout, LOGIN_LOCK)? {
                return Ok(lock);
            }
            time::sleep(POLL).await;
        }
        bail!("Another dexly has been busy with Codex's login for {} s. Try again.", LOCK_LIMIT.as_secs())
    }

    /// Renews `old`, unless another process has replaced it meanwhile.
    async fn renew(&self, last: &mut Option<Attempt>, old: &StoredLogin) -> Result<()> {
        let answer = self.ask_codex(old).await;
        let stored_after = self.stored();
        let result = match answer {
            _ if stored_after.is_chatgpt() && stored_after != *old => Ok(Outcome::Renewed),
            // Codex does not report a renewal that has failed for a passing reason.
            Ok(Renewable::Yes) if old.is_chatgpt() => Err(anyhow!(UNREACHABLE)),
            Ok(_) => Ok(Outcome::Pointless),
            Err(error) => Err(error),
        };
        let outcome = match &result {
            Ok(outcome) => *outcome,
            Err(error) if error.is::<SignInRequired>() => Outcome::Pointless,
            Err(_) => Outcome::Failed,
        };
        *last = Some(Attempt { at: Instant::now(), stored_after, outcome });
        result?;
        Ok(())
    }

    async fn ask_codex(&self, old: &StoredLogin) -> Result<Renewable> {
        let _lock = self.lock().await?;
        if self.stored() != *old {
            return Ok(Renewable::No);
        }
        login::remove_unused_copies(&self.machine)?;
        let start = Arc::clone(&self.start);
        let limits = Limits { call: CALL_LIMIT, ..Limits::default() };
        let started = task::spawn_blocking(move || start()).await??;
        let server = Server::attach(started, limits, old.clone());
        let answer = self.renew_on(&server, old).await;
        server.stop().await;
        answer
    }

    async fn renew_on(&self, server: &Server, old: &StoredLogin) -> Result<Renewable> {
        server.initialize().await?;
        // Codex renews by itself as it starts, if it sees the need. This answer comes after that.
        let is_unused = match server.call(GetAccountParams { refresh_token: Some(false) }).await {
            Ok(answer) => answer.account.is_none() && !answer.requires_openai_auth,
            Err(error) if error.is::<Refused>() => false,
            Err(error) => return Err(error.context(UNREACHABLE)),
        };
        if is_unused || self.stored() != *old {
            return Ok(Renewable::No);
        }
        server.renew_login().await
    }
}
