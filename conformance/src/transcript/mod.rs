//! Reads a log in any of the shapes of docs/transcripts.md, one message at a time.

mod records;
mod senders;
mod shapes;
mod survey;

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use dexly_base::wire::MIB;
use dexly_codegen::methods::Sender;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use self::{records::Records, senders::Senders};
pub use self::{
    senders::{OPEN_LIMIT, opposite},
    shapes::{Entry, Item},
    survey::{Sides, protocol as protocol_of},
};
use crate::{
    fragments::Joiner,
    schemas::{Catalogue, Protocol},
};

/// What the user has said about a log. The rest is worked out.
#[derive(Args, Clone, Copy, Default)]
pub struct Hints {
    /// [default: told by the methods]
    #[arg(long)]
    pub protocol: Option<Protocol>,
    /// Whose messages the log has [default: told by the methods]
    #[arg(long)]
    pub from: Option<Sides>,
}

pub struct Transcript<'a> {
    pub name: String,
    pub protocol: Protocol,
    pub sides: Sides,
    catalogue: &'a Catalogue,
    file: File,
    /// Its messages have no senders, and may have log lines between them.
    is_bare: bool,
}

impl<'a> Transcript<'a> {
    /// `-` is stdin.
    pub fn open(path: &Path, catalogue: &'a Catalogue, hints: Hints) -> Result<Self> {
        let name = path.display().to_string();
        if name == "-" {
            return Self::read(&name, io::stdin().lock(), catalogue, hints);
        }
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        if file.metadata()?.is_file() {
            Self::survey(name, file, catalogue, hints)
        } else {
            Self::read(&name, file, catalogue, hints)
        }
    }

    /// A log is read more than once, so a stream goes into a nameless file first.
    pub fn read(name: &str, mut stream: impl Read, catalogue: &'a Catalogue, hints: Hints) -> Result<Self> {
        let mut file = tempfile::tempfile()?;
        io::copy(&mut stream, &mut file).with_context(|| format!("cannot read {name}"))?;
        Self::survey(name.to_owned(), file, catalogue, hints)
    }

    fn survey(name: String, file: File, catalogue: &'a Catalogue, hints: Hints) -> Result<Self> {
        let entries = || anyhow::Ok(items_of(&file)?.filter_map(Item::into_entry));
        let Some(first) = entries()?.next() else {
            match items_of(&file)?.find(|item| matches!(item, Item::Unusable(..))) {
                Some(Item::Unusable(line, problem)) => bail!("{name}:{line}: {problem}"),
                _ => bail!("{name} has no messages; a log has one JSON message on each line"),
            }
        };
        let is_bare = first.from == Sender::Either;
        let is_of_both = first.is_of_both;
        drop(first);
        let protocol = match hints.protocol {
            Some(protocol) => protocol,
            None => entries()?.find_map(|entry| survey::protocol(catalogue, &entry.message)).with_context(|| {
                format!("{name}: no message shows its protocol; give --protocol acp, codex or bridge")
            })?,
        };
        let sides = match hints.from {
            Some(sides) => Some(sides),
            None if is_of_both => Some(Sides::Both),
            None if is_bare && protocol == Protocol::Bridge => None,
            None => survey::sides(catalogue.of(protocol), entries()?),
        };
        let sides = sides.with_context(|| {
            format!("{name}: its messages do not show who sent them; give --from client, agent or both")
        })?;
        ensure!(
            !(is_bare && protocol == Protocol::Bridge && sides == Sides::Both),
            "{name}: both sides of a port need `from` on each line, as `dexly record` writes it"
        );
        Ok(Self { name, protocol, sides, catalogue, file, is_bare })
    }

    /// Every message has its sender, unless its method is one that either side may send.
    pub fn items(&self) -> Result<impl Iterator<Item = Item>> {
        let mut senders = Senders::new(self.catalogue.of(self.protocol), self.sides);
        Ok(items_of(&self.file)?.map(move |item| match item {
            Item::Message(entry) if entry.from == Sender::Either => Item::Message(senders.label(entry)),
            Item::Stray(line) if !self.is_bare => Item::Unusable(line, shapes::NO_ENTRY.to_owned()),
            item => item,
        }))
    }

    /// The JSON-RPC messages: for a whole port, the payloads. Any damage is an error.
    pub fn traffic(&self) -> Result<impl Iterator<Item = Result<Entry>>> {
        let mut fragments = Joiner::default();
        let mut unwrap = move |item| match item {
            Item::Stray(_) | Item::Remark(_) => Ok(None),
            Item::Unusable(line, problem) => bail!("{}:{line}: {problem}", self.name),
            Item::Message(entry) if self.protocol != Protocol::Bridge => Ok(Some(entry)),
            Item::Message(Entry { line, from, message, .. }) => {
                let whole = fragments.push(line, message);
                let whole = whole.map_err(|(pointer, problem)| anyhow!("{}:{line}: {pointer} {problem}", self.name))?;
                let payload = whole.and_then(|mut envelope| envelope.get_mut("payload").map(Value::take));
                Ok(payload.map(|payload| Entry::new(line, from, payload)))
            }
        };
        Ok(self.items()?.filter_map(move |item| unwrap(item).transpose()))
    }
}

fn items_of(mut file: &File) -> Result<impl Iterator<Item = Item>> {
    file.rewind()?;
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    Ok(Records::new(BufReader::with_capacity(MIB / 16, text)).filter_map(|(line, record)| shapes::item(line, record)))
}
