//! Stands between a client and any stdio agent. Both get their bytes unchanged, and a scrubbed transcript is kept.

use std::{
    ffi::OsString,
    fs,
    io::{self, Read, Write},
    path::Path,
    process::ExitStatus,
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{Machine, files},
    process::{self, Tree},
    recorder::Recorder,
};

use crate::agent;

pub const FINISH_LIMIT: Duration = Duration::from_secs(30);

/// Returns the agent's exit code.
pub fn run(file: &Path, command: &[OsString]) -> Result<u8> {
    let launch = agent::launch(command)?;
    let recorder = Arc::new(start(file)?);
    let (tree, mut pipes) =
        Tree::spawn(&launch).with_context(|| format!("cannot start {}", launch.program.display()))?;
    let stopped = Arc::clone(&tree);
    process::on_stop_signal(move || stopped.stop())?;

    let client_side = Arc::clone(&recorder);
    let agent_side = Arc::clone(&recorder);
    thread::spawn(move || tap(io::stdin(), pipes.stdin, &client_side, "client"));
    let output = thread::spawn(move || tap(pipes.stdout, io::stdout(), &agent_side, "agent"));
    let errors = thread::spawn(move || drop(io::copy(&mut pipes.stderr, &mut io::stderr())));
    let status = tree.wait(Duration::MAX);
    // What the agent has left running would hold its pipes open.
    tree.stop();
    drop([output.join(), errors.join()]);
    recorder.finish_within(FINISH_LIMIT);
    Ok(status.map_or(1, exit_code))
}

/// An editor starts its agent again and again, so an earlier recording gets a number and stays.
pub fn start(path: &Path) -> Result<Recorder> {
    let name = path.display().to_string();
    if path.is_file() {
        let extension = path.extension().map_or(String::new(), |extension| format!(".{}", extension.display()));
        let mut numbered = (1..).map(|number| path.with_extension(format!("{number}{extension}")));
        let free = numbered.find(|other| !other.exists()).unwrap_or_default();
        fs::rename(path, &free).with_context(|| format!("cannot move the earlier {name} aside"))?;
        eprintln!("The earlier {name} is now {}.", free.display());
    }
    let file =
        files::private_file().append(true).create(true).open(path).with_context(|| format!("cannot write {name}"))?;
    Ok(Recorder::new(&Machine::from_process()?, file, move |cause| eprintln!("error: {name} ends early: {cause}")))
}

/// When one end closes, so does the other.
fn tap(input: impl Read, mut output: impl Write, recorder: &Recorder, from: &'static str) {
    let pass_on = |bytes: &[u8]| output.write_all(bytes).and_then(|()| output.flush());
    drop(agent::read_lines(input, |json| recorder.message(from, json), pass_on));
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}
