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
use dexly_codegen::interrupt;
use dexly_conformance::{
    bench,
    check::{
        self, Findings,
        output::{self, Format},
    },
    inputs::{self, Input},
    mock::Mock,
    probe, record, replay,
    reports::{ReportFiles, Reporting},
    rules::{self, Severity},
    schemas::{Catalogue, Protocol},
    transcript::{Hints, Transcript},
};

use crate::arguments::{Command, Judging};

const CONFORMS: u8 = 0;
const VIOLATIONS: u8 = 1;
const UNUSABLE_INPUT: u8 = 2;
const INTERRUPTED: i32 = 130;
/// Stands for the file in a report of an error that is of no file.
const PROGRAM: &str = "dexly-conformance";
const UNFINISHED: &str = "the run did not finish";
const UNUSED_SCHEMA: &str = "--schema is for a protocol that no log has; write codex@VERSION or acp@VERSION";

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

fn note(text: &str) {
    drop(writeln!(io::stderr(), "notice: {text}"));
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
        Command::Check { hints, judging, reporting, files } => {
            let used = [files.clone(), schema_files(&judging)].concat();
            return Ok(report_on_logs(&reporting, &used, || check_logs(hints, &judging, &files)));
        }
        Command::Record { file, command } => return record::run(&file, &command),
        Command::Mock { hints, judging, connection, file } => return mock(hints, &judging, connection, &file),
        Command::Probe { judging, reporting, options } => return Ok(report_on_agent(&judging, &reporting, &options)),
        Command::Replay { hints, dexly, reporting, files } => {
            return Ok(report_on_logs(&reporting, &files, || replay_logs(hints, dexly, &files)));
        }
        Command::Rules => show(&rules::list()),
        Command::Bench { dexly, node, baseline } => bench::run(&dexly, &node, &baseline)?,
        #[cfg(unix)]
        Command::Keep { mark } => process::keeper::keep(mark, |_folder| {}),
    }
    Ok(CONFORMS)
}

/// With the protocols whose pins were replaced.
fn catalogue(judging: &Judging, protocol: Option<Protocol>) -> Result<(Catalogue, Vec<Protocol>)> {
    let loaded = catalogue_catching_signals(judging, protocol);
    if !judging.schemas.is_empty() {
        interrupt::stop_catching()?;
    }
    loaded
}

/// Ctrl-C must not leave a download behind. The caller says what a later signal does.
fn catalogue_catching_signals(judging: &Judging, protocol: Option<Protocol>) -> Result<(Catalogue, Vec<Protocol>)> {
    if !judging.schemas.is_empty() {
        interrupt::catch()?;
    }
    let mut catalogue = Catalogue::default();
    let replaced = judging.schemas.iter().map(|name| catalogue.replace(name, protocol)).collect::<Result<_>>();
    interrupt::end_if_caught();
    Ok((catalogue, replaced?))
}

fn schema_files(judging: &Judging) -> Vec<PathBuf> {
    judging.schemas.iter().map(PathBuf::from).collect()
}

/// Prints the report and its errors, writes its files, and returns the exit code.
fn deliver(
    format: Format,
    files: &ReportFiles,
    render: impl Fn(Format) -> String,
    mut errors: Vec<String>,
    passes: bool,
) -> u8 {
    errors.extend(files.write(&render).iter().map(|error| format!("{error:#}")));
    show(&render(format));
    for error in &errors {
        complain(error);
    }
    if errors.is_empty() { verdict(passes) } else { UNUSABLE_INPUT }
}

/// No report may replace a file of `used`.
fn report_on_logs(reporting: &Reporting, used: &[PathBuf], judge: impl FnOnce() -> Result<Vec<Findings>>) -> u8 {
    let of_error = |error: String| vec![Findings::of_error(PROGRAM, error)];
    let files = reporting.prepare(used, |format| output::render(format, &of_error(UNFINISHED.to_owned())));
    let logs = files.ensure_writable().and_then(|()| judge()).unwrap_or_else(|error| of_error(format!("{error:#}")));
    let errors = logs.iter().flat_map(|log| log.errors.clone()).collect();
    let passes = logs.iter().all(Findings::passes);
    deliver(reporting.format, &files, |format| output::render(format, &logs), errors, passes)
}

