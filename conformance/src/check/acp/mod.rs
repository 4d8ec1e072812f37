//! The rules of an ACP connection that no schema can state. Each is judged only where the log can show it.

mod advertised;
mod handles;
mod offers;
mod paths;
mod sessions;
mod turns;

use dexly_codegen::methods::Sender;
use serde_json::Value;

use self::{advertised::Advertised, handles::Handles, offers::Offers, sessions::Sessions, turns::Turns};
use super::{
    life_cycle::{LifeCycle, Memo},
    location::Location,
};
use crate::{json::texts, rules::Rule, transcript::Sides};

pub struct Connection {
    sides: Sides,
    handshake: Handshake,
    advertised: Advertised,
    sessions: Sessions,
    turns: Turns,
    offers: Offers,
    handles: Handles,
}

#[derive(PartialEq)]
enum Handshake {
    Awaited,
    Unanswered,
    Done,
    /// That has been reported. The log may be an excerpt, so what it refers to is not held against it.
    Missed,
}

impl Connection {
    pub fn new(sides: Sides) -> Self {
        Self {
            sides,
            handshake: Handshake::Awaited,
            advertised: Advertised::default(),
            sessions: Sessions::default(),
            turns: Turns::default(),
            offers: Offers::default(),
            handles: Handles::default(),
        }
    }

    /// A log may have one connection after another.
    fn restart(&mut self, location: &mut Location<'_>) {
        self.finish(location);
        *self = Self::new(self.sides);
    }

    fn follow_handshake(&mut self, location: &mut Location<'_>) {
        match self.handshake {
            _ if matches!(location.method, "initialize" | "proxy/initialize") => {
                self.restart(location);
                self.handshake = if self.sides == Sides::Both { Handshake::Unanswered } else { Handshake::Done };
            }
            Handshake::Awaited if self.sides != Sides::Agent => {
                location.report(Rule::InitializeFirst, "/method", "comes before `initialize`");
                self.handshake = Handshake::Missed;
            }
            Handshake::Unanswered if location.from == Sender::Client => {
                location.report(Rule::InitializeFirst, "/method", "comes before the answer to `initialize`");
                self.handshake = Handshake::Done;
            }
            _ => {}
        }
    }

    fn shows_everything(&self) -> bool {
        self.sides == Sides::Both && self.handshake != Handshake::Missed
    }
}

impl LifeCycle for Connection {
    fn call(&mut self, location: &mut Location<'_>, params: &Value) -> Memo {
        self.follow_handshake(location);
        paths::in_call(location, params);
        self.advertised.call(location, params);
        let origins = match self.sides {
            _ if self.shows_everything() => sessions::Origins::Requests,
            Sides::Agent if self.advertised.rules_out_old_sessions() => sessions::Origins::Results,
            _ => sessions::Origins::Unseen,
        };
        self.sessions.call(location, params, origins);
        if self.shows_everything() {
            self.turns.call(location, params);
            self.offers.call(location, params);
            self.handles.call(location, params);
        }
        let ids = match params["elicitationId"].as_str() {
            Some(id) => vec![id.to_owned()],
            None => texts(&params["options"], "optionId"),
        };
        Memo { line: location.line, session: params["sessionId"].as_str().map(Box::from), ids: ids.into() }
    }

    fn answer(&mut self, location: &mut Location<'_>, request: &Memo, result: Option<&Value>) {
        if matches!(location.method, "initialize" | "proxy/initialize") {
            if self.sides == Sides::Agent {
                self.restart(location);
            }
            self.handshake = if result.is_some() { Handshake::Done } else { Handshake::Awaited };
        }
        self.sessions.answer(location, request, result, self.sides == Sides::Both);
        self.turns.answer(location, request, result);
        if let Some(result) = result {
            paths::in_result(location, result);
            self.advertised.answer(location, result);
            if self.sides == Sides::Both {
                self.offers.answer(location, request, result);
            }
        }
        if self.shows_everything() {
            self.handles.answer(location, request, result);
        }
    }

    fn finish(&mut self, location: &mut Location<'_>) {
        self.sessions.report_unknown(location);
        self.handles.finish(location);
    }
}
