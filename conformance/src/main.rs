//! The `dexly-conformance` command.

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Result;
use clap::Parser;
use dexly_conformance::{
    bench,
    check::{
        Checker,
        output::{self, Format},
    },
    replay::{self, Outcome},
    transcript::{self, Protocol},
};

const UNUSABLE_INPUT: u8 = 2;

#[derive(Parser)]
#[command(version, about, after_help = "Exit codes: 0 conforms; 1 violations; 2 unusable input.")]
enum Command {
    /// Check every message against the schema of its own method
    Check {
        #[arg(long)]
        protocol: Protocol,
        /// Fail on notices too: unknown methods and fields, and wrong requests that were rejected
        #[arg(long)]
        strict: bool,
        #[arg(long, default_value = "text")]
        format: Format,
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Play both sides through a real dexly, and compare what comes out with what went in
    Replay {
        #[arg(long)]
        protocol: Protocol,
        /// The binary to test [default: the dexly beside this program]
        #[arg(long)]
        dexly: Option<PathBuf>,
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Measure the relay beside the Node baseline; `conformance/benchmark` runs this
    Bench { dexly: PathBuf, node: PathBuf, baseline: PathBuf },
}

fn main() -> ExitCode {
    match replay::act_as_agent().map_or_else(|| run(Command::parse()), |outcome| outcome.map(|()| true)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(UNUSABLE_INPUT)
        }
    }
}

/// Whether everything conforms.
fn run(command: Command) -> Result<bool> {
    // A closed pipe, as under `| head`, does not change the verdict.
    let show = |text: String| drop(io::stdout().write_all(text.as_bytes()));
    match command {
        Command::Check { protocol, strict, format, files } => {
            let checker = Checker::default();
            let checked =
                files.iter().map(|file| checker.check(protocol, &file.display().to_string(), transcript::open(file)?));
            let checked = checked.collect::<Result<Vec<_>>>()?;
            show(output::render(format, &checked, strict));
            Ok(checked.iter().all(|findings| findings.passes(strict)))
        }
        Command::Replay { protocol, dexly, files } => {
            let beside = env::current_exe()?.with_file_name(format!("dexly{}", env::consts::EXE_SUFFIX));
            let dexly = std::path::absolute(dexly.unwrap_or(beside))?;
            let mut all_identical = true;
            for file in files {
                let verdict = match replay::replay(&dexly, protocol, &file)? {
                    Outcome::Identical { to_agent, to_client } => {
                        format!("{to_agent} messages to the agent and {to_client} to the client, all unchanged")
                    }
                    Outcome::Differs(how) => {
                        all_identical = false;
                        how
                    }
                };
                show(format!("{}: {verdict}\n", file.display()));
            }
            Ok(all_identical)
        }
        Command::Bench { dexly, node, baseline } => bench::run(&dexly, &node, &baseline).map(|()| true),
    }
}
