//! The bounded queue in front of a child's stdin.

use std::{
    collections::VecDeque,
    io::Write,
    sync::{
        Condvar, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use super::lock;
use crate::wire::MIB;

/// Unwritten bytes in a lane before its sender has to wait. One line of any size always fits.
const LANE_LIMIT: usize = 4 * MIB;
/// Counted for each line on top of its bytes, so that tiny lines are bounded too.
const LINE_OVERHEAD: usize = 64;
/// A long line is written in pieces, so that a slow child is told from a stuck one.
const WRITE_SIZE: usize = 64 * 1024;

/// Lanes share one order and have separate budgets. The thread that reads the child's output must be able to
/// answer it while the other lane is full, or the child and we would wait for each other.
#[derive(Clone, Copy)]
pub enum Lane {
    Traffic,
    Answers,
}

#[derive(Default)]
pub struct Inbox {
    queue: Mutex<Queue>,
    changed: Condvar,
    writes: AtomicU64,
}

#[derive(Default)]
struct Queue {
    lines: VecDeque<(Lane, Vec<u8>)>,
    bytes: [usize; 2],
    is_closed: bool,
}

impl Inbox {
    /// False if the child has taken no input for all of `patience`.
    pub fn wait_for_room(&self, lane: Lane, patience: Duration) -> bool {
        let is_full = |queue: &mut Queue| !queue.is_closed && queue.bytes[lane as usize] >= LANE_LIMIT;
        loop {
            let writes = self.writes.load(Relaxed);
            let waited = self.changed.wait_timeout_while(lock(&self.queue), patience, is_full);
            let has_room = !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out();
            if has_room || writes == self.writes.load(Relaxed) {
                return has_room;
            }
        }
    }

    /// A line for a closed inbox is dropped: the child's exit is reported instead.
    pub fn enqueue(&self, lane: Lane, line: Vec<u8>) {
        let mut queue = lock(&self.queue);
        if !queue.is_closed {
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
    pub fn deliver(&self, mut stdin: impl Write) {
        loop {
            let is_idle = |queue: &mut Queue| !queue.is_closed && queue.lines.is_empty();
            let next = self
                .changed
                .wait_while(lock(&self.queue), is_idle)
                .unwrap_or_else(PoisonError::into_inner)
                .lines
                .pop_front();
            let Some((lane, line)) = next else { return };
            let write = |piece| stdin.write_all(piece).map(|()| _ = self.writes.fetch_add(1, Relaxed));
            if line.chunks(WRITE_SIZE).try_for_each(write).is_err() {
                self.close();
                return lock(&self.queue).lines.clear();
            }
            lock(&self.queue).bytes[lane as usize] -= line.len() + LINE_OVERHEAD;
            self.changed.notify_all();
        }
    }
}
