//! The probe's end of the connection. It allows the agent nothing, and keeps every line.

use std::{
    collections::HashSet,
    fmt,
    fs::File,
    io::{Seek, Write},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use dexly_base::{
    process::{self, Launch, Running, Tail},
    recorder::Recorder,
    wire::{
        MIB,
        rpc::{self, RequestId, RpcError},
    },
};
use dexly_schema::{
    Params,
    acp::{
        CancelNotification, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
        SelectedPermissionOutcome,
    },
    codex::TurnCompletedNotification,
};
use serde::Serialize;
use serde_json::Value;

use super::Options;
use crate::{
    agent,
    json::{integer, items, parse, printable},
    record,
};

/// For the agent to store its sessions once its input has ended.
const EXIT_GRACE: Duration = Duration::from_secs(3);
const OUTPUT_LIMIT: usize = 1024 * MIB;

pub enum Answer {
    Result(Value),
    Error(RpcError),
    Silence(Duration),
    /// With the end of its stderr.
    Ended(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    Response(u64),
    TurnEnd,
    Nothing,
}

pub struct Link {
    pub timeout: Duration,
    /// The kinds of `session/update` that have come.
    pub updates: HashSet<String>,
    /// Responses to nothing that we have asked.
    pub stray_responses: usize,
    /// The Codex thread whose turn is awaited. A sub-agent has turns of its own.
    watched_thread: Option<String>,
    completed_turn: Option<Value>,
    /// Whether the checker is to see the lines.
    is_judged: bool,
    launch: Launch,
    agent: Option<Agent>,
    last_id: u64,
    is_cancelling: bool,
    log: File,
    logged: usize,
    recorder: Option<Recorder>,
}

struct Agent {
    child: Arc<dyn Running>,
    input: mpsc::Sender<String>,
    output: mpsc::Receiver<String>,
    stderr: Tail,
}

impl Link {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            timeout: Duration::from_secs(options.timeout.into()),
            updates: HashSet::new(),
            stray_responses: 0,
            watched_thread: None,
            completed_turn: None,
            is_judged: true,
            launch: agent::launch(&options.command)?,
            agent: None,
            last_id: 0,
            is_cancelling: false,
            log: tempfile::tempfile()?,
            logged: 0,
            recorder: options.record.as_deref().map(record::start).transpose()?,
        })
    }

    pub fn restart(&mut self) -> Result<()> {
        self.stop()?;
        let started =
            process::spawn(&self.launch).with_context(|| format!("cannot start {}", self.launch.program.display()))?;
        let process::Started { child, mut stdin, stdout, stderr } = started;
        // An agent that does not read must not hold the probe up.
        let (input, to_write) = mpsc::channel::<String>();
        thread::spawn(move || to_write.iter().try_for_each(|line| stdin.write_all(line.as_bytes())));
        let (deliver, output) = mpsc::sync_channel(1);
        thread::spawn(move || agent::read_lines(stdout, |json| drop(deliver.send(json.to_owned())), |_| Ok(())));
        self.agent = Some(Agent { child, input, output, stderr });
        Ok(())
    }

    /// Returns how the agent ended. What it says on its way out is judged too.
    fn stop(&mut self) -> Result<String> {
        let Some(Agent { child, input, output, stderr }) = self.agent.take() else { return Ok(String::new()) };
        child.record_descendants();
        drop(input);
        let deadline = Instant::now() + EXIT_GRACE;
        let left = || deadline.checked_duration_since(Instant::now());
        while let Some(json) = left().and_then(|left| output.recv_timeout(left).ok()) {
            self.keep("agent", &json)?;
        }
        let status = child.wait(left().unwrap_or_default());
        child.stop();
        let status = status.map_or("it closed its output".to_owned(), |status| status.to_string());
        let stderr = stderr.finish();
        // A stack trace follows its cause.
        let cause = stderr.lines().rfind(|line| line.to_lowercase().contains("error"));
        Ok(match cause.or(stderr.trim_end().lines().next_back()) {
            Some(line) => format!("{status}: {}", printable(line.trim())),
            None => status,
        })
    }

    /// Keeps later connections from the checker.
    pub fn end_judging(&mut self) -> Result<()> {
        self.stop()?;
        self.is_judged = false;
        Ok(())
    }

    pub fn has_ended(&self) -> bool {
        self.agent.is_none()
    }

    /// Returns the transcript.
    pub fn finish(mut self) -> Result<File> {
        self.stop()?;
        if let Some(recorder) = &self.recorder {
            recorder.finish_within(record::FINISH_LIMIT);
        }
        self.log.rewind()?;
        Ok(self.log)
    }

    pub fn call<P: Params>(&mut self, params: &P) -> Result<Answer> {
        self.request(P::METHOD, params)
    }

    /// For a method that is chosen at run time, or params that are wrong on purpose.
    pub fn request(&mut self, method: &str, params: &impl Serialize) -> Result<Answer> {
        let id = self.send(method, params)?;
        let answer = self.wait(Some(id), self.timeout)?;
        // Or the next test would be blamed for an agent that hangs.
        if let Answer::Silence(_) = answer {
            self.stop()?;
        }
        Ok(answer)
    }

    pub fn send(&mut self, method: &str, params: &impl Serialize) -> Result<u64> {
        self.last_id += 1;
        self.is_cancelling = false;
        self.write(&rpc::request(&RequestId::Number(self.last_id.into()), method, params))?;
        Ok(self.last_id)
    }

    pub fn notify(&mut self, method: &str, params: &impl Serialize) -> Result<()> {
        self.is_cancelling = method == CancelNotification::METHOD;
        self.write(&rpc::raw_notification(method, &rpc::text(params)))
    }

    fn write(&mut self, json: &str) -> Result<()> {
        let Some(agent) = &self.agent else { return Ok(()) };
        // An agent that has ended shows as the end of its output.
        let _ = agent.input.send(format!("{json}\n"));
        self.keep("client", json)
    }

    fn keep(&mut self, from: &'static str, json: &str) -> Result<()> {
        self.logged += json.len();
        ensure!(
            self.logged <= OUTPUT_LIMIT,
            "the agent wrote more than {} MiB, so the probe ended",
            OUTPUT_LIMIT / MIB
        );
        if let Some(recorder) = &self.recorder {
            recorder.message(from, json);
        }
        if self.is_judged {
            self.log.write_all(format!("{{\"from\":\"{from}\",\"message\":{json}}}\n").as_bytes())?;
        }
        Ok(())
    }

    /// Call this before a turn starts, as its end may come before the answer to `turn/start`.
    pub fn watch_thread(&mut self, thread: &str) {
        self.watched_thread = Some(thread.to_owned());
        self.completed_turn = None;
    }

    /// Serves Codex until the watched thread's turn has ended. The result is that turn.
    pub fn wait_for_turn(&mut self, limit: Duration) -> Result<Answer> {
        self.serve_until(Awaited::TurnEnd, limit)
    }

    /// Serves the agent until it answers `id`.
    pub fn wait(&mut self, id: Option<u64>, limit: Duration) -> Result<Answer> {
        self.serve_until(id.map_or(Awaited::Nothing, Awaited::Response), limit)
    }

    fn serve_until(&mut self, awaited: Awaited, limit: Duration) -> Result<Answer> {
        let deadline = Instant::now() + limit;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            if let Some(turn) = self.completed_turn.take_if(|_| awaited == Awaited::TurnEnd) {
                return Ok(Answer::Result(turn));
            }
            let json = match self.agent.as_ref().map(|agent| agent.output.recv_timeout(left)) {
                Some(Ok(json)) => json,
                Some(Err(mpsc::RecvTimeoutError::Timeout)) => break,
                _ => return Ok(Answer::Ended(self.stop()?)),
            };
            self.keep("agent", &json)?;
            let mut message = parse(&json).unwrap_or_default();
            let id = integer(&message["id"]).and_then(|id| u64::try_from(id).ok());
            match (message["method"].as_str(), id) {
                (Some(method), _) => self.serve(method, &message)?,
                (None, Some(answered)) if Awaited::Response(answered) == awaited => {
                    return Ok(match message.get("error") {
                        Some(error) => Answer::Error(RpcError::new(
                            integer(&error["code"]).unwrap_or_default(),
                            error["message"].as_str().unwrap_or_default(),
                        )),
                        None => Answer::Result(message["result"].take()),
                    });
                }
                (None, Some(answered)) if answered <= self.last_id => {}
                (None, _) => self.stray_responses += usize::from(message.is_object()),
            }
        }
        Ok(Answer::Silence(limit))
    }

    fn serve(&mut self, method: &str, call: &Value) -> Result<()> {
        self.updates.extend(call["params"]["update"]["sessionUpdate"].as_str().map(printable));
        let is_watched = call["params"]["threadId"].as_str() == self.watched_thread.as_deref();
        if method == TurnCompletedNotification::METHOD && is_watched {
            self.completed_turn = Some(call["params"]["turn"].clone());
        }
        let Some(id) = call.get("id") else { return Ok(()) };
        let id = RequestId::of(id);
        match &id {
            Some(id) if method == RequestPermissionRequest::METHOD => {
                let response = RequestPermissionResponse::new(self.refusal(&call["params"]));
                self.write(&rpc::result(id, &response))
            }
            _ => {
                let error = RpcError::new(RpcError::METHOD_NOT_FOUND, "The probe advertises no capability.");
                self.write(&rpc::error(id.as_ref(), &error))
            }
        }
    }

    /// The request is read as plain JSON, so that one which breaks the schema is answered too.
    fn refusal(&self, request: &Value) -> RequestPermissionOutcome {
        let reject = items(&request["options"]).find(|option| option["kind"] == "reject_once");
        match reject.and_then(|option| option["optionId"].as_str()) {
            Some(id) if !self.is_cancelling => {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(id.to_owned().into()))
            }
            _ => RequestPermissionOutcome::Cancelled,
        }
    }
}

/// Completes a sentence about the request.
impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Result(_) => write!(out, "succeeded"),
            Self::Error(error) => write!(out, "got the error {} ({})", error.code, printable(&error.message)),
            Self::Silence(limit) => write!(out, "got no answer in {} s", limit.as_secs()),
            Self::Ended(how) => write!(out, "got no answer, as the agent ended ({how})"),
        }
    }
}
