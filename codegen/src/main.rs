//! The maintainers' commands. They are not part of the library, which every build of `dexly-schema` compiles.

mod commands;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};
use dexly_codegen::built_in;

use crate::commands::{drift, pins, refresh, tables, typed_lists, typescript};

const UNUSABLE_INPUT: u8 = 2;
const CLIENT_FOLDER: &str = "release/extension/client";

#[derive(Parser)]
#[command(
    version,
    about,
    after_help = "Exit codes: 0 fine; 1 something is missing, out of date or breaking; 2 the command could not run."
)]
struct Arguments {
    /// The schema folder [default: the checkout's, or else the schemas that this was built with]
    #[arg(long, global = true)]
    schemas: Option<PathBuf>,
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
    /// Compare two versions of Codex's or ACP's schema
    Drift(drift::Options),
    /// Rewrite what the checkout has from the schemas: new lists in typed.json, the side panel's types, and the tables in the docs
    Generate {
        /// Change nothing, and fail if they differ
        #[arg(long)]
        check: bool,
    },
    /// Write the bridge's types and constants as protocol.d.ts and protocol.js, and the agents' as acp.d.ts, codex.d.ts and extensions.d.ts
    Typescript {
        /// [default: in the checkout, release/extension/client]
        folder: Option<PathBuf>,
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
    let is_checkout = Path::new("schema/bridge.schema.json").is_file();
    let changes_schemas = matches!(command, Command::Refresh { .. } | Command::Pins);
    let built_in;
    let schemas = match schemas {
        Some(folder) => folder,
        None if is_checkout || changes_schemas => "schema".into(),
        None => {
            built_in = built_in::unpack()?;
            built_in.path().to_owned()
        }
    };
    ensure!(schemas.is_dir(), "there is no folder {}; run this at the top of the checkout", schemas.display());
    match command {
        Command::Refresh { check } => refresh::refresh(&schemas, check),
        Command::Drift(options) => drift::report(&schemas, options),
        Command::Generate { check } => {
            ensure!(is_checkout, "run this at the top of the checkout");
            let has_complete_lists = typed_lists::write(&schemas, check)?;
            let has_current_types = typescript::write(&schemas, Path::new(CLIENT_FOLDER), check)?;
            let has_current_tables = tables::write(&schemas, Path::new("docs"), check)?;
            Ok(has_complete_lists && has_current_types && has_current_tables)
        }
        Command::Typescript { folder, check } => {
            let folder = folder.or(is_checkout.then(|| CLIENT_FOLDER.into()));
            typescript::write(&schemas, &folder.context("name the folder to write to")?, check)
        }
        Command::Pins => pins::write(&schemas),
    }
}
