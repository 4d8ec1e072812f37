//! JSON-RPC with the ACP client, on stdin and stdout.

use std::{
    collections::HashMap,
    io::{self, BufRead, Read, Write},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use dexly_schema::{Params, Request};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::{
    process::{self, lock},
    wire::{MIB, frame::INCOMING_LIMIT, rpc, skeleton::Skeleton},
};

const PARSE_ERROR: i64 = -32700;
/// Messages that wait in either direction before their sender has to.
const BACKLOG: usize = 64;
/// For answers that are ready when the input ends.
const FLUSH_GRACE: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Client {
    output: mpsc::Sender<Vec<u8>>,
    asked: Arc<Mutex<Asked>>,
}

#[derive(Default)]
struct Asked {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Value>>,
}

impl Client {
    /// Also returns the client's requests and notifications, which end when its input does.
    pub fn on_stdio() -> io::Result<(Self, mpsc::Receiver<Value>)> {
        let ((output, mut lines), (calls, received)) = (mpsc::channel::<Vec<u8>>(BACKLOG), mpsc::channel(BACKLOG));
        let mut stdout = process::raw_stdout()?;
        thread::spawn(move || while lines.blocking_recv().is_some_and(|line| stdout.write_all(&line).is_ok()) {});
        let client = Self { output, asked: Arc::default() };
        let reader = client.clone();
        thread::spawn(move || reader.read(io::stdin().lock(), &calls));
        Ok((client, received))
    }

    pub async fn send(&self, message: Value) {
        drop(self.output.send(rpc::line(&message)).await);
    }

    pub async fn notify<P: Params>(&self, params: P) {
        self.send(rpc::notification(P::METHOD, params)).await;
    }

    /// `None` if the client answers with an error or with nonsense.
    pub async fn ask<R: Request>(&self, params: R) -> Option<R::Response> {
        let (reply, answer) = oneshot::channel();
        let id = {
            let asked = &mut *lock(&self.asked);
            asked.waiting.retain(|_, reply| !reply.is_closed());
            asked.last_id += 1;
            asked.waiting.insert(asked.last_id, reply);
            asked.last_id
        };
        self.send(rpc::request(id, R::METHOD, params)).await;
        serde_json::from_value(answer.await.ok()?).ok()
    }

    pub async fn flush(&self) {
        tokio::time::sleep(FLUSH_GRACE).await;
    }

    fn read(&self, mut input: impl BufRead, calls: &mpsc::Sender<Value>) -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            if input.by_ref().take(INCOMING_LIMIT as u64).read_until(b'\n', &mut line)? == 0 {
                return Ok(());
            }
            if line.len() == INCOMING_LIMIT && !line.ends_with(b"\n") {
                let mut skeleton = Skeleton::new(1);
                while !line.is_empty() {
                    skeleton.feed(&line);
                    let is_last = line.ends_with(b"\n");
                    line.clear();
                    input.by_ref().take(if is_last { 0 } else { MIB as u64 }).read_until(b'\n', &mut line)?;
                }
                self.refuse(
                    &skeleton.finish(),
                    rpc::INVALID_REQUEST,
                    &format!("The message is larger than {} MiB. Send less.", INCOMING_LIMIT / MIB),
                );
                continue;
            }
            let text = String::from_utf8_lossy(&line);
            match rpc::parse(text.trim_start_matches('\u{feff}')) {
                Some(call) if call.get("method").is_some() => drop(calls.blocking_send(call)),
                Some(mut response) if response.is_object() => {
                    self.deliver(&response["id"].take(), response["result"].take())
                }
                Some(_) => self.refuse("", rpc::INVALID_REQUEST, "Send one JSON-RPC object on each line."),
                None if text.trim().is_empty() => {}
                None => self.refuse(&text, PARSE_ERROR, "The line is not JSON, or is nested too deeply."),
            }
        }
    }

    fn deliver(&self, id: &Value, result: Value) {
        if let Some(reply) = id.as_u64().and_then(|id| lock(&self.asked).waiting.remove(&id)) {
            drop(reply.send(result));
        }
    }

    fn refuse(&self, message: &str, code: i64, problem: &str) {
        let id = match rpc::waiting(message) {
            Some(rpc::Waiting::Receiver(id)) => return self.deliver(&id, Value::Null),
            Some(rpc::Waiting::Sender(id)) => id,
            None => Value::Null,
        };
        drop(self.output.blocking_send(rpc::line(&rpc::error(&id, code, problem))));
    }
}
