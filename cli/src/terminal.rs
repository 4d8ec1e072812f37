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

#[derive(Clone, Copy)]
pub enum Mark {
    Good,
    Note,
    Bad,
}

impl Mark {
    fn styled(self) -> (Style, &'static str) {
        match self {
            Self::Good => (AnsiColor::Green.on_default(), "ok"),
            Self::Note => (AnsiColor::Yellow.on_default(), "note"),
            Self::Bad => (AnsiColor::Red.on_default().bold(), "problem"),
        }
    }
}

/// A closed pipe, as under `| head`, is not an error.
pub fn line(text: impl Display) {
    drop(writeln!(anstream::stdout(), "{text}"));
}

pub fn marked(mark: Mark, text: impl Display) {
    let (style, word) = mark.styled();
    line(format_args!("{style}{word:<8}{style:#}{text}"));
}

pub fn error(error: &anyhow::Error) {
    let (style, _) = Mark::Bad.styled();
    drop(writeln!(anstream::stderr(), "{style}error:{style:#} {error:#}"));
}

/// Runs `work`, showing each step on stderr: with a running clock on a terminal, as plain lines elsewhere.
pub fn with_progress<T>(work: impl FnOnce(Progress<'_>) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(&|step| drop(writeln!(io::stderr(), "{step}")));
    }
    let (report, steps) = mpsc::channel::<String>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let (started, mut step) = (Instant::now(), String::new());
            let show = |text: &str| drop(write!(anstream::AutoStream::always(io::stderr()), "\r\x1b[2K{text}"));
            loop {
                match steps.recv_timeout(Duration::from_millis(250)) {
                    Ok(next) => step = next,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return show(""),
                }
                show(&format!("{step} ({} s)", started.elapsed().as_secs()));
            }
        });
        work(&move |step| drop(report.send(step.to_owned())))
    })
}
