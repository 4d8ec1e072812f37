//! The `dexly-release` command.

mod manifest;
mod npm;
mod pack;
mod platform;
mod publish;
mod sync;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use semver::Version;

use crate::{manifest::Manifest, platform::Binaries, publish::Channel};

#[derive(Parser)]
#[command(about)]
struct Arguments {
    /// The top of the checkout
    #[arg(long, global = true, default_value = ".")]
    root: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Set the version everywhere; one that is not a pre-release also becomes the recommended version
    SetVersion { version: Version },
    /// Rewrite what is derived from companion-release.json
    Sync {
        /// Change nothing, and fail if something is out of date
        #[arg(long)]
        check: bool,
    },
    /// Make the npm tarballs
    Pack(Packing),
    /// Pack, then publish to the registry that npm is set to use
    Publish {
        channel: Channel,
        #[command(flatten)]
        packing: Packing,
    },
}

#[derive(Args)]
struct Packing {
    /// A folder with PLATFORM/dexly for each platform, such as linux-x64/dexly [default: the dexly built beside this tool]
    #[arg(long)]
    binaries: Option<PathBuf>,
    /// Where the tarballs go
    #[arg(long, default_value = "target/npm")]
    out: PathBuf,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(Arguments { root, command }: Arguments) -> Result<()> {
    let manifest = Manifest::read(&root)?;
    match command {
        Command::SetVersion { version } => {
            let manifest = manifest.with_version(version)?;
            manifest.write(&root)?;
            sync::write(&root, &manifest)
        }
        Command::Sync { check: true } => sync::check(&root, &manifest),
        Command::Sync { check: false } => sync::write(&root, &manifest),
        Command::Pack(Packing { binaries, out }) => {
            let tarballs =
                pack::pack(&root, &manifest, &Binaries::find(binaries.as_deref(), &manifest.version)?, &out)?;
            tarballs.iter().for_each(|tarball| println!("{}", tarball.path.display()));
            Ok(())
        }
        Command::Publish { channel, packing: Packing { binaries, out } } => {
            publish::publish(&root, &manifest, &Binaries::find(binaries.as_deref(), &manifest.version)?, &out, channel)
        }
    }
}
