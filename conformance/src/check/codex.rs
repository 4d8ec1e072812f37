//! The life cycle of a connection to the Codex app-server: its handshake, threads, turns and items.

use std::collections::{HashMap, HashSet};

use dexly_codegen::methods::Sender;
use serde_json::Value;

use super::{
    life_cycle::{LifeCycle, Memo},
    location::Location,
};
use crate::{json::items, rules::Rule, transcript::Sides};

pub struct Connection {
    sides: Sides,
    handshake: Handshake,
    has_been_initialized: bool,
    /// The notifications that the client has asked not to get. `None` where the log does not show that.
    muted: Option<HashSet<String>>,
    threads: HashMap<String, Thread>,
}

#[derive(PartialEq)]
enum Handshake {
    Awaited,
    Unacknowledged,
    Done,
    /// That has been reported. The log may be an excerpt, so earlier threads are not held against it.
    Missed,
}

#[derive(Default)]
struct Thread {
    /// False for a resumed thread, which may be in the middle of a turn.
    is_whole: bool,
    running_turn: Option<String>,
    /// A command may outlive its turn.
    running_items: HashSet<String>,
}

impl Connection {
    pub fn new(sides: Sides) -> Self {
        Self { sides, handshake: Handshake::Awaited, has_been_initialized: false, muted: None, threads: HashMap::new() }
    }

    fn client_call(&mut self, location: &mut Location<'_>, params: &Value) {
        match (location.method, &self.handshake) {
            ("initialize", _) => {
                self.handshake = Handshake::Unacknowledged;
                let muted = items(&params["capabilities"]["optOutNotificationMethods"]);
                self.muted = Some(muted.filter_map(Value::as_str).map(str::to_owned).collect());
            }
            (_, Handshake::Awaited) => {
                location.report(Rule::InitializeFirst, "/method", "comes before `initialize`");
                self.handshake = Handshake::Missed;
            }
            (method, Handshake::Unacknowledged) => {
                if method != "initialized" {
                    location.report(Rule::Initialized, "/method", "comes before `initialized`");
                }
                self.handshake = Handshake::Done;
            }
            _ => {}
        }
        let is_checkable = self.sides == Sides::Both && self.handshake == Handshake::Done;
        let Some(id) = params["threadId"].as_str().filter(|_| is_checkable) else { return };
        if location.method.starts_with("turn/") && !self.threads.contains_key(id) {
            location.report(
                Rule::UnknownThread,
                "/params/threadId",
                "names no thread that was started, resumed or forked",
            );
        }
    }

    fn agent_call(&mut self, location: &mut Location<'_>, params: &Value) {
        // A sub-agent's thread shows first in a notification.
        let Some(id) = params["threadId"].as_str().or(params["thread"]["id"].as_str()) else { return };
        let thread = self.threads.entry(id.to_owned()).or_default();
        let would_show = |method| match &self.muted {
            Some(muted) => thread.is_whole && !muted.contains(method),
            None => false,
        };
        let shows_turns = would_show("turn/started");
        let shows_items = would_show("item/started");
        let streamed = params["itemId"]
            .as_str()
            .filter(|_| location.method.ends_with("/delta") || location.method.ends_with("Delta"));
        match (location.method, params["turn"]["id"].as_str(), params["item"]["id"].as_str()) {
            ("turn/started", Some(turn), _) => {
                thread.is_whole = true;
                if thread.running_turn.replace(turn.to_owned()).as_deref() == Some(turn) {
                    location.report(Rule::TurnOrder, "/params/turn/id", "names a turn that has started already");
                }
            }
            // The ids are not compared: up to Codex 0.177 at least, a review starts under one and completes under another.
            ("turn/completed", ..) if thread.running_turn.take().is_none() && shows_turns => {
                location.report(Rule::TurnOrder, "/method", "comes while no turn is running");
            }
            ("item/started", _, Some(item)) => {
                thread.running_items.insert(item.to_owned());
            }
            ("item/completed", _, Some(item)) if !thread.running_items.remove(item) && shows_items => {
                location.report(Rule::ItemOrder, "/params/item/id", "names no item that is running");
            }
            _ if shows_items && streamed.is_some_and(|item| !thread.running_items.contains(item)) => {
                location.report(Rule::ItemOrder, "/params/itemId", "names no item that is running");
            }
            _ => {}
        }
    }
}

impl LifeCycle for Connection {
    fn call(&mut self, location: &mut Location<'_>, params: &Value) -> Memo {
        if location.from == Sender::Client {
            self.client_call(location, params)
        } else {
            self.agent_call(location, params)
        }
        Memo::default()
    }

    fn answer(&mut self, location: &mut Location<'_>, request: &Memo, result: Option<&Value>) {
        match (location.method, result) {
            // One that succeeds again is of the log's next connection.
            ("initialize", Some(_)) => {
                self.has_been_initialized = true;
                self.threads.clear();
            }
            ("initialize", None) if self.has_been_initialized => {
                self.handshake = Handshake::Done;
                let mut asked = location.earlier(request.line, Sender::Client, "initialize");
                asked.report(Rule::InitializeOnce, "/method", "comes a second time");
            }
            ("initialize", None) => self.handshake = Handshake::Awaited,
            (method @ ("thread/start" | "thread/resume" | "thread/fork"), Some(result)) => {
                if let Some(id) = result["thread"]["id"].as_str() {
                    self.threads.entry(id.to_owned()).or_default().is_whole |= method != "thread/resume";
                }
            }
            _ => {}
        }
    }
}
