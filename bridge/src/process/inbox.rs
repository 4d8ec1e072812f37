//! The bounded queue in front of a child's stdin.

use std::{
    collections::VecDeque,
    io::Write,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
};

use super::lock;
use crate::wire::MIB;

/// Unwritten bytes in a lane before its sender has to wait. One line of any size always fits.
const LANE_LIMIT: usize = 4 * MIB;
/// Counted for each line on top of its bytes, so that tiny lines are bounded too.
const LINE_OVERHEAD: usize = 64;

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
}

#[derive(Default)]
struct Queue {
    lines: VecDeque<(Lane, Vec<u8>)>,
    bytes: [usize; 2],
    is_closed: bool,
}

impl Inbox {
    pub fn wait_for_room(&self, lane: Lane) {
        drop(self.wait_until(|queue| queue.is_closed || queue.bytes[lane as usize] < LANE_LIMIT));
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
            let next = self.wait_until(|queue| queue.is_closed || !queue.lines.is_empty()).lines.pop_front();
            let Some((lane, line)) = next else { return };
            if stdin.write_all(&line).is_err() {
                self.close();
                return lock(&self.queue).lines.clear();
            }
            lock(&self.queue).bytes[lane as usize] -= line.len() + LINE_OVERHEAD;
            self.changed.notify_all();
        }
    }

    fn wait_until(&self, is_ready: impl Fn(&Queue) -> bool) -> MutexGuard<'_, Queue> {
        self.changed.wait_while(lock(&self.queue), |queue| !is_ready(queue)).unwrap_or_else(PoisonError::into_inner)
    }
}
