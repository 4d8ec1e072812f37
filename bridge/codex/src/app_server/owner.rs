//! The one task that receives the messages of a thread and its sub-agents, from its opening to its end.
//!
//! Its loop never waits for Codex, whose answers come behind the messages that wait for this loop.

use std::{sync::Arc, time::Instant};

use dexly_base::{process::lock, wire::rpc::Call};
use dexly_schema::{
    Params,
    codex::{
        AgentNotification, ItemCompletedNotification, ThreadGoal, ThreadGoalStatus, ThreadItem,
        ThreadSettingsUpdatedNotification, Turn, TurnCompletedNotification, TurnStartedNotification, TurnStatus,
    },
    extensions::StopCause,
};
use serde::Deserialize;
use tokio::{sync::mpsc, task, time};

use super::{
    activity::{Activity, Verdict},
    control::{Control, modify},
    event::{Event, Observer, Source},
    form::Aside,
    items::{Completion, Scope},
    open_questions::OpenQuestions,
    overwrites,
    question::{Question, Topic},
    router::Incoming,
    sub_agent_turns::SubAgentTurns,
    sub_agents::TurnId,
};

struct Owner<O> {
    control: Control,
    observer: Arc<O>,
    questions: OpenQuestions,
    sub_agent_turns: SubAgentTurns,
    /// As Codex reported it last. It repeats the report as the goal's use of tokens grows.
    goal: Option<ThreadGoal>,
}

/// What a newer Codex adds to an agent's message.
#[derive(Deserialize)]
struct MessageWithAsides {
    questions: Vec<Aside>,
}

enum Wake {
    Message(Incoming),
    Tick,
    End,
}

pub async fn own(control: Control, observer: Arc<impl Observer>, mut incoming: mpsc::Receiver<Incoming>) {
    let mut owner = Owner {
        control,
        observer,
        questions: OpenQuestions::default(),
        sub_agent_turns: SubAgentTurns::default(),
        goal: None,
    };
    loop {
        match next_wake(&mut incoming, owner.observer.next_tick()).await {
            Wake::Message(message) => owner.handle(message).await,
            Wake::Tick => owner.observer.event(Source::default(), Event::Tick).await,
            Wake::End => return owner.close().await,
        }
    }
}

async fn next_wake(incoming: &mut mpsc::Receiver<Incoming>, tick: Option<Instant>) -> Wake {
    let next_message = async { incoming.recv().await.map_or(Wake::End, Wake::Message) };
    match tick {
        // A steady stream of messages must not hold it up.
        Some(due) if due <= Instant::now() => Wake::Tick,
        Some(due) => time::timeout_at(due.into(), next_message).await.unwrap_or(Wake::Tick),
        None => next_message.await,
    }
}

impl<O: Observer> Owner<O> {
    async fn handle(&mut self, message: Incoming) {
        match message {
            Incoming::Broadcast(call) => self.on_notification(&call).await,
            Incoming::Notification { thread, call } if thread == self.control.id => self.on_notification(&call).await,
            Incoming::Notification { thread, call } => self.on_sub_agent_notification(&thread, &call).await,
            Incoming::Question { thread, question } => self.on_question(&thread, *question),
            Incoming::Lost { method } => self.on_lost(&method).await,
            Incoming::Abandon { scope, done } => {
                self.abandon(&scope, None).await;
                let _ = done.send(());
            }
        }
    }

    async fn on_notification(&mut self, call: &Call<'_>) {
        // These three count even if the rest of them cannot be read.
        match call.method.as_str() {
            ThreadSettingsUpdatedNotification::METHOD => {
                self.change_or_interrupt(|activity| activity.access_reported(call.param("threadSettings")));
            }
            TurnStartedNotification::METHOD => {
                if let Some(TurnId { id }) = call.param("turn") {
                    self.change_or_interrupt(|activity| activity.turn_started(id));
                }
            }
            TurnCompletedNotification::METHOD => self.on_turn_end(call.param("turn")).await,
            _ => self.on_other_notification(call).await,
        }
    }

