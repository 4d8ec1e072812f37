//! The `dexly-release` command.

mod manifest;
mod notices;
mod npm;
mod pack;
mod panel;
mod platform;
mod publish;
mod signing;
mod sync;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use semver::Version;

use crate::{manifest::Manifest, platform::Binaries, publish::Channel, signing::Signer};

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
    /// Rewrite the dependencies' notices, which go into every package
    Notices {
        /// Change nothing, and fail if they are out of date
        #[arg(long)]
        check: bool,
    },
    /// Make the release key: the private half goes to FILE, the public half into companion-release.json
    Keygen { file: PathBuf },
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
    /// A folder with PLATFORM/dexly for each platform, such as linux-x64/dexly, and the two tools beside it
    /// [default: those built beside this tool]
    #[arg(long)]
    binaries: Option<PathBuf>,
    /// Sign the binaries with this private key. `dexly upgrade` takes only signed ones
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Where the tarballs go
    #[arg(long, default_value = "target/npm")]
    out: PathBuf,
}

impl Packing {
    fn read(&self, manifest: &Manifest) -> Result<(Binaries, Option<Signer>)> {
        let signer = self.key.as_ref().map(|key| Signer::read(key, manifest)).transpose()?;
        Ok((Binaries::find(self.binaries.as_deref(), manifest)?, signer))
    }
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
        Command::Notices { check } => notices::update(&root, check),
        Command::Keygen { file } => {
            signing::generate(&root, manifest, &file)?;
            println!(
                "Wrote {}. Keep it secret and backed up; commit the release manifest, and build again.",
                file.display()
            );
            Ok(())
        }
        Command::Pack(packing) => {
            let (binaries, signer) = packing.read(&manifest)?;
            let tarballs = pack::pack(&root, &manifest, &binaries, signer.as_ref(), &packing.out)?;
            tarballs.iter().for_each(|tarball| println!("{}", tarball.path.display()));
            if panel::is_built(&root) {
                panel::pack(&root, &manifest, &packing.out)?.iter().for_each(|zip| println!("{}", zip.display()));
            } else {
                eprintln!("note: {}", panel::NOT_BUILT);
            }
            Ok(())
        }
        Command::Publish { channel, packing } => {
            let (binaries, signer) = packing.read(&manifest)?;
            publish::publish(&root, &manifest, &binaries, signer.as_ref(), &packing.out, channel)
        }
    }
}
