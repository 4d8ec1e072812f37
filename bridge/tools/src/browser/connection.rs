//! A client's connection to one browser's host.

use std::{
    collections::HashMap,
    io::{self, Write},
    path::Path,
    sync::{
        Arc, Mutex,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use dexly_base::{
    process::{lock, random_token},
    wire::{MIB, line::Line, payload, rpc},
};
use dexly_schema::tools::{PipeAnswer, SocketClient, SocketRequest};

use super::{
    server::{REQUEST_LIMIT, SocketServer},
    socket::{self, Stream},
};

/// How soon a wait notices that its call has been cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(20);
const CLOSED: &str = "the browser ended the connection before it answered: it has quit, or the Dexly panel has closed. \
    The call may have had its effect. Ask the user to open the panel and choose \"Share this tab\"";

/// By the request's id. `None` once the host has gone.
type Callers = Mutex<Option<HashMap<String, mpsc::Sender<PipeAnswer>>>>;

pub struct Connection {
    output: Mutex<Box<dyn Write + Send>>,
    callers: Arc<Callers>,
}

/// A request on its way. It is cancelled if this is dropped before its answer has come.
pub struct OpenRequest<'a> {
    connection: &'a Connection,
    id: String,
    answer: mpsc::Receiver<PipeAnswer>,
}

impl Connection {
    pub fn open(file: &Path, client: &SocketClient) -> io::Result<Self> {
        let Stream { input, mut output } = socket::connect(file)?;
        output.write_all(&payload::to_line(&rpc::text(client)))?;
        let callers = Arc::new(Mutex::new(Some(HashMap::new())));
        let connection = Self { output: Mutex::new(output), callers: Arc::clone(&callers) };
        thread::spawn(move || {
            socket::read_lines(input, SocketServer::ANSWER_LIMIT + MIB, |line| deliver(&callers, line));
            *lock(&callers) = None;
        });
        Ok(connection)
    }

    pub fn is_open(&self) -> bool {
        lock(&self.callers).is_some()
    }

    /// `request` is given its id.
    pub fn start(&self, request: impl FnOnce(String) -> SocketRequest) -> Result<OpenRequest<'_>> {
        let id = random_token();
        let line = payload::to_line(&rpc::text(&request(id.clone())));
        ensure!(line.len() <= REQUEST_LIMIT, "the call is larger than {} KiB; send less", REQUEST_LIMIT / 1024);
        let (caller, answer) = mpsc::channel();
        lock(&self.callers).as_mut().context(CLOSED)?.insert(id.clone(), caller);
        let open = OpenRequest { connection: self, id, answer };
        lock(&self.output).write_all(&line).ok().context(CLOSED)?;
        Ok(open)
    }
}

/// False for a line that is no answer. That ends the connection, so that nobody waits for the one it should have been.
fn deliver(callers: &Callers, line: Line<'_>) -> bool {
    let Line::Whole(bytes) = line else { return false };
    let Ok(answer) = serde_json::from_slice::<PipeAnswer>(bytes) else { return false };
    if let Some(caller) = lock(callers).as_mut().and_then(|callers| callers.remove(&answer.id)) {
        // The caller may have stopped waiting.
        let _ = caller.send(answer);
    }
    true
}

impl OpenRequest<'_> {
    pub fn wait(self, must_stop: &dyn Fn() -> bool) -> Result<PipeAnswer> {
        loop {
            match self.answer.recv_timeout(CANCEL_POLL) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Disconnected) => bail!(CLOSED),
                Err(RecvTimeoutError::Timeout) => ensure!(!must_stop(), "the browser did not answer in time"),
            }
        }
    }
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        let caller = lock(&self.connection.callers).as_mut().and_then(|callers| callers.remove(&self.id));
        if caller.is_some() {
            let cancel = SocketRequest::Cancel { id: self.id.clone() };
            // It fails only when the host has gone.
            let _ = lock(&self.connection.output).write_all(&payload::to_line(&rpc::text(&cancel)));
        }
    }
}
