//! The only writer of stdout.

use std::{
    fs::File,
    io::Write,
    sync::{Arc, Mutex, MutexGuard, mpsc::Sender},
};

use serde::Serialize;

use super::recorder::Recorder;
use crate::{process::lock, wire::frame};

pub struct Port(Mutex<Writer>);

pub struct Writer {
    stdout: Option<File>,
    stop: Sender<&'static str>,
    recorder: Option<Arc<Recorder>>,
}

impl Port {
    pub fn new(stdout: File, stop: Sender<&'static str>, recorder: Option<Arc<Recorder>>) -> Self {
        Self(Mutex::new(Writer { stdout: Some(stdout), stop, recorder }))
    }

    /// Keeps other threads' frames out from between the fragments of a message.
    pub fn writer(&self) -> MutexGuard<'_, Writer> {
        lock(&self.0)
    }

    /// Sends one of the host's own messages. They are all far below the frame limit.
    pub fn send(&self, message: &impl Serialize) {
        let mut frames = Vec::new();
        frame::write(&mut frames, |body| serde_json::to_writer(body, message).expect("generated types serialise"));
        self.writer().flush(&mut frames);
    }
}

impl Writer {
    /// Writes and empties `frames`. Once the browser has gone they are dropped, so the agent is still drained.
    pub fn flush(&mut self, frames: &mut Vec<u8>) {
        self.recorder.iter().for_each(|recorder| recorder.outgoing(frames));
        if self.stdout.take_if(|stdout| stdout.write_all(frames).is_err()).is_some() {
            self.stop.send("browser gone").unwrap_or_default();
        }
        frames.clear();
    }
}
