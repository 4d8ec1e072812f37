//! A running command's output, sent so that the traffic stays in step with it.

use std::{
    mem,
    time::{Duration, Instant},
};

/// ACP replaces a tool call's content, so each update repeats the end of the output, and they come ever more rarely.
const TAIL_LIMIT: usize = 1024;
const FIRST_TAIL_INTERVAL: Duration = Duration::from_millis(250);
const LONGEST_TAIL_INTERVAL: Duration = Duration::from_secs(4);
/// A terminal takes each byte once. Lines are gathered, since a message's envelope is longer than most.
const TERMINAL_INTERVAL: Duration = Duration::from_millis(50);
const GATHERED_LIMIT: usize = 32 * 1024;

pub struct Output {
    is_terminal: bool,
    tail: String,
    /// The bytes of all deltas so far.
    length: usize,
    /// What a terminal has not been sent yet.
    gathered: String,
    has_unsent: bool,
    interval: Duration,
    quiet_until: Option<Instant>,
}

/// The parts of a command's whole output that came as no delta.
pub struct Missing<'a> {
    pub before: &'a str,
    pub after: &'a str,
}

impl Output {
    pub fn new(is_terminal: bool) -> Self {
        let interval = if is_terminal { TERMINAL_INTERVAL } else { FIRST_TAIL_INTERVAL };
        Self {
            is_terminal,
            tail: String::new(),
            length: 0,
            gathered: String::new(),
            has_unsent: false,
            interval,
            quiet_until: None,
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn push(&mut self, delta: &str) {
        if self.is_terminal {
            self.gathered += delta;
        }
        self.tail += delta;
        let excess = self.tail.len().saturating_sub(TAIL_LIMIT);
        self.tail.drain(..self.tail.ceil_char_boundary(excess));
        self.length += delta.len();
        self.has_unsent = true;
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.quiet_until.filter(|_| self.has_unsent)
    }

    /// What to send, if it is time for that.
    pub fn take_due(&mut self, now: Instant) -> Option<String> {
        if self.quiet_until.is_some_and(|until| now < until) && self.gathered.len() < GATHERED_LIMIT {
            return None;
        }
        let unsent = self.take()?;
        self.quiet_until = Some(now + self.interval);
        if !self.is_terminal {
            self.interval = LONGEST_TAIL_INTERVAL.min(self.interval * 2);
        }
        Some(unsent)
    }

    /// What to send now, unless nothing has come since the last time.
    pub fn take(&mut self) -> Option<String> {
        if !mem::take(&mut self.has_unsent) {
            return None;
        }
        Some(if self.is_terminal { mem::take(&mut self.gathered) } else { self.tail() })
    }

    /// The last lines so far.
    pub fn tail(&self) -> String {
        let is_cut = self.length > self.tail.len();
        match self.tail.trim_end().split_once('\n') {
            Some((_, whole_lines)) if is_cut => format!("…\n{whole_lines}"),
            _ => self.tail.clone(),
        }
    }

    /// Codex sends no deltas for a command's first moments.
    pub fn missing_from<'a>(&self, whole: &'a str) -> Missing<'a> {
        if self.length == 0 {
            return Missing { before: "", after: whole };
        }
        let Some(tail_start) = whole.rfind(&self.tail) else { return Missing { before: whole, after: "" } };
        let deltas_end = tail_start + self.tail.len();
        let deltas_start = whole.floor_char_boundary(deltas_end.saturating_sub(self.length));
        Missing { before: &whole[..deltas_start], after: &whole[deltas_end..] }
    }
}
