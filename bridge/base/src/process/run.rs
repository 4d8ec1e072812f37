//! Runs a command to its end, within a time limit.

use std::{
    io::{self, Read},
    process::ExitStatus,
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};

use super::{
    launch::Launch,
    tail::{Tail, last_lines},
    tree::Tree,
};
use crate::wire::MIB;

/// Codex's catalog of models is about 1 MiB.
const STDOUT_LIMIT: u64 = 16 * MIB as u64;
/// A process that the command left running may hold its stdout open.
const STDOUT_GRACE: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
#[error("{program} did not finish within {} s", limit.as_secs())]
pub struct TimedOut {
    pub program: String,
    pub limit: Duration,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    /// The end of its stderr, redacted.
    pub stderr: String,
}

impl Output {
    /// Stdout, or an error that quotes the last lines of stderr.
    pub fn success(self, what: &str) -> Result<String> {
        if !self.status.success() {
            let last = last_lines(&self.stderr);
            let separator = if last.is_empty() { "" } else { ":\n" };
            bail!("{what} failed ({}){separator}{last}", self.status);
        }
        Ok(self.stdout)
    }
}

pub fn run(launch: &Launch, limit: Duration) -> Result<Output> {
    let program = launch.program.display();
    let (tree, pipes) = Tree::spawn(launch).with_context(|| format!("cannot start {program}"))?;
    drop(pipes.stdin);
    let stderr = Tail::drain(pipes.stderr, launch);
    let (report, stdout) = mpsc::sync_channel(1);
    let mut pipe = pipes.stdout;
    thread::spawn(move || {
        let mut bytes = Vec::new();
        drop(pipe.by_ref().take(STDOUT_LIMIT + 1).read_to_end(&mut bytes));
        drop(report.send(bytes));
        // Past the limit, the rest is discarded, so that the command can finish.
        drop(io::copy(&mut pipe, &mut io::sink()));
    });
    let status = tree.wait(limit);
    tree.stop();
    let status = status.ok_or_else(|| TimedOut { program: program.to_string(), limit })?;
    let stdout = stdout.recv_timeout(STDOUT_GRACE).unwrap_or_default();
    ensure!(stdout.len() as u64 <= STDOUT_LIMIT, "{program} printed more than {} MiB", STDOUT_LIMIT / MIB as u64);
    Ok(Output { status, stdout: String::from_utf8_lossy(&stdout).into_owned(), stderr: stderr.finish() })
}
