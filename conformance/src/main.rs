//! The `dexly-conformance` command.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Parser;
use dexly_conformance::bench;

const UNUSABLE_INPUT: u8 = 2;

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Measure the relay beside the Node baseline; `conformance/benchmark` runs this
    Bench { dexly: PathBuf, node: PathBuf, baseline: PathBuf },
}

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(UNUSABLE_INPUT)
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Bench { dexly, node, baseline } => bench::run(&dexly, &node, &baseline)?,
    }
    Ok(ExitCode::SUCCESS)
}
