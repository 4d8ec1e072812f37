//! The only writer of the port.

use std::{
    io::Write,
    sync::{Mutex, MutexGuard, mpsc::Sender},
};

use dexly_base::{machine::log::Log, process::lock, recorder::Recorder, wire::frame};
use dexly_schema::bridge::{HostResult, HostResultKind};
use serde::Serialize;
use serde_json::Value;

use super::failure::{Call, Failure, Origin};

pub struct Port {
    pub log: Log,
    pub recorder: Option<Recorder>,
    /// Ends the host, with the cause for the log.
    stop: Sender<&'static str>,
    output: Mutex<Output>,
}

struct Output {
    /// `None` once the browser has gone. Frames are then dropped, so the agent is still drained.
    stream: Option<Box<dyn Write + Send>>,
    /// The serial number of the one connection whose messages may be written.
    active_connection: Option<u64>,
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
        let output = Output { stream: Some(stream), active_connection: None };
        Self { log, recorder, stop, output: Mutex::new(output) }
    }

    fn writer(&self) -> Writer<'_> {
        if let Some(recorder) = &self.recorder {
            recorder.wait_for_room();
        }
        Writer { port: self, output: lock(&self.output) }
    }

    /// `None` unless that connection is the active one.
    pub fn writer_for(&self, serial: u64) -> Option<Writer<'_>> {
        let writer = self.writer();
        (writer.output.active_connection == Some(serial)).then_some(writer)
    }

    pub fn set_active_connection(&self, serial: Option<u64>) {
        lock(&self.output).active_connection = serial;
    }

    pub fn reply(&self, Call { action, request_id }: Call, result: &impl Serialize) {
        let Ok(Value::Object(result)) = serde_json::to_value(result) else {
            unreachable!("the schema makes every result an object");
        };
        self.writer().send(&HostResult { kind: HostResultKind::HostResult, action, request_id, result });
    }

    /// A message that answers no request.
    pub fn notify(&self, message: &impl Serialize) {
        self.writer().send(message);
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
        if let Some(stream) = &mut self.output.stream
            && stream.write_all(frames).is_err()
        {
            self.output.stream = None;
            self.port.stop.send("browser gone").unwrap_or_default();
        }
    }
}
