//! The maintainers' commands. They are not part of the library, which every build of `dexly-schema` compiles.

mod commands;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::commands::{drift, pins, refresh, typescript};

const UNUSABLE_INPUT: u8 = 2;

#[derive(Parser)]
#[command(
    version,
    about,
    after_help = "Exit codes: 0 fine; 1 something is missing, out of date or breaking; 2 the command could not run."
)]
struct Arguments {
    /// The schema folder
    #[arg(long, global = true, default_value = "schema")]
    schemas: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Rewrite the vendored schemas from the pinned packages
    Refresh {
        /// Change nothing, and fail if they differ
        #[arg(long)]
        check: bool,
    },
    /// Compare another Codex's schema with ours, over the methods that are in use
    Drift {
        /// A version or npm tag to download, or the path of a .json schema bundle
        version: String,
    },
    /// Write the bridge's types and constants as protocol.d.ts and protocol.js, and ACP's types as acp.d.ts
    Typescript {
        #[arg(default_value = "release/extension/client")]
        folder: PathBuf,
        /// Change nothing, and fail if they differ
        #[arg(long)]
        check: bool,
    },
    /// Download OpenCode's platform packages and write their SHA-256 into its compatibility file
    Pins,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(UNUSABLE_INPUT)
        }
    }
}

/// Whether all is well.
fn run(Arguments { schemas, command }: Arguments) -> Result<bool> {
    anyhow::ensure!(schemas.is_dir(), "there is no folder {}; run this at the top of the checkout", schemas.display());
    match command {
        Command::Refresh { check } => refresh::refresh(&schemas, check),
        Command::Drift { version } => drift::report(&schemas, &version),
        Command::Typescript { folder, check } => typescript::write(&schemas, &folder, check),
        Command::Pins => pins::write(&schemas),
    }
}
