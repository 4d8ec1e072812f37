//! Runs the calls of one client. It uses threads, since the host starts no async runtime, and has none while it is idle.
//!
//! Each call has a supervising thread, which waits for the call's turn, starts its handler on a second thread, and gives
//! the answer. So a cancel or a deadline is answered at once, whatever the handler does.

use std::{
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use dexly_base::process::{Budget, Lease, lock};
use dexly_schema::tools::ToolDescription;
use serde_json::Value;

use crate::tool::{Answer, Call, Handler, Tool};

#[cfg(test)]
mod tests;

/// Handlers that run side by side. Later calls wait in their order. A handler that outlasts its call keeps its place.
const RUNNING_LIMIT: usize = 4;
/// Calls whose answer has not been delivered. One more is refused.
const UNANSWERED_LIMIT: usize = 256;

pub struct CallRequest {
    /// Chosen by the client.
    pub id: String,
    pub session: String,
    pub tool: String,
    pub input: Value,
}

/// Why a call has no result, in words for the model.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("there is no such tool; the tools are {}", .known.join(", "))]
    UnknownTool { known: Vec<String> },
    #[error("another unanswered call has this id")]
    DuplicateId,
    #[error("{UNANSWERED_LIMIT} calls are unanswered; wait for some, and call again")]
    TooManyCalls,
    #[error("the call was cancelled")]
    Cancelled,
    #[error("the call took longer than {0:?} and was stopped; ask for less, or try again")]
    TimedOut(Duration),
    #[error("{0}")]
    FromHandler(String),
}

pub type Outcome = Result<Answer, Failure>;

pub struct ToolService {
    tools: Vec<Tool>,
    unanswered: Budget,
    board: Arc<CallBoard>,
}

#[derive(Default)]
struct CallBoard {
    calls: Mutex<Calls>,
    changed: Condvar,
}

#[derive(Default)]
struct Calls {
    /// In the order of their arrival.
    open: Vec<OpenCall>,
    running_handlers: usize,
    /// A client may use an id again while the earlier call's handler still runs, so calls also have a serial number.
    last_serial: u64,
}

struct OpenCall {
    serial: u64,
    id: String,
    session: String,
    phase: Phase,
}

enum Phase {
    Waiting,
    Running,
    Ended(Outcome),
}

impl ToolService {
    pub fn new(tools: Vec<Tool>) -> Self {
        Self { tools, unanswered: Budget::new(UNANSWERED_LIMIT), board: Arc::default() }
    }

    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    pub fn descriptions(&self) -> Vec<ToolDescription> {
        self.tools.iter().map(|tool| tool.description.clone()).collect()
    }

    /// `answer` is called exactly once, and may wait for a slow client. A call that is refused is answered on this thread.
    pub fn start(&self, request: CallRequest, answer: impl FnOnce(Outcome) + Send + 'static) {
        match self.admit(request) {
            Ok((supervisor, lease)) => {
                thread::spawn(move || {
                    answer(supervisor.run());
                    drop(lease);
                });
            }
            Err(failure) => answer(Err(failure)),
        }
    }

    /// A call that has ended is left alone. Like the other two ways to cancel, this never waits.
    pub fn cancel(&self, id: &str) {
        self.cancel_where(|call| call.id == id);
    }

    pub fn cancel_session(&self, session: &str) {
        self.cancel_where(|call| call.session == session);
    }

    pub fn cancel_all(&self) {
        self.cancel_where(|_| true);
    }

    fn cancel_where(&self, matches: impl Fn(&OpenCall) -> bool) {
        for call in lock(&self.board.calls).open.iter_mut().filter(|call| matches(call)) {
            call.end(Err(Failure::Cancelled));
        }
        self.board.changed.notify_all();
    }

