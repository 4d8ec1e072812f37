//! The opt-in recording of a port, in the format of docs/transcripts.md.

mod privacy;

use std::{
    fs::File,
    io::Write,
    mem,
    sync::Mutex,
    time::{Instant, SystemTime},
};

use anyhow::Result;
use dexly_schema::host::FRAME_LIMIT;
use serde_json::{Value, json};

use crate::{
    process::lock,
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
/// Of messages that wait for their turn to end. Kept small, since a stop has little time to scrub them.
const HELD_LIMIT: usize = 2 * MIB;

pub struct Recorder(Mutex<Recording>);

struct Recording {
    started: Instant,
    scrubber: Scrubber,
    file: File,
    size: usize,
    /// The fragments so far. A secret may span two, so a message is scrubbed whole and cut up again.
    joined: String,
    /// Everything since a text began to stream, for the same reason.
    held: Vec<Entry>,
    held_size: usize,
}

struct Entry {
    ms: u64,
    from: &'static str,
    message: Value,
    was_in_fragments: bool,
}

impl Recorder {
    pub fn start(machine: &Machine) -> Result<Option<Self>> {
        let Some(folder) = recording::folder(&machine.layout) else { return Ok(None) };
        let name = format!("bridge-{}-{}.jsonl", SystemTime::UNIX_EPOCH.elapsed()?.as_secs(), std::process::id());
        Ok(Some(Self(Mutex::new(Recording {
            started: Instant::now(),
            scrubber: Scrubber::new(machine, "/home/user"),
            file: files::private_file().write(true).create_new(true).open(folder.join(name))?,
            size: 0,
            joined: String::new(),
            held: Vec::new(),
            held_size: 0,
        }))))
    }

    /// A frame that is not JSON is recorded as null.
    pub fn incoming(&self, text: &str) {
        lock(&self.0).add("client", rpc::parse(text).unwrap_or_default(), text.len(), false);
    }

    pub fn outgoing(&self, frames: &[u8]) {
        let mut recording = lock(&self.0);
        for (mut message, size) in messages(frames) {
            let Some(data) = message["data"].as_str() else {
                recording.add("agent", message, size, false);
                continue;
            };
            recording.joined.push_str(data);
            if message["index"].as_u64().map(|index| index + 1) == message["total"].as_u64() {
                let text = mem::take(&mut recording.joined);
                let whole = json!({ "agentId": message["agentId"].take(), "payload": rpc::parse(&text) });
                recording.add("agent", whole, text.len(), true);
            }
        }
    }

    pub fn finish(&self) {
        lock(&self.0).release();
    }
}

impl Recording {
    fn add(&mut self, from: &'static str, message: Value, size: usize, was_in_fragments: bool) {
        let must_wait = (!self.held.is_empty() || privacy::is_streamed(&message)) && !privacy::ends_a_turn(&message);
        self.held.push(Entry { ms: self.started.elapsed().as_millis() as u64, from, message, was_in_fragments });
        self.held_size += size;
        if !must_wait || self.held_size > HELD_LIMIT {
            self.release();
        }
    }

    fn release(&mut self) {
        let mut entries = mem::take(&mut self.held);
        self.held_size = 0;
        privacy::scrub_streams(&self.scrubber, entries.iter_mut().map(|entry| &mut entry.message));
        let mut censor = privacy::Censor::new(&self.scrubber);
        entries.iter_mut().for_each(|entry| entry.message = censor.value(entry.message.take()));
        for Entry { ms, from, mut message, was_in_fragments } in entries {
            if !was_in_fragments {
                self.write(ms, from, &message);
                continue;
            }
            let family =
                serde_json::from_value(message["agentId"].take()).map_or_else(|_| Family::codex(), Family::agent);
            let mut frames = Vec::new();
            family.encode(&message["payload"].to_string(), &mut frames, |_| {});
            messages(&frames).for_each(|(fragment, _)| self.write(ms, from, &fragment));
        }
    }

    fn write(&mut self, ms: u64, from: &str, message: &Value) {
        let line = format!("{}\n", json!({ "ms": ms, "from": from, "message": message }));
        self.size = self.size.saturating_add(line.len());
        // A recording with a gap would mislead, so the first failure ends it.
        if self.size <= SIZE_LIMIT && self.file.write_all(line.as_bytes()).is_err() {
            self.size = usize::MAX;
        }
    }
}

/// Each frame's message and size.
fn messages(frames: &[u8]) -> impl Iterator<Item = (Value, usize)> {
    let mut reader = FrameReader::new(frames, FRAME_LIMIT);
    std::iter::from_fn(move || match reader.read() {
        Ok(Some(Frame::Whole(body))) => {
            Some((rpc::parse(&String::from_utf8_lossy(&body)).unwrap_or_default(), body.len()))
        }
        _ => None,
    })
}
