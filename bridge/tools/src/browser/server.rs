//! The host's side of the socket. It passes its clients' calls on to the extension, and the answers back.

use std::{
    collections::HashMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{files, layout::Layout},
    process::{Budget, Lease, lock, random_token},
    wire::{MIB, line::Line, payload, rpc},
};
use dexly_schema::{
    bridge::BrowserAnswerParams,
    tools::{PipeAnswer, SocketClient, SocketRequest, ToolImage},
};
use serde::Serialize;
use serde_json::Value;

use super::{
    socket::{self, Listener, Stream},
    tools::checked_arguments,
};

/// Keeps a call within one frame of the port.
pub(super) const REQUEST_LIMIT: usize = 256 * 1024;
/// A further client waits until one has gone.
const CONNECTION_LIMIT: usize = 256;
/// Requests of one connection whose answer has not been written. Our clients have a few, and one with more is cut off.
const UNANSWERED_LIMIT: usize = 256;
/// In bytes, of a client's id, chat, name and folder.
const CLIENT_TEXT_LIMIT: usize = 1024;
/// After an accept has failed, as when no more files can be opened.
const ACCEPT_PAUSE: Duration = Duration::from_millis(200);

/// The schema's `BrowserMessage`.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all_fields = "camelCase")]
pub enum BrowserMessage<'a> {
    #[serde(rename = "browser/call")]
    Call { call_id: &'a str, client: &'a SocketClient, tool: &'a str, arguments: Value },
    #[serde(rename = "browser/probe")]
    Probe { call_id: &'a str, client: &'a SocketClient },
    #[serde(rename = "browser/cancel")]
    Cancel { call_id: &'a str },
    #[serde(rename = "browser/client-gone")]
    ClientGone { client_id: &'a str },
}

/// It listens until the process ends, which also tells its clients. No new one finds it after it is dropped.
pub struct SocketServer {
    file: PathBuf,
    calls: Arc<Calls>,
}

struct Calls {
    to_extension: Box<dyn Fn(&BrowserMessage<'_>) + Send + Sync>,
    /// By the `callId` that the extension knows.
    open: Mutex<HashMap<String, Caller>>,
}

struct Caller {
    /// The connection's own, and not the client's word.
    connection: String,
    /// The client's id for the request.
    id: String,
    answers: mpsc::Sender<(PipeAnswer, Lease)>,
    unanswered_share: Lease,
}

impl SocketServer {
    /// Of one answer's JSON, which may hold a screenshot.
    pub const ANSWER_LIMIT: usize = 16 * MIB;

    /// `to_extension` runs on the client's thread, and may wait.
    pub fn open(layout: &Layout, to_extension: impl Fn(&BrowserMessage<'_>) + Send + Sync + 'static) -> Result<Self> {
        let folder = layout.browser_sockets();
        files::create_private_folder(&folder)?;
        let file = socket::new_file(&folder);
        let listener = socket::listen(&file).with_context(|| format!("cannot listen in {}", folder.display()))?;
        let calls = Arc::new(Calls { to_extension: Box::new(to_extension), open: Mutex::default() });
        let server = Self { file, calls: Arc::clone(&calls) };
        thread::spawn(move || accept(&listener, &calls));
        thread::spawn(move || remove_abandoned(&folder));
        Ok(server)
    }

    /// False if nobody waits for it. It never waits for the client.
    pub fn answer(&self, BrowserAnswerParams { call_id, text, image, is_error }: BrowserAnswerParams) -> bool {
        let Some(caller) = lock(&self.calls.open).remove(&call_id) else { return false };
        let image = image.map(|image| ToolImage { mime_type: image.mime_type, data: image.data });
        caller.answers.send((PipeAnswer { id: caller.id, text, image, is_error }, caller.unanswered_share)).is_ok()
    }
}

impl Drop for SocketServer {
    fn drop(&mut self) {
        // What stays is removed by a later host.
        let _ = fs::remove_file(&self.file);
    }
}

/// Removes the sockets of hosts that were killed.
fn remove_abandoned(folder: &Path) {
    for file in socket::newest_first(folder) {
        if socket::connect(&file).is_err_and(|error| socket::is_abandoned(&error)) {
            // Another host may have been faster.
            let _ = fs::remove_file(file);
        }
    }
}

fn accept(listener: &Listener, calls: &Arc<Calls>) {
    let connections = Budget::new(CONNECTION_LIMIT);
    loop {
        connections.wait_for_room();
        let Ok(stream) = listener.accept() else {
            thread::sleep(ACCEPT_PAUSE);
            continue;
        };
        let share = connections.lease(1);
        let calls = Arc::clone(calls);
        thread::spawn(move || {
            serve(stream, &calls);
            drop(share);
        });
    }
}

/// A line that cannot be read ends the connection, which its client reports.
fn serve(Stream { input, mut output }: Stream, calls: &Calls) {
    let (answers, queued) = mpsc::channel::<(PipeAnswer, Lease)>();
    thread::spawn(move || {
        for (answer, _unanswered_share) in queued {
            if output.write_all(&payload::to_line(&rpc::text(&answer))).is_err() {
                return;
            }
        }
    });
    let connection = Connection { calls, id: random_token(), answers, unanswered: Budget::new(UNANSWERED_LIMIT) };
    let mut client = None;
    socket::read_lines(input, REQUEST_LIMIT, |line| {
        let Line::Whole(bytes) = line else { return false };
        let Some(known) = &client else {
            client = serde_json::from_slice(bytes).ok().map(shortened);
            return client.is_some();
        };
        let Ok(request) = serde_json::from_slice(bytes) else { return false };
        connection.take(known, request);
        connection.unanswered.has_room()
    });
    connection.cancel_where(|_| true);
    if let Some(client) = client {
        (calls.to_extension)(&BrowserMessage::ClientGone { client_id: &client.id });
    }
}

pub(super) fn shortened(mut client: SocketClient) -> SocketClient {
    let texts = [Some(&mut client.id), client.chat.as_mut(), client.name.as_mut(), client.folder.as_mut()];
    for text in texts.into_iter().flatten() {
        text.truncate(text.floor_char_boundary(CLIENT_TEXT_LIMIT));
    }
    client
}

struct Connection<'a> {
    calls: &'a Calls,
    id: String,
    answers: mpsc::Sender<(PipeAnswer, Lease)>,
    unanswered: Budget,
}

impl Connection<'_> {
    fn take(&self, client: &SocketClient, request: SocketRequest) {
        let to_extension = &self.calls.to_extension;
        match request {
            SocketRequest::Call { id, tool, input } => match checked_arguments(&tool, input) {
                Ok(arguments) => {
                    to_extension(&BrowserMessage::Call { call_id: &self.open(id), client, tool: &tool, arguments });
                }
                Err(error) => self.caller(id).fail(format!("{error:#}")),
            },
            SocketRequest::Probe { id } => to_extension(&BrowserMessage::Probe { call_id: &self.open(id), client }),
            SocketRequest::Cancel { id } => self.cancel_where(|caller| caller.id == id),
        }
    }

    /// Returns the `callId`.
    fn open(&self, id: String) -> String {
        let call_id = random_token();
        lock(&self.calls.open).insert(call_id.clone(), self.caller(id));
        call_id
    }

    fn caller(&self, id: String) -> Caller {
        let unanswered_share = self.unanswered.lease(1);
        Caller { connection: self.id.clone(), id, answers: self.answers.clone(), unanswered_share }
    }

    fn cancel_where(&self, matches: impl Fn(&Caller) -> bool) {
        let cancelled: Vec<_> =
            lock(&self.calls.open).extract_if(|_, caller| caller.connection == self.id && matches(caller)).collect();
        for (call_id, caller) in cancelled {
            (self.calls.to_extension)(&BrowserMessage::Cancel { call_id: &call_id });
            caller.fail("the call was cancelled".to_owned());
        }
    }
}

impl Caller {
    fn fail(self, text: String) {
        let answer = PipeAnswer { id: self.id, text, image: None, is_error: true };
        // It fails only when the client has gone.
        let _ = self.answers.send((answer, self.unanswered_share));
    }
}
