//! Starts a program for the user, which outlives us.

use std::{
    io,
    process::{Command, ExitStatus, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use super::{launch::Launch, os};

/// Returns its exit status if it ends within `limit`. It is never stopped, and has none of our streams.
pub fn start_detached(launch: &Launch, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let mut command = Command::new(&launch.program);
    command.args(&launch.args).env_clear().envs(&launch.env).current_dir(&launch.cwd);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = os::spawn_detached(command)?;
    let (report, ended) = mpsc::sync_channel(1);
    thread::Builder::new().spawn(move || drop(report.send(os::wait(&mut child))))?;
    ended.recv_timeout(limit).ok().transpose()
}
