//! Ends each of the client's messages as delivered or as not delivered, once, and tells the client which.

use std::{
    mem,
    pin::pin,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use anyhow::{Context, Result};
use dexly_base::process::{lock, random_token};
use dexly_schema::{
    Meta,
    acp::{ContentBlock, SessionInfoUpdate, SessionUpdate},
    extensions::{Delivery, ListDeliveriesRequest, ListDeliveriesResponse, MessageFacts, SessionFacts},
};
use serde_json::{Map, Value};
use tokio::sync::SetOnce;

use super::{agent::Agent, session::Session, watcher::Watcher};
use crate::app_server::{Notice, stored_messages};

/// Starts the id of a message that the client has given none.
const OWN_ID: &str = "dexly-";
/// How much of a message a notice gives back, in bytes.
const QUOTE_LIMIT: usize = 2000;

pub struct Message {
    pub id: String,
    quote: String,
    is_delivered: SetOnce<bool>,
}

/// The messages that the running prompt has given to Codex. Empty while no prompt runs.
#[derive(Default)]
pub struct SentMessages(Vec<Arc<Message>>);

impl Message {
    pub fn of_request(blocks: &[ContentBlock], meta: &Option<Map<String, Value>>) -> Arc<Self> {
        // A client puts what is attached in front of what was typed.
        let typed = blocks.iter().rev().find_map(|block| match block {
            ContentBlock::Text(block) => Some(block.text.as_str()),
            _ => None,
        });
        Self::new(MessageFacts::read(meta).and_then(|facts| facts.message_id), typed.unwrap_or("It has no text"))
    }

    pub fn new(id: Option<String>, text: &str) -> Arc<Self> {
        let start = &text[..text.floor_char_boundary(QUOTE_LIMIT)];
        Arc::new(Self {
            id: id.unwrap_or_else(|| format!("{OWN_ID}{}", random_token())),
            quote: if start.len() < text.len() { format!("{start}…") } else { start.to_owned() },
            is_delivered: SetOnce::new(),
        })
    }

    pub fn is_delivered(&self) -> bool {
        self.is_delivered.get() == Some(&true)
    }

    pub fn was_given_back(&self) -> bool {
        self.is_delivered.get() == Some(&false)
    }

    pub async fn ended(&self) {
        self.is_delivered.wait().await;
    }

    fn has_clients_id(&self) -> bool {
        !self.id.starts_with(OWN_ID)
    }
}

impl SentMessages {
    pub fn begin(&mut self, prompt: &Arc<Message>) {
        self.0 = vec![Arc::clone(prompt)];
    }

    /// False if no prompt runs, whose end could settle it.
    pub fn add_steering(&mut self, message: &Arc<Message>) -> bool {
        let is_prompting = !self.0.is_empty();
        if is_prompting {
            self.0.push(Arc::clone(message));
        }
        is_prompting
    }

    pub fn prompt(&self) -> Option<Arc<Message>> {
        self.0.first().cloned()
    }

    pub fn waiting_with_id(&self, id: &str) -> Option<Arc<Message>> {
        self.0.iter().find(|message| message.id == id && !message.is_delivered.initialized()).cloned()
    }
}

impl Watcher {
    pub async fn confirm(&self, message: &Message, turn_id: Option<&str>) {
        self.settle(message, true, turn_id).await;
    }

    /// For a message whose request is answered with the reason.
    pub async fn refuse(&self, message: &Message) {
        self.settle(message, false, None).await;
    }

    /// For a message that the client shows as sent.
    pub async fn give_back(&self, message: &Message) {
        if self.settle(message, false, None).await && !message.has_clients_id() {
            self.tell(Notice::warning("This message was not sent", Some(message.quote.clone()))).await;
        }
    }

    /// False if it has ended already.
    async fn settle(&self, message: &Message, delivered: bool, turn_id: Option<&str>) -> bool {
        let is_news = message.is_delivered.set(delivered).is_ok();
        if is_news && message.has_clients_id() {
            let delivery = Delivery { message_id: message.id.clone(), delivered, turn_id: turn_id.map(str::to_owned) };
            let meta = SessionFacts { delivery: Some(delivery) }.to_meta();
            self.send(turn_id, [SessionUpdate::SessionInfoUpdate(SessionInfoUpdate { meta, ..Default::default() })])
                .await;
        }
        is_news
    }
}

impl Agent {
    /// Once the prompt's last turn is over, Codex takes in nothing more. So this ends every message but the prompt's own,
    /// and that too if it is delivered.
    pub async fn settle_messages(&self, session: &Session) {
        let sent = mem::take(&mut lock(&session.watcher.sent).0);
        let waiting: Vec<_> = sent.iter().filter(|message| !message.is_delivered.initialized()).collect();
        if !waiting.is_empty() {
            // Codex may have stored one, and been stopped before it said so.
            let stored = stored_in(session).await.unwrap_or_default();
            for message in waiting {
                if let Some(delivery) = stored.iter().find(|delivery| delivery.message_id == message.id) {
                    session.watcher.confirm(message, delivery.turn_id.as_deref()).await;
                }
            }
        }
        for steering in sent.iter().skip(1) {
            session.watcher.give_back(steering).await;
        }
    }

    /// Runs a command's `work`, and notes the command as soon as Codex has accepted it.
    pub async fn noting_command<T>(&self, session: &Session, message: &Message, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        let early_outcome = tokio::select! {
            biased;
            () = message.ended() => None,
            outcome = &mut work => Some(outcome),
        };
        if message.is_delivered() {
            self.note_command(session, message).await;
        }
        match early_outcome {
            Some(outcome) => outcome,
            None => work.await,
        }
    }

    /// For `list_deliveries`, since Codex keeps no id of a command.
    pub async fn note_command(&self, session: &Session, message: &Message) {
        let Some(store) = self.options.choice_store.as_ref().filter(|_| message.has_clients_id()) else { return };
        if let Err(error) = store.add_command(&session.id, &message.id) {
            let title = "That the command has run cannot be stored. After a restart it may show as not sent";
            session.watcher.tell(Notice::warning(title, Some(format!("{error:#}")))).await;
        }
    }

    pub async fn list_deliveries(&self, request: ListDeliveriesRequest) -> Result<ListDeliveriesResponse> {
        let session = self.session(&request.session_id)?;
        let mut deliveries = if session.is_stored.load(Relaxed) { stored_in(&session).await? } else { Vec::new() };
        deliveries.retain(|delivery| !delivery.message_id.starts_with(OWN_ID));
        if let Some(store) = &self.options.choice_store {
            let commands = store.commands(&session.id).context("The session's commands cannot be read")?;
            deliveries.extend(commands.into_iter().map(|message_id| Delivery::new(true, message_id)));
        }
        Ok(ListDeliveriesResponse { deliveries })
    }
}

async fn stored_in(session: &Session) -> Result<Vec<Delivery>> {
    stored_messages(session.file.clone().context("Codex does not name the thread's file")?).await
}
