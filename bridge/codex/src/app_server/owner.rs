//! The one task that hears a thread and its sub-agents, from its opening to its end.
//!
//! Its loop never waits for Codex, whose answers come behind the messages that wait for this loop.

use std::{collections::HashMap, sync::Arc};

use dexly_base::{
    process::lock,
    wire::rpc::{self, Call},
};
use dexly_schema::{Params, codex::*};
use serde::Deserialize;
use tokio::{
    sync::{mpsc, oneshot},
    time,
};

use super::{
    access::Reported,
    control::{Activity, Control},
    event::{Event, Observer, Source, Withdrawal},
    form::{Aside, Form},
    items::Items,
    notice::Notice,
    question::{Question, Topic},
    router::Incoming,
    sub_agents::TurnName,
};

const UNREADABLE_END: &str = "a turn's end was too large or could not be read; ask for less output";

struct Owner<O> {
    control: Control,
    observer: Arc<O>,
    items: Items,
    /// By Codex's request id. Dropping one withdraws its question.
    questions: HashMap<String, oneshot::Sender<()>>,
    /// The same for questions that Codex does not wait for. They end with the turn.
    asides: Vec<oneshot::Sender<()>>,
    /// By the sub-agent's thread.
    sub_turns: HashMap<String, SubTurn>,
    goal: Option<(ThreadGoalStatus, String)>,
}

struct SubTurn {
    id: String,
    last_words: String,
}

#[derive(Deserialize)]
struct WithAsides {
    questions: Vec<Aside>,
}

pub async fn own(control: Control, observer: Arc<impl Observer>, mut incoming: mpsc::Receiver<Incoming>) {
    let (questions, asides, sub_turns) = Default::default();
    let mut owner = Owner { control, observer, items: Items::default(), questions, asides, sub_turns, goal: None };
    loop {
        let message = match owner.observer.next_tick() {
            Some(due) if due <= time::Instant::now().into_std() => Err(()),
            Some(due) => time::timeout_at(due.into(), incoming.recv()).await.map_err(drop),
            None => Ok(incoming.recv().await),
        };
        match message {
            Ok(Some(message)) => owner.take(message).await,
            Ok(None) => break,
            Err(()) => owner.observer.event(Source::default(), Event::Tick).await,
        }
    }
    owner.close().await;
}

impl<O: Observer> Owner<O> {
    async fn take(&mut self, message: Incoming) {
        match message {
            Incoming::Notification(thread, call) if thread.is_empty() || thread == self.control.id => {
                self.hear(&call).await;
            }
            Incoming::Notification(thread, call) => self.hear_sub_agent(&thread, &call).await,
            Incoming::Question(thread, question) => self.ask(&thread, *question),
            Incoming::Lost(_) if self.control.activity.borrow().is_idle() => {}
            Incoming::Lost(method) => match method.as_str() {
                TurnCompletedNotification::METHOD => self.fail(UNREADABLE_END.into()),
                ItemCompletedNotification::METHOD => self.observer.event(Source::default(), Event::Unreadable).await,
                _ => {}
            },
            Incoming::Abandon(reply) => {
                let work = self.control.activity.borrow().work;
                let items = self.items.abandon_work(&self.control.id, work);
                self.give_up(&items).await;
                drop(reply.send(self.items.ids()));
            }
        }
    }

