//! Threads for requests, so that the relay never waits for one.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
        mpsc::{self, SyncSender},
    },
    thread,
};

/// Requests waiting in a lane before the port's reader has to wait.
const LANE_LIMIT: usize = 64;

/// Installs, updates and sign-ins that may run at once.
pub const SLOW_LIMIT: usize = 8;

type Job = Box<dyn FnOnce() + Send>;

/// Jobs in a lane run in order.
#[derive(Clone, Copy)]
pub enum Lane {
    Health,
    Connection,
}

#[derive(Default)]
pub struct Workers {
    lanes: [OnceLock<SyncSender<Job>>; 2],
    unfinished: Arc<AtomicUsize>,
    slow: Arc<AtomicUsize>,
}

impl Workers {
    pub fn queue(&self, lane: Lane, job: impl FnOnce() + Send + 'static) {
        let jobs = self.lanes[lane as usize].get_or_init(|| {
            let (jobs, waiting) = mpsc::sync_channel::<Job>(LANE_LIMIT);
            thread::spawn(move || waiting.into_iter().for_each(|job| job()));
            jobs
        });
        jobs.send(Box::new(counted(&self.unfinished, job))).expect("a lane's thread never ends");
    }

    /// Starts a job that may take minutes, unless too many are running.
    pub fn try_start_slow(&self, job: impl FnOnce() + Send + 'static) -> bool {
        let has_room = self.slow.load(SeqCst) < SLOW_LIMIT;
        if has_room {
            thread::spawn(counted(&self.unfinished, counted(&self.slow, job)));
        }
        has_room
    }

    pub fn are_idle(&self) -> bool {
        self.unfinished.load(SeqCst) == 0
    }
}

fn counted<F: FnOnce()>(count: &Arc<AtomicUsize>, job: F) -> impl FnOnce() + use<F> {
    let count = Arc::clone(count);
    count.fetch_add(1, SeqCst);
    move || {
        job();
        count.fetch_sub(1, SeqCst);
    }
}
