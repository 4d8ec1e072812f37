//! JSON-RPC lines with the client of `dexly acp` or `dexly mcp`. A client that does not read is not read either.

use std::{
    io::{Read, Write},
    sync::{Arc, Mutex},
    thread,
};

use dexly_base::{
    process::{Budget, Lease, Transport, lock},
    wire::{
        MIB,
        frame::INCOMING_LIMIT,
        line::{Line, LineReader},
        payload,
        rpc::{self, Message, RequestId, RpcError, Unreadable, Waiting},
    },
};
use tokio::sync::mpsc;

/// Messages that wait in either direction, and quick requests under way, before their sender has to wait.
const BACKLOG: usize = 64;
/// Turns at once. One more is refused, not held: a running one may need an answer that comes behind it.
const TURN_LIMIT: usize = 256;
const READ_SIZE: usize = 64 * 1024;

/// What a server makes of its client's messages, on the reader's thread.
pub trait Inbound: Sized + Send + 'static {
    /// The method that runs a turn, and so may take any time.
    const TURN_METHOD: &str;

    /// An error answers a request.
    fn read(message: Message<'_>) -> Result<Self, RpcError>;
}

#[derive(Clone)]
pub struct StdioServer {
    output: mpsc::Sender<Vec<u8>>,
    unanswered: Arc<Mutex<Vec<(RequestId, Lease)>>>,
}

struct Reader<T> {
    server: StdioServer,
    inbound: mpsc::Sender<T>,
    quick: Budget,
    turns: Budget,
}

impl StdioServer {
    /// Also returns the client's messages, which end when its input does.
    pub fn open<T: Inbound>(Transport { mut input, mut output, .. }: Transport) -> (Self, mpsc::Receiver<T>) {
        let (sender, mut outgoing) = mpsc::channel::<Vec<u8>>(BACKLOG);
        thread::spawn(move || {
            while let Some(line) = outgoing.blocking_recv() {
                if output.write_all(&line).is_err() {
                    return;
                }
            }
        });
        let server = Self { output: sender, unanswered: Arc::default() };
        let (inbound, received) = mpsc::channel(BACKLOG);
        let reader =
            Reader { server: server.clone(), inbound, quick: Budget::new(BACKLOG), turns: Budget::new(TURN_LIMIT) };
        thread::spawn(move || {
            let mut lines = LineReader::new(INCOMING_LIMIT);
            let mut buffer = vec![0; READ_SIZE];
            while let Ok(length @ 1..) = input.read(&mut buffer) {
                lines.feed(&buffer[..length], &mut |line| reader.line(line));
            }
            lines.end_line(&mut |line| reader.line(line));
        });
        (server, received)
    }

    pub async fn send(&self, message: &str) {
        // It fails only when the client has gone.
        let _ = self.output.send(payload::to_line(message)).await;
    }

    pub async fn answer(&self, id: &RequestId, response: &str) {
        self.send(response).await;
        self.forget(id);
    }

    /// Returns once all that was sent has been written.
    pub async fn flush(&self) {
        // The writer takes this empty line only when it has written those before it.
        let _ = self.output.send(Vec::new()).await;
        let _ = self.output.reserve_many(BACKLOG).await;
    }

    /// For a request that will get no answer.
    pub fn forget(&self, id: &RequestId) {
        let mut unanswered = lock(&self.unanswered);
        if let Some(index) = unanswered.iter().position(|(open, _)| open == id) {
            unanswered.swap_remove(index);
        }
    }
}

impl<T: Inbound> Reader<T> {
    fn line(&self, line: Line<'_>) {
        match line {
            Line::Whole(bytes) => {
                let text = String::from_utf8_lossy(bytes);
                let text = text.trim_start_matches('\u{feff}').trim();
                if text.is_empty() {
                    return;
                }
                match Message::parse(text) {
                    Ok(message) => self.admit(message),
                    Err(unreadable) => self.unreadable(unreadable),
                }
            }
            Line::TooLarge => {}
            Line::Discarded(skeleton) => {
                let problem = format!("The message is larger than {} MiB. Send less.", INCOMING_LIMIT / MIB);
                self.unreadable(Unreadable::new(skeleton, RpcError::INVALID_REQUEST, problem));
            }
        }
    }

    fn admit(&self, message: Message<'_>) {
        let (id, call) = match &message {
            Message::Request(id, call) => (id.clone(), call),
            Message::Response(id, _) => return self.admit_response(id.clone(), message),
            Message::Notification(_) => {
                // JSON-RPC has no answer to a notification, also none that refuses it.
                if let Ok(inbound) = T::read(message) {
                    self.hand_over(inbound);
                }
                return;
            }
        };
        let budget = if call.method == T::TURN_METHOD { &self.turns } else { &self.quick };
        self.quick.wait_for_room();
        if !budget.has_room() {
            let problem = format!("{TURN_LIMIT} turns are running. Wait for one to end.");
            return self.refuse(Some(&id), &RpcError::internal(problem));
        }
        match T::read(message) {
            Ok(inbound) => {
                lock(&self.server.unanswered).push((id, budget.lease(1)));
                self.hand_over(inbound);
            }
            Err(error) => self.refuse(Some(&id), &error),
        }
    }

    /// One that cannot be read becomes an error, since our request would otherwise wait for ever.
    fn admit_response(&self, id: RequestId, response: Message<'_>) {
        if let Ok(inbound) = T::read(response).or_else(|error| T::read(Message::Response(id, Err(error)))) {
            self.hand_over(inbound);
        }
    }

    fn hand_over(&self, inbound: T) {
        // It fails only when the server has ended.
        let _ = self.inbound.blocking_send(inbound);
    }

    fn unreadable(&self, Unreadable { waiting, error }: Unreadable) {
        match waiting {
            Some(Waiting::Receiver(id)) => self.admit(Message::Response(id, Err(error))),
            Some(Waiting::Sender(id)) => self.refuse(Some(&id), &error),
            None => self.refuse(None, &error),
        }
    }

    fn refuse(&self, id: Option<&RequestId>, error: &RpcError) {
        let _ = self.server.output.blocking_send(payload::to_line(&rpc::error(id, error)));
    }
}
