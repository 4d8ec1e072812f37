//! The child's side of the pipe, for a child that is our own program.

use std::{
    collections::HashMap,
    env,
    fs::File,
    io::{BufRead, BufReader, Write},
    sync::{Arc, Mutex},
    thread,
};

use anyhow::{Context, Result};
use dexly_base::{
    process::{lock, random_token},
    wire::{payload, rpc},
};
use dexly_schema::tools::{PipeAnswer, PipeOffer, PipeRequest, ToolDescription};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::OFFER_VARIABLE;

/// Requests that wait for the pipe, before their callers have to wait.
const BACKLOG: usize = 64;

/// Who waits for each call, by its id. `None` once the host has ended.
type Callers = Mutex<Option<HashMap<String, oneshot::Sender<PipeAnswer>>>>;

pub struct PipeClient {
    pub tools: Vec<ToolDescription>,
    requests: mpsc::Sender<PipeRequest>,
    callers: Arc<Callers>,
}

impl PipeClient {
    /// Connects to the host that started this process.
    pub fn from_environment() -> Result<Self> {
        let offer = env::var(OFFER_VARIABLE).context("only the host starts this profile")?;
        Self::open(serde_json::from_str(&offer).with_context(|| format!("{OFFER_VARIABLE} cannot be read"))?)
    }

    pub fn open(offer: PipeOffer) -> Result<Self> {
        let unreachable = "the host's tools cannot be reached";
        let request_pipe = File::options().read(true).write(true).open(&offer.requests).context(unreachable)?;
        let answer_pipe = File::open(&offer.answers).context(unreachable)?;
        let (requests, queued) = mpsc::channel(BACKLOG);
        let client = Self { tools: offer.tools, requests, callers: Arc::new(Mutex::new(Some(HashMap::new()))) };
        let callers = Arc::clone(&client.callers);
        thread::spawn(move || write_requests(request_pipe, queued));
        thread::spawn(move || read_answers(answer_pipe, &callers));
        Ok(client)
    }

    /// The call is cancelled if `withdrawn` ends first. The host answers every call by its deadline.
    pub async fn call(&self, session: &str, tool: &str, input: Value, withdrawn: impl Future) -> PipeAnswer {
        let id = random_token();
        let (caller, mut answer) = oneshot::channel();
        match lock(&self.callers).as_mut() {
            Some(callers) => callers.insert(id.clone(), caller),
            None => return host_has_ended(id),
        };
        let call = PipeRequest::Call { id: id.clone(), session: session.to_owned(), tool: tool.to_owned(), input };
        if self.requests.send(call).await.is_err() {
            return host_has_ended(id);
        }
        tokio::select! {
            answered = &mut answer => return answered.unwrap_or_else(|_| host_has_ended(id)),
            _ = withdrawn => {}
        }
        if self.requests.send(PipeRequest::Cancel { id: id.clone() }).await.is_err() {
            return host_has_ended(id);
        }
        answer.await.unwrap_or_else(|_| host_has_ended(id))
    }
}

fn host_has_ended(id: String) -> PipeAnswer {
    PipeAnswer { id, text: "the host has ended".to_owned(), image: None, is_error: true }
}

fn write_requests(mut pipe: File, mut queued: mpsc::Receiver<PipeRequest>) {
    while let Some(request) = queued.blocking_recv() {
        if pipe.write_all(&payload::to_line(&rpc::text(&request))).is_err() {
            return;
        }
    }
}

/// Ends at a line that is no answer, so that nobody waits for the one that it should have been.
fn read_answers(pipe: File, callers: &Callers) {
    let lines = BufReader::new(pipe).lines();
    for answer in lines.map_while(|line| serde_json::from_str::<PipeAnswer>(&line.ok()?).ok()) {
        if let Some(caller) = lock(callers).as_mut().and_then(|callers| callers.remove(&answer.id)) {
            // The caller may have stopped waiting.
            let _ = caller.send(answer);
        }
    }
    *lock(callers) = None;
}