    async fn hear(&mut self, call: &Call<'_>) {
        let turn_id = call.param::<String>("turnId");
        let source = Source { turn_id: turn_id.as_deref(), sub_agent: None };
        match call.method.as_str() {
            ThreadSettingsUpdatedNotification::METHOD => return self.check_access(call.param("threadSettings")),
            TurnStartedNotification::METHOD => return self.start_turn(call.param("turn")),
            TurnCompletedNotification::METHOD => return self.end_turn(call.param("turn")).await,
            _ => {}
        }
        match call.decode() {
            Ok(AgentNotification::ThreadGoalUpdated(updated)) => self.note_goal(source, Some(updated.goal)).await,
            Ok(AgentNotification::ThreadGoalCleared(_)) => self.note_goal(source, None).await,
            Ok(AgentNotification::ServerRequestResolved(resolved)) => self.withdraw(&resolved),
            Ok(notification) => {
                let Some(event) = Event::of(notification) else { return };
                let is_message = matches!(event, Event::Completed(ThreadItem::AgentMessage { .. }));
                if let Event::Completed(ThreadItem::UserMessage { .. }) = event {
                    self.change(|activity| activity.has_input = true);
                }
                self.pass_on(&self.control.id.clone(), source, event).await;
                if is_message && let Some(WithAsides { questions }) = call.param("item") {
                    self.ask_aside(questions);
                }
            }
            Err(_) if call.method == ItemCompletedNotification::METHOD => {
                self.observer.event(source, Event::Unreadable).await;
            }
            Err(_) => {}
        }
    }

    async fn hear_sub_agent(&mut self, thread: &str, call: &Call<'_>) {
        let label = lock(&self.control.server.routes).sub_agents.label_of(thread);
        let source = Source { turn_id: None, sub_agent: Some(&label) };
        match call.decode() {
            Ok(AgentNotification::TurnStarted(started)) => {
                let id = started.turn.id;
                self.sub_turns.insert(thread.to_owned(), SubTurn { id: id.clone(), last_words: String::new() });
                if self.control.activity.borrow().is_stopped {
                    let control = self.control.clone();
                    tokio::spawn(async move { control.server.stop_sub_agents(&control.id).await });
                }
                self.observer.event(source, Event::SubAgentStarted { id }).await;
            }
            Ok(AgentNotification::TurnCompleted(TurnCompletedNotification { turn, .. })) => {
                let has_succeeded = turn.status == TurnStatus::Completed;
                let items = if has_succeeded { self.items.end_turn(thread) } else { self.items.abandon_thread(thread) };
                self.give_up(&items).await;
                let Some(SubTurn { id, last_words }) = self.sub_turns.remove(thread) else { return };
                let last_words = turn.error.map_or(last_words, |error| error.message);
                self.observer.event(source, Event::SubAgentEnded { id, has_succeeded, last_words }).await;
            }
            Ok(AgentNotification::ServerRequestResolved(resolved)) => self.withdraw(&resolved),
            notification => match notification.ok().and_then(Event::of) {
                Some(Event::Completed(ThreadItem::AgentMessage { text, .. })) => {
                    if let Some(turn) = self.sub_turns.get_mut(thread) {
                        turn.last_words = text;
                    }
                }
                Some(event) if event.concerns_the_user() => self.pass_on(thread, source, event).await,
                _ => {}
            },
        }
    }

    async fn pass_on(&mut self, thread: &str, source: Source<'_>, event: Event) {
        let event = match event {
            Event::Started(ref item) => {
                self.items.start(thread, self.control.activity.borrow().work, item);
                event
            }
            Event::Completed(ThreadItem::Unrecognized(item)) if item["type"] == "agentMessage" => Event::Unreadable,
            Event::Completed(ref item) if !self.items.complete(item) => return,
            // The sandbox that Codex misses is for commands, and this thread runs none.
            Event::Notice(notice) if self.control.host_tools.is_some() && notice.title.contains("bubblewrap") => return,
            // Every thread hears of the account's limits, but they are news only where a turn runs.
            Event::Limits(_) if !self.control.is_running() => return,
            event => event,
        };
        self.observer.event(source, event).await;
    }

    fn change(&self, change: impl FnOnce(&mut Activity)) {
        self.control.activity.send_modify(change);
    }

    fn start_turn(&self, turn: Option<TurnName>) {
        self.change(|activity| activity.running = turn.map(|turn| turn.id));
        let activity = self.control.activity.borrow();
        if !activity.is_owed && !activity.may_continue {
            self.interrupt();
        }
    }