    async fn on_other_notification(&mut self, call: &Call<'_>) {
        let turn_id = call.param::<String>("turnId");
        let source = Source { turn_id: turn_id.as_deref(), sub_agent: None };
        match call.decode() {
            Ok(AgentNotification::ThreadGoalUpdated(updated)) => self.on_goal(source, Some(updated.goal)).await,
            Ok(AgentNotification::ThreadGoalCleared(_)) => self.on_goal(source, None).await,
            Ok(AgentNotification::ServerRequestResolved(resolved)) => self.questions.withdraw(&resolved),
            Ok(notification) => {
                let Some(event) = Event::of(notification) else { return };
                let is_agent_message = matches!(event, Event::Completed(ThreadItem::AgentMessage { .. }));
                if let Event::Completed(ThreadItem::UserMessage { .. }) = event {
                    self.control.change(Activity::input_stored);
                }
                self.pass_on(&self.control.id.clone(), source, event).await;
                if is_agent_message && let Some(MessageWithAsides { questions }) = call.param("item") {
                    self.questions.ask_aside(questions, self.control.clone(), Arc::clone(&self.observer));
                }
            }
            Err(_) if call.method == ItemCompletedNotification::METHOD => {
                self.observer.event(source, Event::Unreadable).await;
            }
            Err(_) => {}
        }
    }

    async fn on_sub_agent_notification(&mut self, thread: &str, call: &Call<'_>) {
        let Ok(notification) = call.decode() else { return };
        let label = lock(&self.control.server.routes).sub_agents.label_of(thread);
        let source = Source { turn_id: None, sub_agent: Some(&label) };
        match notification {
            AgentNotification::TurnStarted(started) => {
                let event = self.sub_agent_turns.start(thread, started.turn.id);
                if self.control.activity().stop_cause().is_some() {
                    let control = self.control.clone();
                    tokio::spawn(async move { control.server.stop_sub_agents(&control.id).await });
                }
                self.observer.event(source, event).await;
            }
            AgentNotification::TurnCompleted(completed) => {
                self.abandon(&Scope::Turn(thread.to_owned()), Some(completed.turn.status)).await;
                if completed.turn.status != TurnStatus::Completed {
                    self.stop_commands_of(thread);
                }
                if let Some(event) = self.sub_agent_turns.end(thread, completed.turn) {
                    self.observer.event(source, event).await;
                }
            }
            AgentNotification::ServerRequestResolved(resolved) => self.questions.withdraw(&resolved),
            other => match Event::of(other) {
                Some(Event::Completed(ThreadItem::AgentMessage { text, .. })) => {
                    self.sub_agent_turns.note_message(thread, text);
                }
                Some(event) if event.concerns_the_user() => self.pass_on(thread, source, event).await,
                _ => {}
            },
        }
    }

    /// For a sub-agent whose turn was stopped or has failed.
    fn stop_commands_of(&self, thread: &str) {
        let control = self.control.clone();
        let thread = thread.to_owned();
        tokio::spawn(async move {
            control.server.stop_commands_but(&thread, &[]).await;
            control.end_items(Scope::Thread(thread)).await;
        });
    }

    fn on_question(&mut self, thread: &str, mut question: Question) {
        if let Topic::Approval(approval) = &mut question.topic {
            self.control.items.borrow().explain(thread, approval);
        }
        self.questions.ask(question, &self.control, Arc::clone(&self.observer));
    }

    async fn on_lost(&self, method: &str) {
        let is_idle = self.control.activity().is_idle();
        match method {
            TurnCompletedNotification::METHOD => self.change_or_interrupt(Activity::turn_end_lost),
            ItemCompletedNotification::METHOD if !is_idle => {
                self.observer.event(Source::default(), Event::Unreadable).await;
            }
            _ => {}
        }
    }

    async fn on_turn_end(&mut self, turn: Option<Turn>) {
        self.questions.withdraw_asides();
        self.abandon(&Scope::Turn(self.control.id.clone()), turn.as_ref().map(|turn| turn.status)).await;
        self.control.change(|activity| activity.turn_ended(turn));
    }

