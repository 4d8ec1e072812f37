//! Ends a session's turn and commands as soon as the user chooses less access than they have.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use dexly_base::process::lock;
use tokio::sync::{Mutex as AsyncMutex, MutexGuard, SetOnce};

use crate::app_server::access::Access;

#[derive(Default)]
pub struct Narrowing {
    /// The latest work. Earlier work had no more access, or has been ended with all that it left.
    last_work: Mutex<Option<Arc<GrantedWork>>>,
    /// Held while work runs, and while it is cleaned up after, so that a clean-up never hits the next work.
    working: AsyncMutex<()>,
    /// Held for a whole narrowing, so that a second one finds the first one done.
    ending: AsyncMutex<()>,
}

pub struct GrantedWork {
    access: Access,
    /// Set when the work has to stop.
    pub revoked: SetOnce<()>,
}

impl Narrowing {
    /// Waits for a clean-up. The work runs while the result is held.
    pub async fn wait_for_clean_up(&self) -> MutexGuard<'_, ()> {
        self.working.lock().await
    }

    /// Must follow the reading of the mode with no wait between, or a choice could miss this work.
    pub fn note_work(&self, access: Access) -> Arc<GrantedWork> {
        let work = Arc::new(GrantedWork { access, revoked: SetOnce::new() });
        *lock(&self.last_work) = Some(Arc::clone(&work));
        work
    }

    /// Whether anything may still run with more than `access`.
    pub fn has_wider_work(&self, access: &Access, roots: &[String]) -> bool {
        self.wider_work(access, roots).is_some()
    }

    /// If the last work had more than `access`, stops it, and then runs `clean_up` before any other work.
    pub async fn end_wider_work(
        &self,
        access: &Access,
        roots: &[String],
        clean_up: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let _ending = self.ending.lock().await;
        let Some(work) = self.wider_work(access, roots) else { return Ok(()) };
        let _ = work.revoked.set(());
        let _working = self.working.lock().await;
        clean_up.await?;
        *lock(&self.last_work) = None;
        Ok(())
    }

    fn wider_work(&self, access: &Access, roots: &[String]) -> Option<Arc<GrantedWork>> {
        lock(&self.last_work).clone().filter(|work| !work.access.is_within(access, roots))
    }
}