    async fn end_turn(&mut self, turn: Option<Turn>) {
        self.asides.clear();
        let items = self.items.end_turn(&self.control.id);
        self.give_up(&items).await;
        self.change(|activity| {
            if turn.is_none() {
                activity.failure = Some(UNREADABLE_END.into());
            }
            (activity.running, activity.is_owed, activity.ended) = (None, false, turn);
        });
    }

    async fn note_goal(&mut self, source: Source<'_>, goal: Option<ThreadGoal>) {
        let state = goal.as_ref().map(|goal| (goal.status, goal.objective.clone()));
        let is_active = matches!(state, Some((ThreadGoalStatus::Active, _)));
        let is_news = std::mem::replace(&mut self.goal, state) != self.goal;
        if let Some(goal) = goal.filter(|_| is_news) {
            self.observer.event(source, Event::Goal(goal)).await;
        }
        self.change(|activity| activity.has_active_goal = is_active);
        if is_active && !self.control.activity.borrow().may_continue {
            let control = self.control.clone();
            tokio::spawn(async move { control.wind_down().await });
        }
    }

    fn check_access(&self, reported: Option<Reported>) {
        let granted = self.control.activity.borrow().granted.clone();
        let wider = granted.and_then(|(access, roots)| access.check(reported.as_ref(), &roots).err());
        self.change(|activity| (activity.reported, activity.was_too_wide) = (reported, wider.is_some()));
        if let Some(wider) = wider {
            self.fail(wider.to_string());
        }
    }

    fn fail(&self, failure: String) {
        self.change(|activity| activity.failure = Some(failure));
        self.interrupt();
    }

    fn interrupt(&self) {
        let control = self.control.clone();
        tokio::spawn(async move { control.interrupt().await });
    }

    fn ask(&mut self, thread: &str, mut question: Question) {
        if let Topic::Approval(approval) = &mut question.topic {
            self.items.explain(thread, approval);
        }
        let ((withdraw, withdrawal), observer) = (oneshot::channel(), Arc::clone(&self.observer));
        self.questions.retain(|_, withdraw| !withdraw.is_closed());
        self.questions.insert(rpc::text(&question.id), withdraw);
        let tools = self.control.host_tools.clone();
        tokio::spawn(async move { question.put_to(&*observer, tools, withdrawal).await });
    }

    /// The answer joins the running turn.
    fn ask_aside(&mut self, asides: Vec<Aside>) {
        let questions: Vec<_> =
            asides.into_iter().zip(1..).map(|(aside, number)| aside.into_question(number)).collect();
        if questions.is_empty() {
            return;
        }
        let (withdraw, withdrawal): (_, Withdrawal) = oneshot::channel();
        self.asides.push(withdraw);
        let (control, observer) = (self.control.clone(), Arc::clone(&self.observer));
        tokio::spawn(async move {
            let form = Form { is_aside: true, ..Form::of_questions(&questions) };
            let text = observer.ask(form, withdrawal).await.as_message(&questions);
            let input = vec![UserInput::Text { text: text.clone(), text_elements: Vec::new() }];
            if !text.is_empty() && control.steer(input).await.is_err() {
                let notice = Notice::warning("Your answer came too late. Send it as a prompt", Some(text));
                observer.event(Source::default(), Event::Notice(notice)).await;
            }
        });
    }

    fn withdraw(&mut self, resolved: &ServerRequestResolvedNotification) {
        self.questions.remove(&rpc::text(&resolved.request_id));
    }

    async fn give_up(&self, ids: &[String]) {
        for id in ids {
            self.observer.event(Source::default(), Event::Abandoned(id.clone())).await;
        }
    }

    async fn close(mut self) {
        (self.questions, self.asides) = Default::default();
        let mut open = self.items.abandon_all();
        open.extend(self.sub_turns.drain().map(|(_, turn)| turn.id));
        self.give_up(&open).await;
        self.change(|activity| (activity.running, activity.is_owed, activity.is_closed) = (None, false, true));
    }
}
