//! Output for people. Colour and animation appear only on a terminal.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use anstyle::{AnsiColor, Style};
use dexly_base::machine::Progress;

/// The width of the column that holds a line's mark.
const MARK_WIDTH: usize = 8;
const CLOCK_TICK: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub enum Mark {
    Good,
    Note,
    Bad,
}

impl Mark {
    fn style(self) -> Style {
        match self {
            Self::Good => AnsiColor::Green.on_default(),
            Self::Note => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Good => "ok",
            Self::Note => "note",
            Self::Bad => "problem",
        }
    }
}

/// A closed pipe, as under `| head`, is not an error.
pub fn line(text: impl Display) {
    drop(writeln!(anstream::stdout(), "{text}"));
}

pub fn marked(mark: Mark, text: impl Display) {
    let style = mark.style();
    line(format_args!("{style}{:<MARK_WIDTH$}{style:#}{text}", mark.word()));
}

/// Continues a marked line.
pub fn indented(text: impl Display) {
    for each in text.to_string().lines() {
        line(format_args!("{:MARK_WIDTH$}{each}", ""));
    }
}

pub fn error(error: &anyhow::Error) {
    let style = Mark::Bad.style();
    drop(writeln!(anstream::stderr(), "{style}error:{style:#} {error:#}"));
}

/// Runs `work`, showing each step on stderr: with a running clock on a terminal, as plain lines elsewhere.
pub fn with_progress<T>(work: impl FnOnce(Progress<'_>) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(&|step| drop(writeln!(io::stderr(), "{step}")));
    }
    let (report, steps) = mpsc::channel::<String>();
    thread::scope(|scope| {
        scope.spawn(move || show_steps_with_clock(&steps));
        work(&move |step| drop(report.send(step.to_owned())))
    })
}

/// Rewrites one line until the channel closes, and then clears it.
fn show_steps_with_clock(steps: &mpsc::Receiver<String>) {
    let show = |text: &str| drop(write!(anstream::AutoStream::always(io::stderr()), "\r\x1b[2K{text}"));
    let started = Instant::now();
    let mut step = String::new();
    loop {
        match steps.recv_timeout(CLOCK_TICK) {
            Ok(next) => step = next,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return show(""),
        }
        show(&format!("{step} ({} s)", started.elapsed().as_secs()));
    }
}