fn report_on_agent(judging: &Judging, reporting: &Reporting, options: &probe::Options) -> u8 {
    let of_error = |error: String| probe::Report::of_error(options, error);
    let used: Vec<_> = schema_files(judging).into_iter().chain(options.record.clone()).collect();
    let files = reporting.prepare(&used, |format| of_error(UNFINISHED.to_owned()).render(format));
    let probed = files.ensure_writable().and_then(|()| probe_agent(judging, options));
    let report = probed.unwrap_or_else(|error| of_error(format!("{error:#}")));
    let errors = report.error.iter().cloned().collect();
    deliver(reporting.format, &files, |format| report.render(format), errors, report.passes())
}

/// A log that cannot be judged does not keep the others from it.
fn judge_each(paths: &[PathBuf], judge: impl Fn(&Path) -> Result<Findings>) -> Vec<Findings> {
    let of_error = |path: &Path, error: String| Findings::of_error(&path.display().to_string(), error);
    let mut logs = Vec::new();
    for input in inputs::expand(paths) {
        match input {
            Input::Log(path) => logs.push(judge(&path).unwrap_or_else(|error| of_error(&path, format!("{error:#}")))),
            Input::Unusable(path, error) => logs.push(of_error(&path, error)),
            Input::Skipped(path, reason) => note(&format!("{} was skipped: {reason}", path.display())),
        }
    }
    logs
}

fn check_logs(hints: Hints, judging: &Judging, paths: &[PathBuf]) -> Result<Vec<Findings>> {
    let (catalogue, replaced) = catalogue(judging, hints.protocol)?;
    let mut logs = judge_each(paths, |path| {
        check::check(&catalogue, &Transcript::open(path, &catalogue, hints)?, &judging.policy)
    });
    let could_use = |schema: &Protocol| {
        logs.iter().any(|log| log.protocol.is_none_or(|protocol| [*schema, Protocol::Bridge].contains(&protocol)))
    };
    if !replaced.iter().all(could_use) {
        logs.push(Findings::of_error(PROGRAM, UNUSED_SCHEMA.to_owned()));
    }
    Ok(logs)
}

fn replay_logs(hints: Hints, dexly: Option<PathBuf>, paths: &[PathBuf]) -> Result<Vec<Findings>> {
    let beside = env::current_exe()?.with_file_name(format!("dexly{}", env::consts::EXE_SUFFIX));
    let dexly = path::absolute(dexly.unwrap_or(beside))?;
    ensure!(
        dexly.is_file(),
        "there is no {}; the checker does not include it, so name the binary to test with --dexly",
        dexly.display()
    );
    let catalogue = Catalogue::default();
    Ok(judge_each(paths, |path| replay::replay(&dexly, &Transcript::open(path, &catalogue, hints)?)))
}

fn probe_agent(judging: &Judging, options: &probe::Options) -> Result<probe::Report> {
    let protocol = options.protocol();
    let (catalogue, replaced) = catalogue_catching_signals(judging, Some(protocol))?;
    process::on_stop_signal(|| {
        process::stop_all();
        std::process::exit(INTERRUPTED);
    })?;
    ensure!(
        replaced.iter().all(|schema| *schema == protocol),
        "--schema is for another protocol than the probe speaks; see --protocol"
    );
    probe::run(&catalogue, options, &judging.policy)
}

fn mock(hints: Hints, judging: &Judging, connection: usize, file: &Path) -> Result<u8> {
    ensure!(file != Path::new("-"), "stdin is the client's, so give the recording as a file");
    let (catalogue, replaced) = catalogue(judging, hints.protocol)?;
    let transcript = Transcript::open(file, &catalogue, hints)?;
    let mock = Mock::new(&catalogue, &transcript, connection, &judging.policy)?;
    ensure!(replaced.iter().all(|schema| *schema == mock.protocol), UNUSED_SCHEMA);
    let tell = |severity, text: &str| match severity {
        Severity::Violation => {
            complain(text);
        }
        Severity::Notice => note(text),
    };
    mock.run(io::stdin(), io::stdout(), tell).map(verdict)
}
