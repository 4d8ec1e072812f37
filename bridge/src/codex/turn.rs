//! Runs one turn.

use std::{collections::HashMap, pin::pin, time::Duration};

use anyhow::{Result, anyhow, bail};
use dexly_schema::{Params, codex::*};
use futures::{
    FutureExt, StreamExt,
    future::{AbortHandle, Fuse, FusedFuture, abortable},
    stream::FuturesUnordered,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{sync::mpsc, time};

use super::{Approval, Decision, Grant, Server, SignInRequired, access::Reported, router::Incoming};
use crate::process::lock;

/// Messages that wait for a slow observer before Codex has to.
const BACKLOG: usize = 256;
/// Codex refuses an interrupt that comes before the turn has really begun, so it is repeated.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(250);
const INTERRUPT_TRIES: usize = 40;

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
            let (method, params) = match message {
                Incoming::Notification { method, params } => (method, params),
                Incoming::Question(mut question) => {
                    let (key, mut approval) = (question.id.to_string(), question.approval.clone());
                    approval.summary +=
                        approval.item_id.as_ref().and_then(|item| tracker.changes.get(item)).map_or("", String::as_str);
                    let (asking, withdraw) =
                        abortable(async move { question.decision = observer.approve(approval).await });
                    tracker.questions.insert(key, withdraw);
                    approvals.push(asking);
                    continue;
                }
                Incoming::Lost => bail!("a turn's end was too large to read; ask for less output"),
            };
            // A command that an earlier turn left running still reports to this thread.
            let of_turn = params["turnId"].as_str().or(params["turn"]["id"].as_str());
            if of_turn.zip(turn_id.as_deref()).is_some_and(|(theirs, ours)| theirs != ours) {
                continue;
            }
            let of_turn = of_turn.map(str::to_owned).or_else(|| turn_id.clone());
            match method.as_str() {
                TurnCompletedNotification::METHOD => {
                    break serde_json::from_value::<TurnCompletedNotification>(params)?.turn;
                }
                ServerRequestResolvedNotification::METHOD => {
                    tracker.questions.remove(&params["requestId"].to_string()).iter().for_each(AbortHandle::abort)
                }
                ThreadSettingsUpdatedNotification::METHOD => {
                    let reported = Reported::deserialize(&params["threadSettings"]).ok();
                    failure = failure.or(grant.current.check(reported.as_ref(), &grant.cwd).err());
                }
                _ => {
                    let Some(event) = read_event(&method, params) else { continue };
                    tracker.note(&event);
                    observer.event(of_turn.as_deref(), event).await;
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
        for _ in 0..INTERRUPT_TRIES {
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

fn read_event(method: &str, params: Value) -> Option<Event> {
    fn read<T: DeserializeOwned>(params: Value, event: impl FnOnce(T) -> Event) -> Option<Event> {
        serde_json::from_value(params).ok().map(event)
    }
    match method {
        AgentMessageDeltaNotification::METHOD => {
            read(params, |AgentMessageDeltaNotification { item_id, delta, .. }| Event::Text { item_id, delta })
        }
        ReasoningTextDeltaNotification::METHOD => {
            read(params, |ReasoningTextDeltaNotification { item_id, delta, .. }| Event::Reasoning { item_id, delta })
        }
        ReasoningSummaryTextDeltaNotification::METHOD => {
            read(params, |ReasoningSummaryTextDeltaNotification { item_id, delta, .. }| Event::Reasoning {
                item_id,
                delta,
            })
        }
        ReasoningSummaryPartAddedNotification::METHOD if params["summaryIndex"] != 0 => {
            read(params, |ReasoningSummaryPartAddedNotification { item_id, .. }| Event::Reasoning {
                item_id,
                delta: "\n\n".to_owned(),
            })
        }
        CommandExecutionOutputDeltaNotification::METHOD => {
            read(params, |CommandExecutionOutputDeltaNotification { item_id, delta, .. }| Event::Output {
                item_id,
                delta,
            })
        }
        McpToolCallProgressNotification::METHOD => {
            read(params, |McpToolCallProgressNotification { item_id, message, .. }| Event::Progress {
                item_id,
                message,
            })
        }
        ItemStartedNotification::METHOD => read(params, |ItemStartedNotification { item, .. }| Event::Started(item)),
        ItemCompletedNotification::METHOD => {
            read(params, |ItemCompletedNotification { item, .. }| Event::Completed(item))
        }
        TurnPlanUpdatedNotification::METHOD => {
            read(params, |TurnPlanUpdatedNotification { plan, .. }| Event::Plan(plan))
        }
        ThreadTokenUsageUpdatedNotification::METHOD => {
            read(params, |ThreadTokenUsageUpdatedNotification { token_usage, .. }| Event::Usage(token_usage))
        }
        _ => None,
    }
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