    async fn on_goal(&mut self, source: Source<'_>, goal: Option<ThreadGoal>) {
        let is_active = goal.as_ref().is_some_and(|goal| goal.status == ThreadGoalStatus::Active);
        // The observer is told first, since the change of the activity may end the work.
        if let Some(goal) = &goal {
            let is_repeat =
                self.goal.as_ref().is_some_and(|last| last.status == goal.status && last.objective == goal.objective);
            if !is_repeat {
                self.observer.event(source, Event::Goal(goal.clone())).await;
            }
        }
        self.goal = goal;
        if self.control.change(|activity| activity.goal_reported(is_active)) == Verdict::Stop {
            let control = self.control.clone();
            tokio::spawn(async move { control.wind_down().await });
        }
    }

    async fn pass_on(&mut self, thread: &str, source: Source<'_>, event: Event) {
        let event = match event {
            Event::Started(ref item) => {
                self.note_start(thread, source, item).await;
                event
            }
            Event::Completed(ThreadItem::Unrecognized(item)) if item["type"] == "agentMessage" => Event::Unreadable,
            Event::Completed(item) => {
                let control = &self.control;
                let completion =
                    modify(&control.items, |items| items.complete(&item, &control.id, &control.activity()));
                match (completion, item) {
                    (Completion::Late, _) => return,
                    (Completion::Stopped(cause), ThreadItem::CommandExecution { id, aggregated_output, .. }) => {
                        Event::Stopped { id, cause, output: aggregated_output }
                    }
                    (_, item) => Event::Completed(item),
                }
            }
            // The sandbox that Codex misses is for commands, and this thread runs none.
            Event::Notice(notice) if self.control.host_tools.is_some() && notice.title.contains("bubblewrap") => return,
            // Every thread gets the account's limits, but they are news only where a turn runs.
            Event::Limits(_) if !self.control.is_running() => return,
            event => event,
        };
        self.observer.event(source, event).await;
    }

    async fn note_start(&self, thread: &str, source: Source<'_>, item: &ThreadItem) {
        let mut overwritten = Vec::new();
        if let ThreadItem::FileChange { id, changes, .. } = item {
            let changes = changes.clone();
            overwritten = task::spawn_blocking(move || overwrites::find(&changes)).await.unwrap_or_default();
            if !overwritten.is_empty() {
                self.observer
                    .event(source, Event::Overwrites { item_id: id.clone(), files: overwritten.clone() })
                    .await;
            }
        }
        let work_number = self.control.activity().work_number();
        modify(&self.control.items, |items| items.start(thread, work_number, item, overwritten));
    }

    fn change_or_interrupt(&self, transition: impl FnOnce(&mut Activity) -> Verdict) {
        if self.control.change(transition) == Verdict::Stop {
            let control = self.control.clone();
            tokio::spawn(async move { control.interrupt().await });
        }
    }

    /// `turn_status` is of the turn whose end is the reason, if one is.
    async fn abandon(&self, scope: &Scope, turn_status: Option<TurnStatus>) {
        let by_turn = match turn_status {
            Some(TurnStatus::Interrupted) => StopCause::Cancelled,
            _ => StopCause::TurnEnded,
        };
        let cause = self.control.activity().stop_cause().unwrap_or(by_turn);
        let ids = modify(&self.control.items, |items| items.abandon(scope));
        self.report_stopped(ids, cause).await;
    }

    async fn report_stopped(&self, ids: Vec<String>, cause: StopCause) {
        for id in ids {
            self.observer.event(Source::default(), Event::Stopped { id, cause, output: None }).await;
        }
    }

    async fn close(mut self) {
        self.questions.withdraw_all();
        if !self.control.server.is_running() {
            self.control.expect_stop(StopCause::CodexEnded);
        }
        let cause = self.control.activity().stop_cause().unwrap_or(StopCause::SessionClosed);
        let mut open = modify(&self.control.items, |items| items.abandon(&Scope::All));
        open.extend(self.sub_agent_turns.abandon_all());
        self.report_stopped(open, cause).await;
        self.control.change(Activity::close);
    }
}
