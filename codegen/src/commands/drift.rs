//! Reports what has changed between two versions of Codex's or ACP's schema.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use dexly_codegen::{
    methods::Sender,
    protocols::{Family, Protocols},
    versions,
};

use super::compare::{Change, compare};

#[derive(Args)]
pub struct Options {
    /// The new version, or the old and the new: codex@VERSION, acp@VERSION, or a .json schema. The old one is
    /// otherwise our pin, and a bare version is of the old one's protocol, or else Codex's
    #[arg(required = true, num_args = 1..=2, value_name = "VERSION")]
    versions: Vec<String>,
    /// Compare every method, not only those that dexly and the Dexly extension use
    #[arg(long)]
    all: bool,
    /// Compare the methods that occur in this log; repeat for more
    #[arg(long = "transcript", value_name = "FILE", conflicts_with = "all")]
    transcripts: Vec<PathBuf>,
    /// The side whose code must go on working
    #[arg(long = "as", default_value = "client")]
    side: Side,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Side {
    Client,
    Agent,
}

pub fn report(schemas: &Path, Options { mut versions, all, transcripts, side }: Options) -> Result<bool> {
    let new_name = versions.pop().context("name a version")?;
    let first = versions.pop().map(|name| versions::load(schemas, &name, Family::Codex).map(|loaded| (name, loaded)));
    let first = first.transpose()?;
    let usual = first.as_ref().map_or(Family::Codex, |(_, (family, _))| *family);
    let (family, new) = versions::load(schemas, &new_name, usual)?;
    let (old_name, (old_family, old)) = match first {
        Some(first) => first,
        None => (family.pin(schemas)?.version, (family, Protocols::load(schemas)?.of(family).clone())),
    };
    ensure!(family == old_family, "{old_name} and {new_name} are of different protocols");

    let is_ours = !all && transcripts.is_empty();
    let mut wanted: BTreeSet<_> = old.list.in_use().filter(|_| is_ours).cloned().collect();
    for path in &transcripts {
        wanted.extend(methods_in(path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    let known: BTreeSet<_> = old.methods.iter().chain(&new.methods).map(|method| &method.name).collect();
    let methods: Vec<_> = known.iter().copied().filter(|name| all || wanted.contains(*name)).cloned().collect();
    ensure!(
        // Both protocols have that one.
        methods.iter().any(|name| name != "initialize"),
        "the transcript has no methods of {new_name}'s protocol; name codex@VERSION or acp@VERSION, and a UTF-8 log of it"
    );

    let mut changes = compare(&old, &new, &methods, if side == Side::Client { Sender::Client } else { Sender::Agent });
    changes.retain(|change, _| !(is_ours && old.list.unread.contains(&change.place)));
    let mut text = String::new();
    for (Change { is_compatible, place, what }, method) in &changes {
        text +=
            &format!("{:<10} {place} {what} (in {method})\n", if *is_compatible { "compatible" } else { "BREAKING" });
    }
    let breaking = changes.keys().filter(|change| !change.is_compatible).count();
    text +=
        &format!("From {old_name} to {new_name}: {breaking} breaking changes, {} compatible", changes.len() - breaking);
    let rest = if all { "" } else { "; --all compares the rest" };
    // A closed pipe, as under `| head`, does not change the verdict.
    drop(writeln!(io::stdout(), "{text}, in {} of {} methods{rest}", methods.len(), known.len()));
    Ok(breaking == 0)
}

/// In a log of any shape, also where a message is kept as a string.
fn methods_in(path: &Path) -> io::Result<BTreeSet<String>> {
    let mut methods = BTreeSet::new();
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        for after in String::from_utf8_lossy(&line?).split("\"method").skip(1) {
            let name = after.trim_start_matches(['\\', '"', ':', ' ']).split('"').next().unwrap_or_default();
            methods.insert(name.replace('\\', ""));
        }
    }
    Ok(methods)
}
