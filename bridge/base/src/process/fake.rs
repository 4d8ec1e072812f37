//! A child and a client that are threads, so that a server can be tested with no process.

use std::{
    io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write},
    process::ExitStatus,
    sync::{Arc, Condvar, Mutex, mpsc},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use super::{
    launch::Launch,
    sync::lock,
    tail::Tail,
    transport::{Running, Spawner, Started, Transport},
};

/// A test that waits this long has failed.
pub const PATIENCE: Duration = Duration::from_secs(20);

/// The far end of a pair of pipes that carry JSON lines.
pub struct End {
    pub input: BufReader<PipeReader>,
    pub output: PipeWriter,
}

impl End {
    /// A client, and the transport of its server.
    pub fn client() -> (Self, Transport) {
        let (end, input, output) = Self::pair();
        (end, Transport::new(input, output))
    }

    fn pair() -> (Self, PipeReader, PipeWriter) {
        let ((input, far_output), (far_input, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
        (Self { input: BufReader::new(input), output }, far_input, far_output)
    }

    pub fn send(&mut self, message: impl std::fmt::Display) {
        drop(self.output.write_all(format!("{message}\n").as_bytes()));
    }

    pub fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.input.read_line(&mut line).ok().filter(|length| *length > 0).map(|_| serde_json::from_str(&line).unwrap())
    }

    /// The whole response.
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": method, "method": method, "params": params }));
        self.answer_to(method)
    }

    /// Skips other messages.
    pub fn answer_to(&mut self, id: &str) -> Value {
        std::iter::from_fn(|| self.receive()).find(|message| message["id"] == id).expect("the server has ended")
    }
}

#[derive(Default)]
struct Child {
    has_ended: Mutex<bool>,
    ended: Condvar,
}

impl Running for Child {
    fn wait(&self, limit: Duration) -> Option<ExitStatus> {
        let (has_ended, _) = self.ended.wait_timeout_while(lock(&self.has_ended), limit, |ended| !*ended).unwrap();
        has_ended.then(ExitStatus::default)
    }

    fn survey(&self) {}

    fn stop(&self) {
        *lock(&self.has_ended) = true;
        self.ended.notify_all();
    }
}

/// Each child runs `agent`, and ends when that returns.
pub fn spawner(agent: impl Fn(&Launch, End) + Send + Sync + 'static) -> Spawner {
    let agent = Arc::new(agent);
    Arc::new(move |launch| {
        let ((end, stdout, stdin), child) = (End::pair(), Arc::new(Child::default()));
        let (agent, running, own) = (Arc::clone(&agent), Arc::clone(&child), launch.clone());
        thread::spawn(move || {
            agent(&own, end);
            running.stop();
        });
        Ok(Started { child, stdin, stdout: Box::new(stdout), stderr: Tail::drain(io::empty(), launch) })
    })
}

/// Fails in place of hanging.
pub fn in_time<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    let (done, outcome) = mpsc::channel();
    thread::spawn(move || done.send(test()));
    outcome.recv_timeout(PATIENCE).expect("the test failed or hung")
}
