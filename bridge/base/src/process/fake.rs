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
        let (end, server) = Self::pair();
        (end, Transport::new(server.input.into_inner(), server.output))
    }

    /// Each end reads what the other writes.
    fn pair() -> (Self, Self) {
        let (first_input, second_output) = io::pipe().unwrap();
        let (second_input, first_output) = io::pipe().unwrap();
        let first = Self { input: BufReader::new(first_input), output: first_output };
        let second = Self { input: BufReader::new(second_input), output: second_output };
        (first, second)
    }

    pub fn send(&mut self, message: impl std::fmt::Display) {
        drop(self.output.write_all(format!("{message}\n").as_bytes()));
    }

    pub fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        match self.input.read_line(&mut line) {
            Ok(0) | Err(_) => None,
            Ok(_) => Some(serde_json::from_str(&line).unwrap()),
        }
    }

    /// Sends a request whose id is its method, and returns the whole response.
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

    fn record_descendants(&self) {}

    fn stop(&self) {
        *lock(&self.has_ended) = true;
        self.ended.notify_all();
    }
}

/// Each child runs `agent`, and ends when that returns.
pub fn spawner(agent: impl Fn(&Launch, End) + Send + Sync + 'static) -> Spawner {
    let agent = Arc::new(agent);
    Arc::new(move |launch| {
        let (agents_end, our_end) = End::pair();
        let child = Arc::new(Child::default());
        let agent = Arc::clone(&agent);
        let agents_child = Arc::clone(&child);
        let agents_launch = launch.clone();
        thread::spawn(move || {
            agent(&agents_launch, agents_end);
            agents_child.stop();
        });
        Ok(Started {
            child,
            stdin: our_end.output,
            stdout: Box::new(our_end.input.into_inner()),
            stderr: Tail::drain(io::empty(), launch),
        })
    })
}

/// Fails in place of hanging.
pub fn in_time<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    let (done, outcome) = mpsc::channel();
    thread::spawn(move || done.send(test()));
    outcome.recv_timeout(PATIENCE).expect("the test failed or hung")
}
