//! The one task that receives the messages of a thread and its sub-agents, from its opening to its end.
//!
//! Its loop never waits for Codex, whose answers come behind the messages that wait for this loop.

use std::{
    mem,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use dexly_base::{process::lock, wire::rpc::Call};
use dexly_schema::{
    Params,
    codex::{
        AgentNotification, CommandExecutionStatus, ItemCompletedNotification, PatchApplyStatus, ThreadGoal,
        ThreadGoalStatus, ThreadItem, ThreadSettingsUpdatedNotification, Turn, TurnCompletedNotification,
        TurnStartedNotification, TurnStatus,
    },
    extensions::StopCause,
};
use serde::Deserialize;
use tokio::{sync::mpsc, task, time};

use super::{
    activity::{Activity, ReviewState, Verdict},
    control::{Control, modify},
    event::{Event, Observer, Source},
    form::Aside,
    items::{Completion, PatchEffects, Scope, tool_id},
    links,
    open_questions::OpenQuestions,
    overwrites,
    question::{Question, Topic},
    router::Incoming,
    sub_agent_turns::SubAgentTurns,
    sub_agents::TurnId,
    unreported::{Unreported, Until},
};

struct Owner<O> {
    control: Control,
    observer: Arc<O>,
    questions: OpenQuestions,
    sub_agent_turns: SubAgentTurns,
    /// As Codex reported it last. It repeats the report as the goal's use of tokens grows.
    goal: Option<ThreadGoal>,
    cwd: String,
    unreported: Unreported,
    /// The item of the running review. Codex completes it as the review begins.
    review: Option<ThreadItem>,
}

/// Where a thread works, and where Codex stores it.
pub struct Place {
    pub cwd: String,
    pub file: Option<PathBuf>,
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

pub async fn own(control: Control, place: Place, observer: Arc<impl Observer>, mut incoming: mpsc::Receiver<Incoming>) {
    let runs_commands = control.host_tools.is_none();
    let mut owner = Owner {
        control,
        observer,
        questions: OpenQuestions::default(),
        sub_agent_turns: SubAgentTurns::default(),
        goal: None,
        cwd: place.cwd,
        unreported: Unreported::new(place.file.filter(|_| runs_commands)),
        review: None,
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
            Ok(AgentNotification::Error(report)) if !report.will_retry => {
                self.control.change(|activity| activity.error_reported(&report.error.message));
            }
            Ok(notification) => {
                let Some(event) = Event::of(notification) else { return };
                let Some(event) = self.follow_review(source, event).await else { return };
                if let Event::Started(item) = &event {
                    self.catch_up_before(source, item, call).await;
                }
                let is_agent_message = matches!(event, Event::Completed(ThreadItem::AgentMessage { .. }));
                if let Event::Completed(ThreadItem::UserMessage { .. }) = event {
                    self.control.change(Activity::input_stored);
                }
                self.pass_on(&self.control.id.clone(), source, event, call).await;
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

    /// Makes one tool call of a review, which is open for as long as that runs. Returns the event if it is to be passed on.
    async fn follow_review(&mut self, source: Source<'_>, event: Event) -> Option<Event> {
        match &event {
            Event::Started(item @ ThreadItem::EnteredReviewMode { .. }) => {
                self.control.change(Activity::review_started);
                self.review = Some(item.clone());
            }
            Event::Completed(ThreadItem::EnteredReviewMode { .. }) => return None,
            // Codex's own instructions to the reviewer.
            Event::Completed(ThreadItem::UserMessage { .. }) if self.review.is_some() => return None,
            Event::Completed(ThreadItem::ExitedReviewMode { .. }) => {
                let has_succeeded = {
                    let activity = self.control.activity();
                    activity.review() == ReviewState::Running && activity.stop_cause().is_none()
                };
                if let Some(item) = self.review.take().filter(|_| has_succeeded) {
                    self.complete(source, item).await;
                }
                // Codex ends the reviewer's commands, and reports nothing of that.
                let number = self.control.activity().work_number();
                self.abandon(&Scope::Work { thread: self.control.id.clone(), number }, None).await;
            }
            _ => {}
        }
        Some(event)
    }

    async fn remove_review_folders(&self) {
        let folders = lock(&self.control.review_folders).take();
        if let Some(folders) = folders {
            let _ = task::spawn_blocking(move || folders.remove()).await;
        }
    }

    /// Reports the commands that Codex has left out before `item`.
    async fn catch_up_before(&mut self, source: Source<'_>, item: &ThreadItem, call: &Call<'_>) {
        if let ThreadItem::CommandExecution { id, .. } | ThreadItem::FileChange { id, .. } = item {
            self.unreported.note_reported(id);
        }
        if !matches!(item, ThreadItem::UserMessage { .. })
            && let Some(started) = start_time(call)
        {
            self.report_left_out(source, Until::Time(started)).await;
        }
    }

    async fn report_left_out(&mut self, source: Source<'_>, until: Until) {
        let cwd = self.cwd.clone();
        for command in self.read_file(move |unreported| unreported.take_commands(&until, &cwd)).await {
            let mut started = command.clone();
            if let ThreadItem::CommandExecution { status, exit_code, aggregated_output, .. } = &mut started {
                *status = CommandExecutionStatus::InProgress;
                *exit_code = None;
                *aggregated_output = None;
            }
            self.observer.event(source, Event::Started(started)).await;
            self.observer.event(source, Event::Completed(command)).await;
        }
    }

    async fn read_file<T: Default + Send + 'static>(
        &mut self,
        read: impl FnOnce(&mut Unreported) -> T + Send + 'static,
    ) -> T {
        let mut unreported = mem::take(&mut self.unreported);
        let reading = task::spawn_blocking(move || (read(&mut unreported), unreported));
        let (found, unreported) = reading.await.unwrap_or_default();
        self.unreported = unreported;
        found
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
                Some(event) if event.concerns_the_user() => self.pass_on(thread, source, event, call).await,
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
        if let Some(Turn { id, .. }) = &turn {
            self.report_left_out(Source { turn_id: Some(id), sub_agent: None }, Until::EndOfTurn(id.clone())).await;
        }
        self.review = None;
        if self.control.activity().review() != ReviewState::Requested {
            self.remove_review_folders().await;
        }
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

    async fn pass_on(&mut self, thread: &str, source: Source<'_>, event: Event, call: &Call<'_>) {
        let event = match event {
            Event::Started(ref item) => {
                self.note_start(thread, source, item, call).await;
                event
            }
            Event::Completed(ThreadItem::Unrecognized(item)) if item["type"] == "agentMessage" => Event::Unreadable,
            Event::Completed(item) => return self.complete(source, item).await,
            // The sandbox that Codex misses is for commands, and this thread runs none.
            Event::Notice(notice) if self.control.host_tools.is_some() && notice.title.contains("bubblewrap") => return,
            // Every thread gets the account's limits, but they are news only where a turn runs.
            Event::Limits(_) if !self.control.is_running() => return,
            event => event,
        };
        self.observer.event(source, event).await;
    }

    async fn complete(&mut self, source: Source<'_>, item: ThreadItem) {
        let control = &self.control;
        if control.server.is_being_ended() {
            control.expect_stop(StopCause::CodexEnded);
        }
        let completion = modify(&control.items, |items| items.complete(&item, &control.id, &control.activity()));
        let id = tool_id(&item).unwrap_or_default().to_owned();
        let event = match (completion, item) {
            (Completion::Late, _) => return,
            (Completion::Stopped(cause), ThreadItem::CommandExecution { aggregated_output, .. }) => {
                Event::Stopped { id, cause, output: aggregated_output }
            }
            (Completion::Stopped(cause), _) => Event::Stopped { id, cause, output: None },
            (Completion::Own, item @ ThreadItem::FileChange { status: PatchApplyStatus::Failed, .. }) => {
                let item_id = id.clone();
                if let Some(reason) = self.read_file(move |unreported| unreported.failure_of(&id)).await {
                    self.observer.event(source, Event::PatchFailed { item_id, reason }).await;
                }
                Event::Completed(item)
            }
            (Completion::Own, item) => Event::Completed(item),
        };
        self.observer.event(source, event).await;
    }

    async fn note_start(&self, thread: &str, source: Source<'_>, item: &ThreadItem, call: &Call<'_>) {
        let mut effects = PatchEffects::default();
        if let ThreadItem::FileChange { id, changes, .. } = item {
            let changes = changes.clone();
            let cwd = self.cwd.clone();
            let started = start_time(call).unwrap_or(SystemTime::UNIX_EPOCH);
            let find = move || PatchEffects {
                overwritten: overwrites::find(&changes, started),
                links: links::find(&changes, &cwd),
            };
            effects = task::spawn_blocking(find).await.unwrap_or_default();
            if !effects.overwritten.is_empty() {
                let files = effects.overwritten.clone();
                self.observer.event(source, Event::Overwrites { item_id: id.clone(), files }).await;
            }
        }
        let work_number = self.control.activity().work_number();
        modify(&self.control.items, |items| items.start(thread, work_number, item, effects));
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
        self.remove_review_folders().await;
        self.control.change(Activity::close);
    }
}

fn start_time(item_started: &Call<'_>) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(item_started.param("startedAtMs")?))
}
