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
    /// Of all that has come.
    length: usize,
    /// For a terminal.
    gathered: String,
    has_news: bool,
    interval: Duration,
    quiet_until: Option<Instant>,
}

impl Output {
    pub fn new(is_terminal: bool) -> Self {
        let interval = if is_terminal { TERMINAL_INTERVAL } else { FIRST_TAIL_INTERVAL };
        let (tail, gathered) = Default::default();
        Self { is_terminal, tail, length: 0, gathered, has_news: false, interval, quiet_until: None }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn push(&mut self, delta: &str) {
        if self.is_terminal {
            self.gathered += delta;
        }
        self.tail += delta;
        self.tail.drain(..self.tail.ceil_char_boundary(self.tail.len().saturating_sub(TAIL_LIMIT)));
        (self.length, self.has_news) = (self.length + delta.len(), true);
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.quiet_until.filter(|_| self.has_news)
    }

    /// What to send, if it is time for that.
    pub fn take_due(&mut self, now: Instant) -> Option<String> {
        if self.quiet_until.is_some_and(|until| now < until) && self.gathered.len() < GATHERED_LIMIT {
            return None;
        }
        let news = self.take()?;
        self.quiet_until = Some(now + self.interval);
        if !self.is_terminal {
            self.interval = LONGEST_TAIL_INTERVAL.min(self.interval * 2);
        }
        Some(news)
    }

    pub fn take(&mut self) -> Option<String> {
        mem::take(&mut self.has_news).then(|| {
            if self.is_terminal {
                return mem::take(&mut self.gathered);
            }
            let first_whole_line = self.tail.trim_end().split_once('\n').filter(|_| self.length > self.tail.len());
            first_whole_line.map_or_else(|| self.tail.clone(), |(_, lines)| format!("…\n{lines}"))
        })
    }

    /// What `whole` has before and after the deltas. Codex sends none for a command's first moments.
    pub fn missing_from<'a>(&self, whole: &'a str) -> (&'a str, &'a str) {
        if self.length == 0 {
            return ("", whole);
        }
        match whole.rfind(&self.tail).map(|start| start + self.tail.len()) {
            Some(end) => (&whole[..whole.floor_char_boundary(end.saturating_sub(self.length))], &whole[end..]),
            None => (whole, ""),
        }
    }
}
