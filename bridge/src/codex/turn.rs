//! Runs one turn.

use std::{collections::HashMap, pin::pin, time::Duration};

use anyhow::{Result, anyhow, bail};
use dexly_schema::{Params, codex::*};
use futures::{
    FutureExt, StreamExt,
    future::{AbortHandle, Fuse, FusedFuture, abortable},
    stream::FuturesUnordered,
};
use serde_json::json;
use tokio::{sync::mpsc, time};

use super::{
    access::Reported,
    approval::{Approval, Decision},
    errors::SignInRequired,
    router::Incoming,
    server::Server,
    sub_agents::TurnName,
    thread::Grant,
};
use crate::{process::lock, wire::rpc};

/// Messages that wait for a slow observer before Codex has to.
const BACKLOG: usize = 256;
/// Codex refuses an interrupt that comes before the turn has really begun, so it is repeated.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(250);

/// What a newer Codex adds is left out, or arrives as an `Unrecognized` item.
#[derive(Debug)]
pub enum Event {
    Text { item_id: String, delta: String },
    Reasoning { item_id: String, delta: String },
    Output { item_id: String, delta: String },
    Progress { item_id: String, message: String },
    Started(ThreadItem),
    Completed(ThreadItem),
    Plan(Vec<TurnPlanStep>),
    Usage(ThreadTokenUsage),
}

pub trait Observer: Sync {
    fn event(&self, turn_id: Option<&str>, event: Event) -> impl Future<Output = ()> + Send;
    /// Dropped if Codex stops waiting for the answer.
    fn approve(&self, approval: Approval) -> impl Future<Output = Decision> + Send;
}

#[derive(Debug)]
pub struct Ending {
    pub turn_id: String,
    pub was_interrupted: bool,
}

/// What the turn's events have shown so far.
#[derive(Default)]
struct Tracker {
    /// The process of each command that is still running, by item.
    commands: HashMap<String, String>,
    /// The files of each change that is under way, by item. The request for approval does not name them.
    changes: HashMap<String, String>,
    questions: HashMap<String, AbortHandle>,
}

impl Server {
    /// A failed turn is an error. The caller runs one turn of a thread at a time.
    pub async fn run_turn(
        &self,
        grant: &Grant,
        params: TurnStartParams,
        observer: &impl Observer,
        cancelled: impl Future<Output = ()>,
    ) -> Result<Ending> {
        let thread_id = params.thread_id.clone();
        let (route, incoming) = mpsc::channel(BACKLOG);
        lock(&self.routes).turns.insert(thread_id.clone(), route);
        let mut tracker = Tracker::default();
        let outcome = self.follow(grant, params, incoming, &mut tracker, observer, cancelled).await;
        lock(&self.routes).turns.remove(&thread_id);
        // An interrupt alone leaves the turn's commands and sub-agents running.
        if !matches!(outcome, Ok(Ending { was_interrupted: false, .. })) {
            for process_id in tracker.commands.into_values() {
                drop(
                    self.call(ThreadBackgroundTerminalsTerminateParams { process_id, thread_id: thread_id.clone() })
                        .await,
                );
            }
            self.stop_sub_agents(&thread_id).await;
        }
        if outcome.as_ref().is_err_and(|error| error.is::<SignInRequired>()) {
            self.retire();
        }
        outcome
    }

    async fn follow(
        &self,
        grant: &Grant,
        params: TurnStartParams,
        mut incoming: mpsc::Receiver<Incoming>,
        tracker: &mut Tracker,
        observer: &impl Observer,
        cancelled: impl Future<Output = ()>,
    ) -> Result<Ending> {
        let thread_id = params.thread_id.clone();
        let (mut start, mut cancelled) = (pin!(self.call(params).fuse()), pin!(cancelled.fuse()));
        let (mut interrupt, mut approvals) = (pin!(Fuse::terminated()), FuturesUnordered::new());
        let (mut turn_id, mut failure) = (None::<String>, None);
        let turn = loop {
            if let Some(turn_id) = turn_id
                .clone()
                .filter(|_| (cancelled.is_terminated() || failure.is_some()) && interrupt.is_terminated())
            {
                interrupt.set(self.interrupt(TurnInterruptParams { thread_id: thread_id.clone(), turn_id }).fuse());
            }
            // Nothing here waits for Codex while its messages wait for us.
            let message = tokio::select! {
                biased;
                started = &mut start => {
                    turn_id = Some(started?.turn.id);
                    continue;
                }
                () = &mut cancelled => continue,
                () = &mut interrupt => bail!("Codex did not stop the turn when asked to"),
                Some(_) = approvals.next() => continue,
                message = incoming.recv() => message.ok_or_else(|| self.exit_error())?,
            };
            let call = match message {
                Incoming::Notification(call) => call,
                Incoming::Question(mut question) => {
                    let (key, mut approval) = (rpc::text(&question.id), question.approval.clone());
                    approval.summary +=
                        approval.item_id.as_ref().and_then(|item| tracker.changes.get(item)).map_or("", String::as_str);
                    let (asking, withdraw) =
                        abortable(async move { question.decision = observer.approve(approval).await });
                    tracker.questions.insert(key, withdraw);
                    approvals.push(asking);
                    continue;
                }
                Incoming::Lost => bail!("a turn's end was too large or could not be read; ask for less output"),
            };
            // A command that an earlier turn left running still reports to this thread.
            let of_turn = call.param("turnId").or_else(|| call.param("turn").map(|TurnName { id }| id));
            if of_turn.as_ref().zip(turn_id.as_ref()).is_some_and(|(theirs, ours)| theirs != ours) {
                continue;
            }
            if call.method == ThreadSettingsUpdatedNotification::METHOD {
                let reported = call.param::<Reported>("threadSettings");
                failure = failure.or(grant.current.check(reported.as_ref(), &grant.cwd).err());
                continue;
            }
            match call.decode() {
                Ok(AgentNotification::TurnCompleted(completed)) => break completed.turn,
                Err(error) if call.method == TurnCompletedNotification::METHOD => return Err(error.into()),
                Ok(AgentNotification::ServerRequestResolved(resolved)) => {
                    if let Some(question) = tracker.questions.remove(&rpc::text(&resolved.request_id)) {
                        question.abort();
                    }
                }
                notification => {
                    let Some(event) = notification.ok().and_then(event_of) else { continue };
                    tracker.note(&event);
                    observer.event(of_turn.as_deref().or(turn_id.as_deref()), event).await;
                }
            }
        };
        match (failure, turn.status) {
            (Some(failure), _) => Err(failure),
            (_, TurnStatus::Failed) => Err(explain(turn.error)),
            (_, status) => Ok(Ending { turn_id: turn.id, was_interrupted: status == TurnStatus::Interrupted }),
        }
    }

