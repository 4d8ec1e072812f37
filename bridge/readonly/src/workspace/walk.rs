//! Visits the files that the model may have, on several threads. It follows no link.

use std::{
    collections::BTreeSet,
    num::NonZero,
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread,
};

use dexly_base::process::lock;

use super::view::{Folder, Place, Scope, View};

/// Not searched unless the search starts in it.
const DEPENDENCIES: &str = "node_modules";
const THREAD_LIMIT: usize = 12;
/// Files in one job, so that the threads share a large folder.
const BATCH_LIMIT: usize = 64;
const REASON_LIMIT: usize = 5;

/// The folders that could not be searched.
#[derive(Default)]
pub struct Skipped {
    pub count: usize,
    pub reasons: BTreeSet<String>,
}

enum Job {
    Folder { path: PathBuf, parent: Arc<Scope> },
    Files(Vec<PathBuf>),
}

#[derive(Default)]
struct Queue {
    /// The newest is taken first, so it holds no more than the folders on the threads' ways down.
    jobs: Vec<Job>,
    running: usize,
    is_stopped: bool,
}

struct Walk<'a> {
    view: &'a View<'a>,
    must_stop: &'a (dyn Fn() -> bool + Sync),
    queue: Mutex<Queue>,
    changed: Condvar,
    skipped: Mutex<Skipped>,
}

/// Each thread gets a copy of `visit`.
pub fn visit_files(
    view: &View<'_>,
    start: Place,
    must_stop: &(dyn Fn() -> bool + Sync),
    visit: impl FnMut(&Path) -> ControlFlow<()> + Clone + Send,
) -> Skipped {
    let first = if start.kind.is_dir() {
        Job::Folder { path: start.path, parent: Arc::new(start.scope) }
    } else {
        Job::Files(Vec::from_iter(start.kind.is_file().then_some(start.path)))
    };
    let queue = Mutex::new(Queue { jobs: vec![first], ..Queue::default() });
    let walk = Walk { view, must_stop, queue, changed: Condvar::new(), skipped: Mutex::default() };
    thread::scope(|threads| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get).min(THREAD_LIMIT) {
            let walk = &walk;
            let visit = visit.clone();
            threads.spawn(move || walk.work(visit));
        }
    });
    walk.skipped.into_inner().unwrap_or_else(PoisonError::into_inner)
}

impl Walk<'_> {
    fn work(&self, mut visit: impl FnMut(&Path) -> ControlFlow<()>) {
        while let Some(job) = self.take() {
            let mut more = Vec::new();
            let mut is_enough = false;
            match job {
                Job::Folder { path, parent } => more = self.jobs_in(&path, &parent),
                Job::Files(files) => {
                    let mut allowed = files.iter().filter(|file| !self.view.is_denied(file));
                    is_enough = allowed.any(|file| (self.must_stop)() || visit(file).is_break());
                }
            }
            let mut queue = lock(&self.queue);
            queue.jobs.append(&mut more);
            queue.running -= 1;
            queue.is_stopped |= is_enough || (self.must_stop)();
            self.changed.notify_all();
        }
    }

    fn take(&self) -> Option<Job> {
        let may_get_more = |queue: &mut Queue| queue.jobs.is_empty() && queue.running > 0 && !queue.is_stopped;
        let mut queue =
            self.changed.wait_while(lock(&self.queue), may_get_more).unwrap_or_else(PoisonError::into_inner);
        let job = queue.jobs.pop().filter(|_| !queue.is_stopped)?;
        queue.running += 1;
        Some(job)
    }

    fn jobs_in(&self, folder: &Path, parent: &Scope) -> Vec<Job> {
        let Folder { scope, entries } = match self.view.open(folder, parent) {
            Ok(opened) => opened,
            Err(error) => {
                self.skip(folder, &error);
                return Vec::new();
            }
        };
        let scope = Arc::new(scope);
        let mut jobs = Vec::new();
        let mut files = Vec::new();
        for (name, kind) in entries {
            let path = folder.join(&name);
            if kind.is_dir() && name != DEPENDENCIES && !scope.holds_back(&path, true) {
                jobs.push(Job::Folder { path, parent: Arc::clone(&scope) });
            } else if kind.is_file() && !scope.holds_back(&path, false) {
                files.push(path);
            }
            if files.len() == BATCH_LIMIT {
                jobs.push(Job::Files(std::mem::take(&mut files)));
            }
        }
        jobs.push(Job::Files(files));
        jobs
    }

    fn skip(&self, folder: &Path, error: &anyhow::Error) {
        let mut skipped = lock(&self.skipped);
        skipped.count += 1;
        // The reason names the folder.
        if skipped.reasons.len() < REASON_LIMIT && !self.view.is_denied(folder) {
            skipped.reasons.insert(format!("{error:#}"));
        }
    }
}