    fn admit(&self, request: CallRequest) -> Result<(Supervisor, Lease), Failure> {
        let CallRequest { id, session, tool, input } = request;
        let Some(tool) = self.tools.iter().find(|known| known.description.name == tool) else {
            let known = self.tools.iter().map(|known| known.description.name.clone()).collect();
            return Err(Failure::UnknownTool { known });
        };
        let mut calls = lock(&self.board.calls);
        if calls.open.iter().any(|call| call.id == id) {
            return Err(Failure::DuplicateId);
        }
        if !self.unanswered.has_room() {
            return Err(Failure::TooManyCalls);
        }
        calls.last_serial += 1;
        let serial = calls.last_serial;
        calls.open.push(OpenCall { serial, id, session: session.clone(), phase: Phase::Waiting });
        let deadline = Instant::now() + tool.deadline;
        let supervisor = Supervisor {
            board: Arc::clone(&self.board),
            serial,
            handler: Arc::clone(&tool.handler),
            time_limit: tool.deadline,
            call: Arc::new(Call { session, input, deadline, has_ended: Arc::<AtomicBool>::default() }),
        };
        Ok((supervisor, self.unanswered.lease(1)))
    }
}

impl OpenCall {
    fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended(_))
    }

    /// The first outcome stands.
    fn end(&mut self, outcome: Outcome) {
        if !self.has_ended() {
            self.phase = Phase::Ended(outcome);
        }
    }
}

impl Calls {
    fn find(&mut self, serial: u64) -> Option<&mut OpenCall> {
        self.open.iter_mut().find(|call| call.serial == serial)
    }

    fn has_ended(&mut self, serial: u64) -> bool {
        self.find(serial).is_none_or(|call| call.has_ended())
    }

    fn may_run(&self, serial: u64) -> bool {
        let next = self.open.iter().find(|call| matches!(call.phase, Phase::Waiting));
        self.running_handlers < RUNNING_LIMIT && next.is_some_and(|call| call.serial == serial)
    }

    /// Returns the call's outcome, if it has one.
    fn remove(&mut self, serial: u64) -> Option<Outcome> {
        let index = self.open.iter().position(|call| call.serial == serial)?;
        match self.open.remove(index).phase {
            Phase::Ended(outcome) => Some(outcome),
            Phase::Waiting | Phase::Running => None,
        }
    }
}

struct Supervisor {
    board: Arc<CallBoard>,
    serial: u64,
    handler: Handler,
    time_limit: Duration,
    call: Arc<Call>,
}

impl Supervisor {
    fn run(self) -> Outcome {
        let serial = self.serial;
        let mut calls = self.wait_until(|calls| calls.has_ended(serial) || calls.may_run(serial));
        if calls.may_run(serial) && Instant::now() < self.call.deadline {
            calls.running_handlers += 1;
            if let Some(call) = calls.find(serial) {
                call.phase = Phase::Running;
            }
            drop(calls);
            // The next call in line may run too.
            self.board.changed.notify_all();
            self.start_handler();
            calls = self.wait_until(|calls| calls.has_ended(serial));
        }
        let outcome = calls.remove(serial);
        drop(calls);
        self.call.has_ended.store(true, Relaxed);
        self.board.changed.notify_all();
        outcome.unwrap_or(Err(Failure::TimedOut(self.time_limit)))
    }

    /// Also returns at the deadline.
    fn wait_until(&self, is_reached: impl Fn(&mut Calls) -> bool) -> MutexGuard<'_, Calls> {
        let time_left = self.call.deadline.saturating_duration_since(Instant::now());
        let waited =
            self.board.changed.wait_timeout_while(lock(&self.board.calls), time_left, |calls| !is_reached(calls));
        let (calls, _timeout) = waited.unwrap_or_else(PoisonError::into_inner);
        calls
    }

    fn start_handler(&self) {
        let board = Arc::clone(&self.board);
        let handler = Arc::clone(&self.handler);
        let call = Arc::clone(&self.call);
        let serial = self.serial;
        thread::spawn(move || {
            let outcome = handler(&call).map_err(|error| Failure::FromHandler(format!("{error:#}")));
            let mut calls = lock(&board.calls);
            calls.running_handlers -= 1;
            if let Some(open) = calls.find(serial) {
                open.end(outcome);
            }
            board.changed.notify_all();
        });
    }
}
