//! The opt-in recording of a port, in the format of docs/transcripts.md.

use std::{
    fs::File,
    io::Write,
    sync::Mutex,
    time::{Instant, SystemTime},
};

use anyhow::Result;
use dexly_schema::host::FRAME_LIMIT;
use serde_json::{Value, json};

use crate::{
    process::{lock, redact},
    setup::{files, machine::Machine, recording, scrub::Scrubber},
    wire::{
        MIB,
        envelope::Family,
        frame::{Frame, FrameReader},
        rpc,
    },
};

/// A recording that was left on must not fill the disk.
const SIZE_LIMIT: usize = 1024 * MIB;
/// Fields that identify the machine or the account.
const IDENTITIES: [&str; 5] = ["installationId", "accountId", "chatgptAccountId", "userId", "originUrl"];

pub struct Recorder {
    started: Instant,
    scrubber: Scrubber,
    output: Mutex<(File, usize)>,
    /// The fragments so far. A secret may span two, so a message is scrubbed whole and cut up again.
    joined: Mutex<String>,
}

impl Recorder {
    pub fn start(machine: &Machine) -> Result<Option<Self>> {
        let Some(folder) = recording::folder(&machine.layout) else { return Ok(None) };
        let name = format!("bridge-{}-{}.jsonl", SystemTime::UNIX_EPOCH.elapsed()?.as_secs(), std::process::id());
        let file = files::private_file().write(true).create_new(true).open(folder.join(name))?;
        let scrubber = Scrubber::new(machine, "/home/user");
        Ok(Some(Self { started: Instant::now(), scrubber, output: Mutex::new((file, 0)), joined: Mutex::default() }))
    }

    /// A frame that is not JSON is recorded as null.
    pub fn incoming(&self, text: &str) {
        self.write("client", &self.scrubbed(rpc::parse(text).unwrap_or_default()));
    }

    pub fn outgoing(&self, frames: &[u8]) {
        for message in messages(frames) {
            let Some(data) = message["data"].as_str() else {
                self.write("agent", &self.scrubbed(message));
                continue;
            };
            let mut joined = lock(&self.joined);
            joined.push_str(data);
            if message["index"].as_u64().map(|index| index + 1) == message["total"].as_u64() {
                let payload = self.scrubbed(rpc::parse(&std::mem::take(&mut *joined)).unwrap_or_default());
                let family =
                    serde_json::from_value(message["agentId"].clone()).map_or_else(|_| Family::codex(), Family::agent);
                let mut frames = Vec::new();
                family.encode(&payload.to_string(), &mut frames, |_| {});
                messages(&frames).for_each(|message| self.write("agent", &message));
            }
        }
    }

    fn write(&self, from: &str, message: &Value) {
        let (file, size) = &mut *lock(&self.output);
        let line = format!(
            "{}\n",
            json!({ "ms": self.started.elapsed().as_millis() as u64, "from": from, "message": message })
        );
        *size = size.saturating_add(line.len());
        // A recording with a gap would mislead, so the first failure ends it.
        if *size <= SIZE_LIMIT && file.write_all(line.as_bytes()).is_err() {
            *size = usize::MAX;
        }
    }

    fn scrubbed(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.scrubber.text(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.scrubbed(item)).collect(),
            Value::Object(fields) => {
                // ACP lists variables and headers as pairs.
                let is_secret_pair = fields.get("name").and_then(Value::as_str).is_some_and(redact::is_secret_name);
                let names_the_machine = fields.contains_key("installationId");
                let scrub_field = |(name, value): (String, Value)| {
                    let is_private = redact::is_secret_name(&name)
                        || IDENTITIES.contains(&name.as_str())
                        || (is_secret_pair && name == "value")
                        || (names_the_machine && name == "serverName");
                    (
                        self.scrubber.text(&name),
                        if is_private && value.is_string() { redact::REDACTED.into() } else { self.scrubbed(value) },
                    )
                };
                Value::Object(fields.into_iter().map(scrub_field).collect())
            }
            other => other,
        }
    }
}

fn messages(frames: &[u8]) -> impl Iterator<Item = Value> {
    let mut reader = FrameReader::new(frames, FRAME_LIMIT);
    std::iter::from_fn(move || match reader.read() {
        Ok(Some(Frame::Whole(body))) => Some(rpc::parse(&String::from_utf8_lossy(&body)).unwrap_or_default()),
        _ => None,
    })
}
