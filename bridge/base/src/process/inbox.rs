//! The bounded queue in front of a child's stdin.

use std::{
    collections::VecDeque,
    sync::{
        Condvar, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{os::Input, sync::lock};
use crate::wire::MIB;

/// Unwritten bytes in a lane before its sender has to wait. One line of any size always fits.
const LANE_LIMIT: usize = 4 * MIB;
/// Counted for each line on top of its bytes, so that tiny lines are bounded too.
const LINE_OVERHEAD: usize = 64;
/// A long line is written in pieces, so that a slow child is told from a stuck one.
const WRITE_SIZE: usize = 64 * 1024;
/// How often one wait checks whether the child has taken input. With a single check, a write just after the start
/// would double the wait.
const PROGRESS_CHECKS: u32 = 30;

/// Lanes share one order and have separate budgets. The thread that reads the child's output must be able to
/// answer it while the other lane is full, or the child and we would wait for each other.
#[derive(Clone, Copy)]
pub enum Lane {
    Traffic,
    Answers,
}

pub struct Inbox {
    queue: Mutex<Queue>,
    changed: Condvar,
    writes: AtomicU64,
}

#[derive(Default)]
struct Queue {
    lines: VecDeque<(Lane, Vec<u8>)>,
    /// Indexed by `Lane`.
    bytes: [usize; 2],
    is_closed: bool,
    /// The pipe, while the delivering thread is not writing to it.
    idle: Option<Input>,
}

impl Inbox {
    pub fn new(stdin: Input) -> Self {
        let queue = Mutex::new(Queue { idle: Some(stdin), ..Queue::default() });
        Self { queue, changed: Condvar::new(), writes: AtomicU64::new(0) }
    }

    /// False if the child has taken no input for all of `patience`.
    pub fn wait_for_room(&self, lane: Lane, patience: Duration) -> bool {
        let is_full = |queue: &mut Queue| !queue.is_closed && queue.bytes[lane as usize] >= LANE_LIMIT;
        let mut writes = self.writes.load(Relaxed);
        let mut checks_without_progress = 0;
        while checks_without_progress < PROGRESS_CHECKS {
            let waited = self.changed.wait_timeout_while(lock(&self.queue), patience / PROGRESS_CHECKS, is_full);
            let (_queue, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            if !wait.timed_out() {
                return true;
            }
            let earlier_writes = writes;
            writes = self.writes.load(Relaxed);
            checks_without_progress = if writes == earlier_writes { checks_without_progress + 1 } else { 0 };
        }
        false
    }

    /// Never waits. A line for a closed inbox is dropped: the child's exit is reported instead.
    pub fn enqueue(&self, lane: Lane, mut line: Vec<u8>) {
        let mut queue = lock(&self.queue);
        if queue.is_closed {
            return;
        }
        // Waking the delivering thread would take longer than the rest of a round trip.
        if queue.lines.is_empty()
            && line.len() <= WRITE_SIZE
            && let Some(stdin) = &mut queue.idle
        {
            let written = stdin.write_now(&line);
            line.drain(..written);
        }
        if !line.is_empty() {
            queue.bytes[lane as usize] += line.len() + LINE_OVERHEAD;
            queue.lines.push_back((lane, line));
            drop(queue);
            self.changed.notify_all();
        }
    }

    /// What is queued is still written, and then stdin closes.
    pub fn close(&self) {
        lock(&self.queue).is_closed = true;
        self.changed.notify_all();
    }

    /// Runs until the inbox is closed and empty, or the child stops taking input for good.
    pub fn deliver(&self) {
        loop {
            let is_idle = |queue: &mut Queue| !queue.is_closed && queue.lines.is_empty();
            let mut queue = self.changed.wait_while(lock(&self.queue), is_idle).unwrap_or_else(PoisonError::into_inner);
            // Taken first, so that the pipe closes when the queue is closed and empty.
            let Some(mut stdin) = queue.idle.take() else { return };
            let Some((lane, line)) = queue.lines.pop_front() else { return };
            drop(queue);
            for piece in line.chunks(WRITE_SIZE) {
                if stdin.write_all(piece).is_err() {
                    self.close();
                    lock(&self.queue).lines.clear();
                    return;
                }
                self.writes.fetch_add(1, Relaxed);
            }
            let mut queue = lock(&self.queue);
            queue.bytes[lane as usize] -= line.len() + LINE_OVERHEAD;
            queue.idle = Some(stdin);
            self.changed.notify_all();
        }
    }
}
