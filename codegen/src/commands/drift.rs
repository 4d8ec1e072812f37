//! Compares two versions of Codex's or ACP's schema.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use dexly_codegen::{
    extensions::Extensions,
    methods::Sender,
    protocols::{Family, Protocol, Protocols, definitions_of},
    versions::Published,
};

use super::{
    compare::{Change, compare},
    drift_report::{Report, Scope},
};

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
    /// The side whose code must go on working [default: client; both, for what dexly uses of its pin of ACP]
    #[arg(long = "as")]
    side: Option<Side>,
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Side {
    Client,
    Agent,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Junit,
}

/// A schema, and what the user has called it.
pub struct Version {
    pub name: String,
    pub family: Family,
    pub protocol: Protocol,
}

impl Version {
    fn load(schemas: &Path, name: &str, usual: Family) -> Result<Self> {
        let published = Published::named(schemas, name, usual)?;
        // A tag will stand for another version tomorrow.
        let name = match (&published.version, name.split_once('@')) {
            (Some(version), Some((family, _))) => format!("{family}@{version}"),
            (Some(version), None) => version.clone(),
            (None, _) => name.to_owned(),
        };
        Ok(Self { name, family: published.family, protocol: published.protocol(schemas)? })
    }

    fn pinned(schemas: &Path, family: Family) -> Result<Self> {
        let protocol = Protocols::load(schemas)?.of(family).clone();
        Ok(Self { name: family.pin(schemas)?.version, family, protocol })
    }
}

/// Prints the report. Returns whether the new version is compatible.
pub fn run(schemas: &Path, options: &Options) -> Result<bool> {
    let report = report(schemas, options)?;
    let output = match options.format {
        Format::Text => report.text(),
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
        Format::Junit => report.junit(),
    };
    // A closed pipe, as under `| head`, does not change the verdict.
    let _ = io::stdout().write_all(output.as_bytes());
    Ok(report.compatible)
}

fn report(schemas: &Path, options: &Options) -> Result<Report> {
    let (new_name, old_name) = options.versions.split_last().context("name a version")?;
    let old = old_name.first().map(|name| Version::load(schemas, name, Family::Codex)).transpose()?;
    let new = Version::load(schemas, new_name, old.as_ref().map_or(Family::Codex, |old| old.family))?;
    let is_ours = !options.all && options.transcripts.is_empty();
    let old = match old {
        Some(old) => old,
        None if is_ours && options.side.is_none() => return from_pin(schemas, &new),
        None => Version::pinned(schemas, new.family)?,
    };
    ensure!(old.family == new.family, "{} and {new_name} are of different protocols", old.name);

    let mut wanted: BTreeSet<_> = old.protocol.list.in_use().filter(|_| is_ours).cloned().collect();
    for path in &options.transcripts {
        wanted.extend(methods_in(path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    let scope = scope(&old, &new, |method| options.all || wanted.contains(method));
    ensure!(
        // Both protocols have that one.
        scope.methods.iter().any(|name| name != "initialize"),
        "the transcript has no methods of {new_name}'s protocol; name codex@VERSION or acp@VERSION, and a UTF-8 log of it"
    );
    let side = if options.side == Some(Side::Agent) { Sender::Agent } else { Sender::Client };
    let mut changes = compare(&old.protocol, &new.protocol, &scope.methods, &[side]);
    changes.retain(|change, _| !(is_ours && old.protocol.list.unread.contains(&change.place)));
    Ok(Report::new(scope, changes))
}

/// What a move of the pin to `new` would mean for this project.
pub fn from_pin(schemas: &Path, new: &Version) -> Result<Report> {
    let mut old = Version::pinned(schemas, new.family)?;
    // After a pin of a file, the schema is not that of the pinned version.
    let is_same_version = new.name.rsplit('@').next() == Some(&old.name);
    if is_same_version && old.protocol.bundle.definitions != new.protocol.bundle.definitions {
        old.name = format!("the edited schema in schema/vendor/{}", old.family.name());
    }
    let scope = scope(&old, new, |method| old.protocol.list.in_use().any(|used| used == method));
    let sides: &[Sender] = match new.family {
        Family::Codex => &[Sender::Client],
        // The panel is a client, and `dexly acp` an agent.
        Family::Acp => &[Sender::Client, Sender::Agent],
    };
    let mut changes = compare(&old.protocol, &new.protocol, &scope.methods, sides);
    changes.retain(|change, _| !old.protocol.list.unread.contains(&change.place));
    changes.append(&mut lost_names(schemas, &old, new, &scope.methods)?);
    Ok(Report::new(scope, changes))
}

/// The messages are the same when a definition is renamed, but our TypeScript and `extensions.schema.json` name it.
fn lost_names(
    schemas: &Path,
    old: &Version,
    new: &Version,
    methods: &[String],
) -> Result<BTreeMap<Change, Vec<String>>> {
    let imports = Extensions::load(schemas, &Protocols::load(schemas)?)?.imports;
    let is_named = |name: &String| old.family == Family::Acp || imports.contains_key(name);
    let mut changes = BTreeMap::<_, Vec<_>>::new();
    for method in methods.iter().filter_map(|name| old.protocol.method(name)) {
        for name in old.protocol.bundle.prune(definitions_of(method))?.definitions.into_keys() {
            if is_named(&name) && !new.protocol.bundle.definitions.contains_key(&name) {
                let change = Change { is_compatible: false, place: name, what: "is no longer defined".into() };
                changes.entry(change).or_default().push(method.name.clone());
            }
        }
    }
    Ok(changes)
}

fn scope(old: &Version, new: &Version, is_wanted: impl Fn(&str) -> bool) -> Scope {
    let known: BTreeSet<_> = old.protocol.methods.iter().chain(&new.protocol.methods).map(|it| &it.name).collect();
    Scope {
        protocol: new.family.name(),
        from: old.name.clone(),
        to: new.name.clone(),
        methods_in_all: known.len(),
        methods: known.into_iter().filter(|name| is_wanted(name)).cloned().collect(),
    }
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
