//! Reads the transcript format of docs/transcripts.md, one line at a time.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use dexly_bridge::wire::{MIB, output::LINE_LIMIT, rpc};
use dexly_schema::Sender;
use serde_json::Value;

/// The largest message that the host relays, and room for what surrounds it.
const ENTRY_LIMIT: usize = LINE_LIMIT + MIB;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Protocol {
    /// A whole port: the extension is the client, and the host the agent
    Bridge,
    /// The Codex app-server
    Codex,
    /// The Agent Client Protocol, version 1
    Acp,
}

pub struct Entry {
    pub line: usize,
    pub from: Sender,
    pub message: Value,
}

pub fn open(path: &Path) -> Result<impl Iterator<Item = Result<Entry>> + use<>> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(read(BufReader::new(file), path.display().to_string()))
}

pub fn read(mut input: impl BufRead, name: String) -> impl Iterator<Item = Result<Entry>> {
    let (mut line, mut text) = (0, String::new());
    std::iter::from_fn(move || {
        loop {
            line += 1;
            text.clear();
            let entry = match input.by_ref().take(ENTRY_LIMIT as u64).read_line(&mut text) {
                Ok(0) => return None,
                Ok(_) if text.trim_start_matches('\u{feff}').trim().is_empty() => continue,
                Ok(_) => parse(line, text.trim_start_matches('\u{feff}')),
                Err(error) => Err(anyhow::anyhow!("{error}; a transcript is a UTF-8 text file")),
            };
            return Some(entry.with_context(|| format!("{name}:{line}")));
        }
    })
}

fn parse(line: usize, text: &str) -> Result<Entry> {
    const FORM: &str = r#"each line must be {"ms": …, "from": "client" or "agent", "message": …}"#;
    ensure!(
        text.len() < ENTRY_LIMIT - 3,
        "the line is longer than {} MiB, which no relayed message is",
        ENTRY_LIMIT / MIB
    );
    let Ok(mut entry) = rpc::parse::<Value>(text) else { bail!("the line is not JSON, or is cut short; {FORM}") };
    let from = match entry["from"].as_str() {
        Some("client") => Sender::Client,
        Some("agent") => Sender::Agent,
        _ => bail!("`from` is missing or wrong; {FORM}"),
    };
    let message = entry.get_mut("message").with_context(|| format!("`message` is missing; {FORM}"))?.take();
    Ok(Entry { line, from, message })
}
