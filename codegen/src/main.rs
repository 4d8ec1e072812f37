//! The maintainers' commands. They are not part of the library, which every build of `dexly-schema` compiles.

mod commands;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, bail, ensure};
use clap::{Parser, Subcommand};
use dexly_codegen::{built_in, interrupt};

use crate::commands::{digests, drift, files, generate, pin, refresh, typescript};

const UNUSABLE_INPUT: u8 = 2;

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
    /// Move the pin of Codex, ACP or OpenCode, and all that follows from it
    Pin(pin::Options),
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
        /// The folder [default: in the checkout, release/extension/client], and versions in place of the pins:
        /// codex@VERSION, acp@VERSION, or a .json schema
        #[arg(value_name = "FOLDER|VERSION", num_args = ..=3)]
        arguments: Vec<String>,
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
            interrupt::end_if_caught();
            eprintln!("error: {error:#}");
            ExitCode::from(UNUSABLE_INPUT)
        }
    }
}

/// Whether all is well.
fn run(Arguments { schemas, command }: Arguments) -> Result<bool> {
    interrupt::catch()?;
    let is_checkout = Path::new("schema/bridge.schema.json").is_file();
    let changes_schemas = matches!(command, Command::Pin(_) | Command::Refresh { .. } | Command::Pins);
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
    let needs_checkout = matches!(command, Command::Pin(_) | Command::Generate { .. });
    ensure!(is_checkout || !needs_checkout, "run this at the top of the checkout");
    match command {
        Command::Pin(options) => pin::run(&schemas, &options),
        Command::Refresh { check } => files::update(&refresh::files(&schemas)?, check),
        Command::Drift(options) => drift::run(&schemas, &options),
        Command::Generate { check } => files::update(&generate::files(&schemas)?, check),
        Command::Typescript { arguments, check } => {
            let (versions, folders): (Vec<_>, Vec<_>) =
                arguments.into_iter().partition(|it| typescript::is_version(it));
            let folder = match folders.as_slice() {
                [folder] => folder,
                // The checkout's own types are those of the pins.
                [] if is_checkout && versions.is_empty() => generate::CLIENT_FOLDER,
                [] => bail!("name the folder to write to"),
                _ => bail!("name one folder, and a version as codex@VERSION or acp@VERSION: {}", folders.join(", ")),
            };
            files::update(&typescript::files(&schemas, &versions, Path::new(folder))?, check)
        }
        Command::Pins => digests::write(&schemas),
    }
}
