//! The only writer of the port.

use std::{
    io::Write,
    sync::{Mutex, MutexGuard, mpsc::Sender},
};

use dexly_base::{machine::log::Log, process::lock, recorder::Recorder, wire::frame};
use dexly_schema::bridge::{HostResult, HostResultKind};
use serde::Serialize;
use serde_json::{Map, Value};

use super::failure::{Call, Failure, Origin};

pub struct Port {
    pub log: Log,
    pub recorder: Option<Recorder>,
    stop: Sender<&'static str>,
    output: Mutex<Output>,
}

struct Output {
    /// `None` once the browser has gone. Frames are then dropped, so the agent is still drained.
    stream: Option<Box<dyn Write + Send>>,
    /// The one connection whose messages may be written.
    speaker: Option<u64>,
}

/// While one is held, no other thread's frame comes between the fragments of a message.
pub struct Writer<'a> {
    port: &'a Port,
    output: MutexGuard<'a, Output>,
}

impl Port {
    pub fn new(
        stream: Box<dyn Write + Send>,
        stop: Sender<&'static str>,
        log: Log,
        recorder: Option<Recorder>,
    ) -> Self {
        Self { log, recorder, stop, output: Mutex::new(Output { stream: Some(stream), speaker: None }) }
    }

    fn writer(&self) -> Writer<'_> {
        if let Some(recorder) = &self.recorder {
            recorder.wait_for_room();
        }
        Writer { port: self, output: lock(&self.output) }
    }

    /// `None` unless that connection is the speaker.
    pub fn writer_for(&self, connection: u64) -> Option<Writer<'_>> {
        Some(self.writer()).filter(|writer| writer.output.speaker == Some(connection))
    }

    pub fn set_speaker(&self, connection: Option<u64>) {
        lock(&self.output).speaker = connection;
    }

    /// The result has the fields of all `parts`. A later one wins.
    pub fn reply(&self, Call { action, request_id }: Call, parts: impl IntoIterator<Item = Value>) {
        let fields =
            parts.into_iter().flat_map(|part| if let Value::Object(fields) = part { fields } else { Map::new() });
        self.writer().send(&HostResult {
            kind: HostResultKind::HostResult,
            action,
            request_id,
            result: fields.collect(),
        });
    }

    pub fn fail(&self, origin: impl Into<Origin>, failure: Failure) {
        self.writer().fail(origin.into(), failure);
    }
}

impl Writer<'_> {
    pub fn fail(&mut self, origin: Origin, failure: Failure) {
        let error = failure.into_error(origin);
        // The message may quote an agent or npm, so only the code is logged.
        self.port.log.record(format_args!("error {}", error.code));
        self.send(&error);
    }

    /// One of the host's own messages. They are all far below the frame limit.
    fn send(&mut self, message: &impl Serialize) {
        let mut frames = Vec::new();
        frame::write(&mut frames, |body| serde_json::to_writer(body, message).expect("generated types serialise"));
        self.write(&frames);
    }

    pub fn write(&mut self, frames: &[u8]) {
        if let Some(recorder) = &self.port.recorder {
            recorder.outgoing(frames);
        }
        if self.output.stream.take_if(|stream| stream.write_all(frames).is_err()).is_some() {
            self.port.stop.send("browser gone").unwrap_or_default();
        }
    }
}
