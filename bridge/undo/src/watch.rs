//! Ends work that is late, or that nobody waits for.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

pub struct Watch<'a> {
    started: Instant,
    limit: Duration,
    cancelled: &'a AtomicBool,
}

impl<'a> Watch<'a> {
    pub fn new(limit: Duration, cancelled: &'a AtomicBool) -> Self {
        Self { started: Instant::now(), limit, cancelled }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn check_cancelled(&self) -> Result<()> {
        ensure!(!self.cancelled.load(Ordering::Relaxed), "the request was cancelled");
        Ok(())
    }

    /// `work` names what is taking the time.
    pub fn check(&self, work: &str) -> Result<()> {
        ensure!(self.elapsed() < self.limit, "{work} took more than {} s", self.limit.as_secs());
        self.check_cancelled()
    }
}
