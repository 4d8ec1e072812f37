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
    Frames { ms: u128, from: &'static str, frames: Vec<u8>, _backlog_share: Lease },
    Finish(mpsc::Sender<()>),
}

impl Recorder {
    pub fn start(machine: &Machine, log: Log) -> Result<Option<Self>> {
        let Some(folder) = recording::folder(&machine.layout) else { return Ok(None) };
        let name = format!("bridge-{}-{}.jsonl", SystemTime::UNIX_EPOCH.elapsed()?.as_secs(), std::process::id());
        let file = files::private_file().write(true).create_new(true).open(folder.join(name))?;
        Ok(Some(Self::new(machine, file, move |cause| log.record(format_args!("the recording ended: {cause}")))))
    }

    /// `on_failure` is called with the cause if the recording ends early.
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
                        for body in frame::bodies(frames) {
                            recording.add(*ms, from, &String::from_utf8_lossy(body));
                        }
                    }
                    Job::Finish(done) => {
                        recording.write_held();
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
        let ms = self.started.elapsed().as_millis();
        let _backlog_share = self.backlog.lease(frames.len());
        drop(self.jobs.send(Job::Frames { ms, from, frames, _backlog_share }));
    }

    pub fn finish(&self) {
        self.finish_within(FINISH_LIMIT);
    }

    pub fn finish_within(&self, limit: Duration) {
        let (report_finished, finished) = mpsc::channel();
        drop(self.jobs.send(Job::Finish(report_finished)));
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
        if from != "agent" || !is_fragment(body) {
            return self.hold(Entry { ms, from, family: None }, body.to_owned());
        }
        let ([agent, index, total, data], _) = fields::pick(body, ["agentId", "index", "total", "data"]);
        self.joined += &fields::read::<String>(data).unwrap_or_default();
        let is_last = fields::read::<u64>(index).map(|index| index + 1) == fields::read(total);
        if is_last {
            let family = match fields::read::<String>(agent) {
                Some(id) => Family::agent(&id),
                None => Family::codex(),
            };
            let payload = mem::take(&mut self.joined);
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
            self.write_held();
        }
    }

    fn write_held(&mut self) {
        let (entries, messages): (Vec<_>, Vec<_>) = mem::take(&mut self.held).into_iter().unzip();
        self.held_size = 0;
        if let Err(error) = self.write_scrubbed(&entries, messages) {
            (self.on_failure)(error.kind());
            self.file = None;
        }
    }

    fn write_scrubbed(&mut self, entries: &[Entry], messages: Vec<Message>) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let mut write_line = |Entry { ms, from, .. }: &Entry, message: &[u8]| -> io::Result<()> {
            // The first line says this, or a side that never speaks would look like one that was not recorded.
            let sides = if self.size == 0 { r#""sides":"both","# } else { "" };
            self.size += message.len();
            if self.size > SIZE_LIMIT {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            write!(file, r#"{{"ms":{ms},"from":"{from}",{sides}"message":"#)?;
            file.write_all(message)?;
            file.write_all(b"}\n")
        };
        for (entry, json) in entries.iter().zip(self.censor.scrub(messages)) {
            let Some(family) = &entry.family else {
                write_line(entry, json.as_bytes())?;
                continue;
            };
            let mut frames = Vec::new();
            family.encode(&json, &mut frames, |_| {});
            for fragment in frame::bodies(&frames) {
                write_line(entry, fragment)?;
            }
        }
        file.flush()
    }
}

/// The host writes a fragment's `kind` first.
fn is_fragment(body: &str) -> bool {
    let Some(rest) = body.strip_prefix(r#"{"kind":""#) else { return false };
    rest.starts_with(kind::CODEX_JSONRPC_CHUNK) || rest.starts_with(kind::AGENT_JSONRPC_CHUNK)
}
