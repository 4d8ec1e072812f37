//! The agent that `record` and `probe` start, and the stream of lines to or from it.

use std::{
    env,
    ffi::OsString,
    io::{self, Read},
};

use anyhow::{Context, Result};
use dexly_base::{
    process::{Launch, Leftovers},
    wire::{
        MIB,
        line::{Line, LineReader},
        output::LINE_LIMIT,
    },
};
use serde::de::IgnoredAny;
use serde_json::Value;

const READ_SIZE: usize = 64 * 1024;

/// In our own folder and environment, as a shell would.
pub fn launch(command: &[OsString]) -> Result<Launch> {
    let (program, args) = command.split_first().context("give the agent's command after `--`")?;
    let found = which::which(program).ok();
    Ok(Launch {
        program: found.with_context(|| format!("{} is neither on PATH nor an executable file", program.display()))?,
        args: args.to_vec(),
        env: env::vars_os().collect(),
        cwd: env::current_dir()?,
        leftovers: Leftovers::All,
        confinement: None,
        is_killed_with_us: false,
    })
}

/// `hear` gets each line as JSON: a line that is anything else as a string. Only then does `pass_on` get its last byte.
pub fn read_lines(
    mut input: impl Read,
    mut hear: impl FnMut(&str),
    mut pass_on: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut emit = |line: Line<'_>| match line {
        Line::Whole(bytes) => match str::from_utf8(bytes.trim_ascii()) {
            Ok("") => {}
            Ok(json) if serde_json::from_str::<IgnoredAny>(json).is_ok() => hear(json),
            _ => hear(&Value::from(String::from_utf8_lossy(bytes)).to_string()),
        },
        Line::TooLarge => hear(&format!(r#""[a line of more than {} MiB]""#, LINE_LIMIT / MIB)),
        Line::Discarded(_) => {}
    };
    let mut lines = LineReader::new(LINE_LIMIT);
    let mut buffer = vec![0; READ_SIZE];
    loop {
        match input.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => break,
            Ok(length) => {
                lines.feed(&buffer[..length], &mut emit);
                pass_on(&buffer[..length])?;
            }
        }
    }
    lines.end_line(&mut emit);
    Ok(())
}
