//! The opt-in recording of a port or an agent, in the format of docs/transcripts.md. A thread of its own does all the work.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    mem,
    sync::mpsc,
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use dexly_schema::bridge::kind;
use serde::de::IgnoredAny;

use super::{
    machine::{Machine, files, log::Log, recording},
    privacy::{Censor, Message, Scrubber},
    process::{Budget, Lease},
    wire::{MIB, envelope::Family, fields, frame},
};

/// A recording that was left on must not fill the disk.
const SIZE_LIMIT: usize = 1024 * MIB;
/// Of messages that wait for their turn to end, and of those that wait for the thread. A stop has little time for them.
const BACKLOG_LIMIT: usize = 2 * MIB;
const FINISH_LIMIT: Duration = Duration::from_millis(400);

pub struct Recorder {
    started: Instant,
    jobs: mpsc::Sender<Job>,
    backlog: Budget,
}

enum Job {
    Frames { ms: u128, from: &'static str, frames: Vec<u8>, _share: Lease },
    Finish(mpsc::Sender<()>),
}

impl Recorder {
    pub fn start(machine: &Machine, log: Log) -> Result<Option<Self>> {
        let Some(folder) = recording::folder(&machine.layout) else { return Ok(None) };
        let name = format!("bridge-{}-{}.jsonl", SystemTime::UNIX_EPOCH.elapsed()?.as_secs(), std::process::id());
        let file = files::private_file().write(true).create_new(true).open(folder.join(name))?;
        Ok(Some(Self::new(machine, file, move |cause| log.record(format_args!("the recording ended: {cause}")))))
    }

    /// `on_failure` hears why the recording has ended early.
    pub fn new(machine: &Machine, file: File, on_failure: impl Fn(io::ErrorKind) + Send + 'static) -> Self {
        let mut recording = Recording {
            censor: Censor::new(Scrubber::new(&machine.variables).hiding(machine.identity(), "/home/user")),
            file: Some(BufWriter::new(file)),
            on_failure: Box::new(on_failure),
            size: 0,
            joined: String::new(),
            held: Vec::new(),
            held_size: 0,
        };
        let (jobs, waiting) = mpsc::channel();
        thread::spawn(move || {
            for job in waiting {
                match &job {
                    Job::Frames { ms, from, frames, .. } => {
                        frame::bodies(frames).for_each(|body| recording.add(*ms, from, &String::from_utf8_lossy(body)));
                    }
                    Job::Finish(done) => {
                        recording.release();
                        done.send(()).unwrap_or_default();
                    }
                }
            }
        });
        Self { started: Instant::now(), jobs, backlog: Budget::new(BACKLOG_LIMIT) }
    }

    /// Call it with no lock held, before adding more.
    pub fn wait_for_room(&self) {
        self.backlog.wait_for_room();
    }

    /// A frame that is not JSON is recorded as null.
    pub fn incoming(&self, text: &str) {
        self.message("client", if serde_json::from_str::<IgnoredAny>(text).is_ok() { text } else { "null" });
    }

    /// `json` must be JSON.
    pub fn message(&self, from: &'static str, json: &str) {
        self.wait_for_room();
        let mut frames = Vec::new();
        frame::write(&mut frames, |body| body.extend_from_slice(json.as_bytes()));
        self.queue(from, frames);
    }

    /// Only copies, so it may be called under the port's lock, which fixes the order.
    pub fn outgoing(&self, frames: &[u8]) {
        self.queue("agent", frames.to_vec());
    }

    fn queue(&self, from: &'static str, frames: Vec<u8>) {
        let _share = self.backlog.lease(frames.len());
        drop(self.jobs.send(Job::Frames { ms: self.started.elapsed().as_millis(), from, frames, _share }));
    }

    pub fn finish(&self) {
        self.finish_within(FINISH_LIMIT);
    }

    pub fn finish_within(&self, limit: Duration) {
        let (running, finished) = mpsc::channel();
        drop(self.jobs.send(Job::Finish(running)));
        let _written_or_late = finished.recv_timeout(limit);
    }
}

struct Recording {
    censor: Censor,
    /// A recording with a gap would mislead, so the first failure ends it.
    file: Option<BufWriter<File>>,
    on_failure: Box<dyn Fn(io::ErrorKind) + Send>,
    size: usize,
    /// The fragments so far. A secret may span two, so a message is scrubbed whole and cut up again.
    joined: String,
    /// Everything since a text began to stream, for the same reason.
    held: Vec<(Entry, Message)>,
    held_size: usize,
}

struct Entry {
    ms: u128,
    from: &'static str,
    /// Set for a payload that came in fragments.
    family: Option<Family>,
}

impl Recording {
    fn add(&mut self, ms: u128, from: &'static str, body: &str) {
        let is_fragment = body.strip_prefix(r#"{"kind":""#).is_some_and(|rest| {
            from == "agent"
                && (rest.starts_with(kind::CODEX_JSONRPC_CHUNK) || rest.starts_with(kind::AGENT_JSONRPC_CHUNK))
        });
        if !is_fragment {
            return self.hold(Entry { ms, from, family: None }, body.to_owned());
        }
        let ([agent, index, total, data], _) = fields::pick(body, ["agentId", "index", "total", "data"]);
        self.joined += &fields::read::<String>(data).unwrap_or_default();
        if fields::read::<u64>(index).map(|index| index + 1) == fields::read(total) {
            let (family, payload) = (
                fields::read::<String>(agent).as_deref().map_or_else(Family::codex, Family::agent),
                mem::take(&mut self.joined),
            );
            self.hold(Entry { ms, from, family: Some(family) }, payload);
        }
    }

    fn hold(&mut self, entry: Entry, json: String) {
        self.held_size += json.len();
        // Valid JSON has these only as white space.
        let has_breaks = memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some();
        let message = Message::new(if has_breaks { json.replace(['\n', '\r'], " ") } else { json });
        let must_wait = (!self.held.is_empty() || message.is_streamed()) && !message.ends_a_turn();
        self.held.push((entry, message));
        if !must_wait || self.held_size > BACKLOG_LIMIT {
            self.release();
        }
    }

    fn release(&mut self) {
        let (entries, messages): (Vec<_>, Vec<_>) = mem::take(&mut self.held).into_iter().unzip();
        self.held_size = 0;
        let Some(file) = &mut self.file else { return };
        let mut write = |Entry { ms, from, .. }: &Entry, message: &[u8]| {
            // Or a side that never speaks would look like one that was not recorded.
            let sides = if self.size == 0 { r#""sides":"both","# } else { "" };
            self.size += message.len();
            if self.size > SIZE_LIMIT {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            write!(file, r#"{{"ms":{ms},"from":"{from}",{sides}"message":"#)?;
            file.write_all(message).and_then(|()| file.write_all(b"}\n"))
        };
        let written = entries.iter().zip(self.censor.scrub(messages)).try_for_each(|(entry, json)| {
            let Some(family) = &entry.family else { return write(entry, json.as_bytes()) };
            let mut frames = Vec::new();
            family.encode(&json, &mut frames, |_| {});
            frame::bodies(&frames).try_for_each(|fragment| write(entry, fragment))
        });
        if let Err(error) = written.and_then(|()| file.flush()) {
            (self.on_failure)(error.kind());
            self.file = None;
        }
    }
}