    /// Ends only if Codex does not.
    async fn interrupt(&self, params: TurnInterruptParams) {
        let mut is_accepted = false;
        let started = time::Instant::now();
        while started.elapsed() < self.limits.confirmation {
            let pause = time::sleep(INTERRUPT_INTERVAL);
            is_accepted =
                is_accepted || matches!(time::timeout(INTERRUPT_INTERVAL, self.call(params.clone())).await, Ok(Ok(_)));
            pause.await;
        }
    }
}

impl Tracker {
    fn note(&mut self, event: &Event) {
        match event {
            Event::Started(ThreadItem::CommandExecution { id, process_id: Some(process), .. }) => {
                drop(self.commands.insert(id.clone(), process.clone()))
            }
            Event::Started(ThreadItem::FileChange { id, changes, .. }) => {
                self.changes.insert(
                    id.clone(),
                    changes.iter().flat_map(touched_paths).map(|path| format!("\n{path}")).collect(),
                );
            }
            Event::Completed(ThreadItem::CommandExecution { id, .. } | ThreadItem::FileChange { id, .. }) => {
                self.commands.remove(id);
                self.changes.remove(id);
            }
            _ => {}
        }
    }
}

/// The file that a change is made to, and the one that it is moved to.
pub fn touched_paths(change: &FileUpdateChange) -> impl Iterator<Item = &String> {
    let destination = if let PatchChangeKind::Update { move_path } = &change.kind { move_path.as_ref() } else { None };
    [&change.path].into_iter().chain(destination)
}

fn event_of(notification: AgentNotification) -> Option<Event> {
    use AgentNotification as Heard;
    Some(match notification {
        Heard::ItemAgentMessageDelta(piece) => Event::Text { item_id: piece.item_id, delta: piece.delta },
        Heard::ItemReasoningTextDelta(piece) => Event::Reasoning { item_id: piece.item_id, delta: piece.delta },
        Heard::ItemReasoningSummaryTextDelta(piece) => Event::Reasoning { item_id: piece.item_id, delta: piece.delta },
        Heard::ItemReasoningSummaryPartAdded(part) if part.summary_index != 0 => {
            Event::Reasoning { item_id: part.item_id, delta: "\n\n".to_owned() }
        }
        Heard::ItemCommandExecutionOutputDelta(piece) => Event::Output { item_id: piece.item_id, delta: piece.delta },
        Heard::ItemMcpToolCallProgress(report) => Event::Progress { item_id: report.item_id, message: report.message },
        Heard::ItemStarted(started) => Event::Started(started.item),
        Heard::ItemCompleted(completed) => Event::Completed(completed.item),
        Heard::TurnPlanUpdated(updated) => Event::Plan(updated.plan),
        Heard::ThreadTokenUsageUpdated(updated) => Event::Usage(updated.token_usage),
        _ => return None,
    })
}

fn explain(error: Option<TurnError>) -> anyhow::Error {
    let Some(TurnError { message, codex_error_info: kind, .. }) = error else {
        return anyhow!("Codex's turn failed and gave no reason. Try again.");
    };
    let status = json!(kind).as_object().and_then(|variant| variant.values().next()?["httpStatusCode"].as_u64());
    let advice = match kind {
        _ if kind == Some(CodexErrorInfo::Unauthorized) || status == Some(401) || message.contains("status 401") => {
            return SignInRequired(format!("Codex's sign-in was refused: {message}\nRun `codex login` in a terminal."))
                .into();
        }
        Some(CodexErrorInfo::ContextWindowExceeded) => "Start a new thread.",
        Some(CodexErrorInfo::UsageLimitExceeded) => "Wait for the limit to reset.",
        _ => "Try again; if it fails again, check the model and provider in Codex's config.toml.",
    };
    anyhow!("Codex's turn failed: {message}\n{advice}")
}
