//! Ends each of the client's messages as delivered or as not delivered, once, and tells the client which.

use std::{
    collections::HashMap,
    mem,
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

use super::{agent::Agent, client::invalid, session::Session, watcher::Watcher};
use crate::app_server::{Note, Notice, stored_messages};

/// Starts the id of a message that the client has given none.
const OWN_ID: &str = "dexly-";
/// How much of a message a notice gives back, in bytes.
const QUOTE_LIMIT: usize = 2000;

pub struct Message {
    pub id: String,
    pub quote: String,
    is_delivered: SetOnce<bool>,
}

/// The messages that the running prompt has given to Codex. Empty while no prompt runs.
#[derive(Default)]
pub struct SentMessages(Vec<Arc<Message>>);

/// The client's ids that no further message may have. One that was not delivered is free again.
#[derive(Default)]
pub struct UsedIds(HashMap<String, IdUse>);

#[derive(Clone, Copy, PartialEq)]
enum IdUse {
    OnItsWay,
    Delivered,
}

impl UsedIds {
    /// Fails for a repeat, which then has ended as its first has, with no second `delivery`.
    pub fn claim(&mut self, message: &Message) -> Result<()> {
        let Some(id) = message.clients_id() else { return Ok(()) };
        let Some(earlier) = self.0.get(id).copied() else {
            self.0.insert(id.to_owned(), IdUse::OnItsWay);
            return Ok(());
        };
        let _ = message.is_delivered.set(earlier == IdUse::Delivered);
        Err(invalid(match earlier {
            IdUse::Delivered => "The message with this messageId was delivered already, so it is not sent again.",
            IdUse::OnItsWay => "The message with this messageId is on its way already. Wait for its delivery.",
        }))
    }

    fn settle(&mut self, id: &str, is_delivered: bool) {
        if is_delivered {
            self.0.insert(id.to_owned(), IdUse::Delivered);
        } else {
            self.0.remove(id);
        }
    }
}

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

    pub fn clients_id(&self) -> Option<&str> {
        (!self.id.starts_with(OWN_ID)).then_some(&self.id)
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
        if self.settle(message, false, None).await && message.clients_id().is_none() {
            self.tell(Notice::warning("This message was not sent", Some(message.quote.clone()))).await;
        }
    }

    /// False if it has ended already.
    async fn settle(&self, message: &Message, delivered: bool, turn_id: Option<&str>) -> bool {
        let is_news = message.is_delivered.set(delivered).is_ok();
        if is_news && let Some(id) = message.clients_id() {
            lock(&self.used_ids).settle(id, delivered);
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
            let stored = stored_messages(&session.log).await.unwrap_or_default();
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

    pub async fn list_deliveries(&self, request: ListDeliveriesRequest) -> Result<ListDeliveriesResponse> {
        let session = self.session(&request.session_id)?;
        Ok(ListDeliveriesResponse { deliveries: session.deliveries().await? })
    }
}

impl Session {
    /// For a session with a past, so that none of its messages is sent again.
    pub async fn recall_deliveries(&self) {
        for delivery in self.watcher.or_warn(self.deliveries().await).await {
            lock(&self.watcher.used_ids).settle(&delivery.message_id, true);
        }
    }

    async fn deliveries(&self) -> Result<Vec<Delivery>> {
        let mut deliveries = if self.is_stored.load(Relaxed) { stored_messages(&self.log).await? } else { Vec::new() };
        deliveries.retain(|delivery| !delivery.message_id.starts_with(OWN_ID));
        // Codex keeps no id of a command.
        for note in self.watcher.notes().context("The session's commands cannot be read")? {
            if let Note::Command { message_id: Some(id), .. } = note {
                deliveries.push(Delivery::new(true, id));
            }
        }
        Ok(deliveries)
    }
}
