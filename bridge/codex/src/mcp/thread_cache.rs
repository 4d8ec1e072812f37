//! The threads that calls have used, and which of them stay loaded in Codex.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use dexly_base::process::{Budget, Lease, lock};
use tokio::sync::{Mutex as AsyncMutex, MutexGuard};

use super::loaded_thread::LoadedThread;

/// Idle threads that stay loaded in Codex. An older one is resumed from disk when it is needed.
const LOADED_LIMIT: usize = 32;

#[derive(Default)]
pub struct ThreadCache {
    /// The one used longest ago comes first.
    entries: Mutex<VecDeque<Arc<Entry>>>,
}

struct Entry {
    thread_id: String,
    /// Has room while nobody has reserved the entry.
    reservations: Budget,
    thread: AsyncMutex<Option<LoadedThread>>,
}

/// While it is held, its thread does not count as idle.
pub struct Reservation {
    entry: Arc<Entry>,
    _lease: Lease,
}

impl ThreadCache {
    pub fn reserve(&self, thread_id: &str) -> Reservation {
        let mut entries = lock(&self.entries);
        let index = entries.iter().position(|entry| entry.thread_id == thread_id);
        let entry = index.and_then(|index| entries.remove(index)).unwrap_or_else(|| Entry::new(thread_id));
        entries.push_back(Arc::clone(&entry));
        Reservation::of(entry)
    }

    /// Unloads the oldest idle threads past the limit. A reply to one waits for that, and then resumes it.
    pub async fn trim(&self) {
        while let Some(oldest) = self.reserve_surplus() {
            let mut loaded = oldest.lock().await;
            if let Some(thread) = loaded.take() {
                thread.close().await;
            }
        }
    }

    fn reserve_surplus(&self) -> Option<Reservation> {
        let mut entries = lock(&self.entries);
        // Otherwise a mistyped id would push a real thread out.
        entries.retain(|entry| !(entry.is_idle() && entry.is_empty()));
        let idle: Vec<_> = entries.iter().filter(|entry| entry.is_idle()).collect();
        (idle.len() > LOADED_LIMIT).then(|| Reservation::of(Arc::clone(idle[0])))
    }
}

impl Entry {
    fn new(thread_id: &str) -> Arc<Self> {
        Arc::new(Self { thread_id: thread_id.to_owned(), reservations: Budget::new(1), thread: AsyncMutex::new(None) })
    }

    fn is_idle(&self) -> bool {
        self.reservations.has_room()
    }

    fn is_empty(&self) -> bool {
        self.thread.try_lock().is_ok_and(|thread| thread.is_none())
    }
}

impl Reservation {
    fn of(entry: Arc<Entry>) -> Self {
        Self { _lease: entry.reservations.lease(1), entry }
    }

    /// `None` if the thread is not loaded. A call holds the lock to its end, so replies to one thread take turns.
    pub async fn lock(&self) -> MutexGuard<'_, Option<LoadedThread>> {
        self.entry.thread.lock().await
    }
}
