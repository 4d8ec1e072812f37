//! The requests for review and undo. Each runs on a thread of its own, and needs nothing of the control loop.

use std::{
    path::Path,
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Error, Result, anyhow};
use dexly_base::{machine::Machine, process::lock};
use dexly_schema::bridge::{
    ChangeDiffParams, ChangesParams, ErrorCode, ForgetChangesParams, ForgetChangesResult, SnapshotParams,
    SnapshotResult, UndoParams,
};
use dexly_undo::{Gone, InvalidInput, Scope, Store};

use super::{
    failure::{Call, Failure},
    port::Port,
};

/// Requests that may run at once.
const REVIEW_LIMIT: usize = 64;
/// A snapshot keeps shorter limits by itself. This one is for a disk or a server that does not answer.
const SNAPSHOT_LIMIT: Duration = Duration::from_secs(10);

pub enum Review {
    Snapshot(SnapshotParams),
    Changes(ChangesParams),
    Diff(ChangeDiffParams),
    Undo(UndoParams),
    Forget(ForgetChangesParams),
}

pub struct Reviews {
    machine: Arc<Machine>,
    port: Arc<Port>,
    is_closed: AtomicBool,
    running: Mutex<usize>,
    finished: Condvar,
}

impl Reviews {
    pub fn new(machine: Arc<Machine>, port: Arc<Port>) -> Self {
        Self { machine, port, is_closed: AtomicBool::new(false), running: Mutex::new(0), finished: Condvar::new() }
    }

    pub fn start(self: &Arc<Self>, call: Call, review: Review) -> Result<(), Failure> {
        let mut running = lock(&self.running);
        if *running == REVIEW_LIMIT {
            let message = format!("{REVIEW_LIMIT} requests about changes are running. Wait for one to finish.");
            return Err(Failure::new(ErrorCode::Busy, message));
        }
        *running += 1;
        let this = Arc::clone(self);
        thread::spawn(move || {
            this.answer(&call, review);
            *lock(&this.running) -= 1;
            this.finished.notify_all();
        });
        Ok(())
    }

    pub fn cancel_snapshots(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    /// An Undo that takes longer is cut short, and the next request about its turn finds how far it got.
    pub fn wait_until(&self, deadline: Instant) {
        let rest = deadline.saturating_duration_since(Instant::now());
        let _finished_or_late = self.finished.wait_timeout_while(lock(&self.running), rest, |running| *running > 0);
    }

    fn answer(&self, call: &Call, review: Review) {
        let store = Store::of(&self.machine);
        match review {
            Review::Snapshot(params) => self.snapshot(call, &store, &params),
            Review::Changes(params) => {
                let changes = store.changes(&params.chat_id, &params.snapshot_id);
                self.reply(call, changes, ErrorCode::SnapshotFailed, "The turn's changes could not be recorded");
            }
            Review::Diff(params) => {
                let diff = store.diff(&params.chat_id, &params.snapshot_id, &params.path);
                self.reply(call, diff, ErrorCode::UndoFailed, "The file's changes cannot be shown");
            }
            Review::Undo(params) => {
                let scope = match &params.path {
                    Some(path) => Scope::File(path),
                    None => Scope::Turn { except: &params.except },
                };
                let done = store.undo(&params.chat_id, &params.snapshot_id, scope, params.direction);
                self.reply(call, done, ErrorCode::UndoFailed, "No file was changed");
            }
            Review::Forget(params) => {
                let forgotten = store.forget(&params.chat_id).map(|()| ForgetChangesResult { forgotten: true });
                self.reply(call, forgotten, ErrorCode::UndoFailed, "The chat's changes could not be deleted");
            }
        }
    }

    /// A late one is answered in time, and still counts as running until it ends.
    fn snapshot(&self, call: &Call, store: &Store, params: &SnapshotParams) {
        let (report, outcome) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(move || {
                report.send(store.snapshot(&params.chat_id, Path::new(&params.folder), &self.is_closed))
            });
            let late = |_| Err(anyhow!("the disk did not answer within {} s", SNAPSHOT_LIMIT.as_secs()));
            let taken = outcome.recv_timeout(SNAPSHOT_LIMIT).unwrap_or_else(late);
            match taken {
                Ok(snapshot_id) => self.port.reply(call.clone(), &SnapshotResult { snapshot_id }),
                // Only the cause, since the client says what follows for the turn.
                Err(error) => {
                    let message = dexly_undo::sentence(&error);
                    self.port.fail(call.clone(), failure(&error, ErrorCode::SnapshotFailed, message));
                }
            }
        });
    }

    fn reply(&self, call: &Call, result: Result<impl serde::Serialize>, code: ErrorCode, consequence: &str) {
        match result {
            Ok(result) => self.port.reply(call.clone(), &result),
            Err(error) => {
                let message = format!("{consequence}: {}.", dexly_undo::cause(&error));
                self.port.fail(call.clone(), failure(&error, code, message));
            }
        }
    }
}

fn failure(error: &Error, code: ErrorCode, message: String) -> Failure {
    if error.is::<Gone>() {
        Failure::new(ErrorCode::SnapshotGone, error)
    } else if error.is::<InvalidInput>() {
        Failure::invalid_request(error)
    } else {
        Failure::new(code, message)
    }
}
