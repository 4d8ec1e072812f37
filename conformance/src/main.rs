//! The `dexly-conformance` command.

mod arguments;

use std::{
    env,
    io::{self, Write},
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use clap::Parser;
use dexly_base::process;
use dexly_conformance::{
    bench,
    check::{self, Findings, output},
    mock, probe, record,
    replay::{self, Outcome},
    rules,
    schemas::{Catalogue, Protocol},
    transcript::{Hints, Transcript},
};

use crate::arguments::{Command, Judging};

const CONFORMS: u8 = 0;
const VIOLATIONS: u8 = 1;
const UNUSABLE_INPUT: u8 = 2;
const INTERRUPTED: i32 = 130;

fn main() -> ExitCode {
    let outcome = match replay::act_as_agent() {
        Some(played) => played.map(|()| CONFORMS),
        None => run(Command::parse()),
    };
    process::stop_all();
    ExitCode::from(outcome.unwrap_or_else(|error| complain(&format!("{error:#}"))))
}

fn complain(error: &str) -> u8 {
    drop(writeln!(io::stderr(), "error: {error}"));
    UNUSABLE_INPUT
}

/// A closed pipe, as under `| head`, does not change the verdict.
fn show(text: &str) {
    drop(io::stdout().write_all(text.as_bytes()));
}

fn verdict(conforms: bool) -> u8 {
    if conforms { CONFORMS } else { VIOLATIONS }
}

fn run(command: Command) -> Result<u8> {
    match command {
        Command::Check { hints, judging, files } => return check_files(hints, &judging, &files),
        Command::Record { file, command } => return record::run(&file, &command),
        Command::Mock { hints, connection, file } => {
            ensure!(file != Path::new("-"), "stdin is the client's, so give the recording as a file");
            let catalogue = Catalogue::default();
            let transcript = Transcript::open(&file, &catalogue, hints)?;
            let departure = |text: &str| {
                complain(text);
            };
            return mock::run(&transcript, connection, io::stdin(), io::stdout(), departure).map(verdict);
        }
        Command::Probe { judging, options } => {
            process::on_stop_signal(|| {
                process::stop_all();
                std::process::exit(INTERRUPTED);
            })?;
            let (catalogue, replaced) = catalogue(&judging, Some(Protocol::Acp))?;
            ensure!(!replaced.contains(&Protocol::Codex), "`probe` speaks ACP, and --schema is Codex's");
            let report = probe::run(&catalogue, &options, &judging.policy)?;
            show(&report.render(judging.format));
            return Ok(verdict(report.passes()));
        }
        Command::Replay { hints, dexly, files } => return replay_files(hints, dexly, &files),
        Command::Rules => show(&rules::list()),
        Command::Bench { dexly, node, baseline } => bench::run(&dexly, &node, &baseline)?,
        #[cfg(unix)]
        Command::Keep { mark } => process::keeper::keep(mark, |_folder| {}),
    }
    Ok(CONFORMS)
}

/// With the protocols whose pins were replaced.
fn catalogue(judging: &Judging, protocol: Option<Protocol>) -> Result<(Catalogue, Vec<Protocol>)> {
    let mut catalogue = Catalogue::default();
    let replaced = judging.schemas.iter().map(|name| catalogue.replace(name, protocol)).collect::<Result<_>>()?;
    Ok((catalogue, replaced))
}

fn check_files(hints: Hints, judging: &Judging, files: &[PathBuf]) -> Result<u8> {
    let (catalogue, replaced) = catalogue(judging, hints.protocol)?;
    let check_file = |file: &PathBuf| {
        let checked =
            Transcript::open(file, &catalogue, hints).and_then(|log| check::check(&catalogue, &log, &judging.policy));
        checked.unwrap_or_else(|error| {
            let mut unusable = Findings::new(&file.display().to_string(), &judging.policy);
            unusable.add_error(format!("{error:#}"));
            unusable
        })
    };
    let checked: Vec<_> = files.iter().map(check_file).collect();
    show(&output::render(judging.format, &checked));
    let mut errors: Vec<_> = checked.iter().flat_map(|findings| findings.errors.clone()).collect();
    let could_use = |schema: &Protocol| {
        checked.iter().any(|file| file.protocol.is_none_or(|protocol| [*schema, Protocol::Bridge].contains(&protocol)))
    };
    if !replaced.iter().all(could_use) {
        errors.push("--schema is for a protocol that no log has; write codex@VERSION or acp@VERSION".to_owned());
    }
    Ok(errors.iter().map(|error| complain(error)).max().unwrap_or(verdict(checked.iter().all(Findings::passes))))
}

fn replay_files(hints: Hints, dexly: Option<PathBuf>, files: &[PathBuf]) -> Result<u8> {
    let beside = env::current_exe()?.with_file_name(format!("dexly{}", env::consts::EXE_SUFFIX));
    let dexly = path::absolute(dexly.unwrap_or(beside))?;
    let catalogue = Catalogue::default();
    let replay_file = |file: &PathBuf| {
        let (code, text) = match Transcript::open(file, &catalogue, hints).and_then(|log| replay::replay(&dexly, &log))
        {
            Ok(Outcome::Identical { to_agent, to_client }) => {
                (CONFORMS, format!("{to_agent} messages to the agent and {to_client} to the client, all unchanged"))
            }
            Ok(Outcome::Differs(how)) => (VIOLATIONS, how),
            Err(error) => return complain(&format!("{error:#}")),
        };
        show(&format!("{}: {text}\n", file.display()));
        code
    };
    Ok(files.iter().map(replay_file).max().unwrap_or(CONFORMS))
}
