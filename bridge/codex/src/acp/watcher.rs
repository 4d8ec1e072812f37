//! Shows a session's thread to the client, and puts its questions to the user, for as long as the session is open.

use std::{
    mem,
    pin::pin,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use dexly_base::process::{lock, random_token};
use dexly_schema::{
    acp::{RequestPermissionResponse, SessionNotification, SessionUpdate},
    codex::ThreadItem,
};
use tokio::sync::{Notify, SetOnce};

use super::{
    client::Client,
    deliveries::{Message, SentMessages, UsedIds},
    noting::note_of,
    translate::{
        elicitation,
        history::Replayed,
        permission::{self, Offer},
        updates::{Updates, turn_meta},
    },
};
use crate::app_server::{Approval, Decision, Event, Form, NoteFile, Notice, Observer, Reply, Source, Withdrawal};

pub struct Watcher {
    client: Arc<Client>,
    /// Set once the client knows the session.
    session_id: SetOnce<String>,
    /// Updates that wait for that. They are few: before its first prompt a thread only warns, and repeats are left out.
    early_updates: Mutex<Vec<SessionUpdate>>,
    pub updates: Mutex<Updates>,
    pub sent: Mutex<SentMessages>,
    pub used_ids: Mutex<UsedIds>,
    /// Set once the thread is open, in a profile that has a store.
    pub note_file: SetOnce<NoteFile>,
    /// The user has allowed something for the session, which Codex remembers for as long as the thread is loaded.
    pub has_session_approval: AtomicBool,
    skills_changed: Notify,
    closed: SetOnce<()>,
}

impl Watcher {
    pub fn new(client: Arc<Client>, cwd: &str) -> Self {
        let updates = Updates::new(client.abilities(), cwd, &random_token()[..8]).into();
        Self {
            client,
            session_id: SetOnce::new(),
            early_updates: Mutex::default(),
            updates,
            sent: Mutex::default(),
            used_ids: Mutex::default(),
            note_file: SetOnce::new(),
            has_session_approval: AtomicBool::new(false),
            skills_changed: Notify::new(),
            closed: SetOnce::new(),
        }
    }

    /// False if the client knew the session already.
    pub async fn announce(&self, id: &str) -> bool {
        let is_first = self.session_id.set(id.to_owned()).is_ok();
        let early = mem::take(&mut *lock(&self.early_updates));
        self.send(None, early).await;
        is_first
    }

    pub fn close(&self) {
        let _ = self.closed.set(());
    }

    /// False once the session has closed.
    pub async fn next_change_of_skills(&self) -> bool {
        tokio::select! {
            biased;
            () = self.closed.wait() => false,
            () = self.skills_changed.notified() => true,
        }
    }

    pub async fn send(&self, turn_id: Option<&str>, updates: impl IntoIterator<Item = SessionUpdate>) {
        let Some(id) = self.session_id.get() else {
            lock(&self.early_updates).extend(updates);
            return;
        };
        for update in updates.into_iter().collect::<Vec<_>>() {
            self.client.notify(notification(id, turn_id, update)).await;
        }
    }

    /// Sends what `change` makes.
    pub async fn show(&self, change: impl FnOnce(&mut Updates) -> Vec<SessionUpdate>) {
        let updates = change(&mut lock(&self.updates));
        self.send(None, updates).await;
    }

    pub async fn tell(&self, notice: Notice) {
        self.show(|updates| updates.tell(notice)).await;
    }

    pub async fn set_title(&self, title: String) {
        self.show(|updates| updates.set_title(title)).await;
    }

    pub async fn replay(&self, id: &str, history: Vec<Replayed>) {
        for Replayed { turn_id, updates } in history {
            for update in updates {
                self.client.notify(notification(id, turn_id.as_deref(), update)).await;
            }
        }
    }

    /// A request for permission must name a tool call that the client has, so one is announced if need be.
    pub async fn ask_permission(&self, offer: Offer, withdrawn: impl Future) -> Decision {
        let mut withdrawn = pin!(withdrawn);
        let Some(session_id) = self.announced(&mut withdrawn).await else { return Decision::Decline };
        let known = lock(&self.updates).open_call(offer.call.tool_call_id.as_str());
        let is_own = known.is_none();
        let call = known.unwrap_or_else(|| offer.call.clone());
        if is_own {
            self.send(None, [SessionUpdate::ToolCall(call.clone())]).await;
        }
        let request = offer.request(session_id, call);
        let answer: Option<RequestPermissionResponse> = self.client.ask(request, withdrawn).await;
        let decision = answer.map_or(Decision::Decline, |answer| offer.decision(&answer.outcome));
        if is_own {
            self.send(None, [permission::settled(&offer.call, decision)]).await;
        }
        decision
    }

    /// The session's id, unless `withdrawn` comes first.
    async fn announced(&self, withdrawn: impl Future) -> Option<&String> {
        tokio::select! {
            biased;
            id = self.session_id.wait() => Some(id),
            _ = withdrawn => None,
        }
    }

    async fn decline_unanswered(&self, form: &Form) -> Reply {
        if !form.is_aside {
            self.tell(Notice::warning("Codex got no answer to a question", Some(form.line()))).await;
        }
        Reply::Decline
    }
}

impl Observer for Watcher {
    async fn event(&self, source: Source<'_>, event: Event) {
        if let Event::SkillsChanged = event {
            return self.skills_changed.notify_one();
        }
        let delivered = match &event {
            Event::Completed(ThreadItem::UserMessage { client_id: Some(id), .. }) => {
                lock(&self.sent).waiting_with_id(id)
            }
            Event::CommandAccepted => lock(&self.sent).prompt(),
            _ => None,
        };
        self.note(note_of(&event).as_slice()).await;
        let updates = lock(&self.updates).translate(source, event, Instant::now());
        self.send(source.turn_id, updates).await;
        if let Some(message) = delivered {
            self.confirm(&message, source.turn_id).await;
        }
    }

    async fn approve(&self, approval: Approval, withdrawal: Withdrawal) -> Decision {
        let spare_id = lock(&self.updates).own_id("approval");
        let decision = self.ask_permission(Offer::of(approval, spare_id), withdrawal).await;
        if decision == Decision::AllowForSession {
            self.has_session_approval.store(true, Relaxed);
        }
        decision
    }

    async fn ask(&self, form: Form, mut withdrawal: Withdrawal) -> Reply {
        let Some(session_id) = self.announced(&mut withdrawal).await else { return Reply::Decline };
        let Some(request) = elicitation::of_form(&form, session_id, self.client.abilities()) else {
            return self.decline_unanswered(&form).await;
        };
        match self.client.ask(request, withdrawal).await {
            Some(reply) => reply,
            None => self.decline_unanswered(&form).await,
        }
    }

    fn expect_answer(&self, text: &str) -> Option<String> {
        let message = Message::new(None, text);
        lock(&self.sent).add_steering(&message).then(|| message.id.clone())
    }

    fn next_tick(&self) -> Option<Instant> {
        lock(&self.updates).next_tick()
    }
}

fn notification(session: &str, turn_id: Option<&str>, update: SessionUpdate) -> SessionNotification {
    SessionNotification { meta: turn_meta(turn_id), session_id: session.to_owned().into(), update }
}
