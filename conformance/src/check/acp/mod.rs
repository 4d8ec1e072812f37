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
    spot::Spot,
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
        let (advertised, sessions, turns, offers, handles) = Default::default();
        Self { sides, handshake: Handshake::Awaited, advertised, sessions, turns, offers, handles }
    }

    /// A log may have one connection after another.
    fn restart(&mut self, spot: &mut Spot<'_>) {
        self.finish(spot);
        *self = Self::new(self.sides);
    }

    fn follow_handshake(&mut self, spot: &mut Spot<'_>) {
        match self.handshake {
            _ if matches!(spot.method, "initialize" | "proxy/initialize") => {
                self.restart(spot);
                self.handshake = if self.sides == Sides::Both { Handshake::Unanswered } else { Handshake::Done };
            }
            Handshake::Awaited if self.sides != Sides::Agent => {
                spot.report(Rule::InitializeFirst, "/method", "comes before `initialize`");
                self.handshake = Handshake::Missed;
            }
            Handshake::Unanswered if spot.from == Sender::Client => {
                spot.report(Rule::InitializeFirst, "/method", "comes before the answer to `initialize`");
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
    fn call(&mut self, spot: &mut Spot<'_>, params: &Value) -> Memo {
        self.follow_handshake(spot);
        paths::in_call(spot, params);
        self.advertised.call(spot, params);
        let origins = match self.sides {
            _ if self.shows_everything() => sessions::Origins::Requests,
            Sides::Agent if self.advertised.rules_out_old_sessions() => sessions::Origins::Results,
            _ => sessions::Origins::Unseen,
        };
        self.sessions.call(spot, params, origins);
        if self.shows_everything() {
            self.turns.call(spot, params);
            self.offers.call(spot, params);
            self.handles.call(spot, params);
        }
        let ids = match params["elicitationId"].as_str() {
            Some(id) => vec![id.to_owned()],
            None => texts(&params["options"], "optionId"),
        };
        Memo { line: spot.line, session: params["sessionId"].as_str().map(Box::from), ids: ids.into() }
    }

    fn answer(&mut self, spot: &mut Spot<'_>, request: &Memo, result: Option<&Value>) {
        if matches!(spot.method, "initialize" | "proxy/initialize") {
            if self.sides == Sides::Agent {
                self.restart(spot);
            }
            self.handshake = if result.is_some() { Handshake::Done } else { Handshake::Awaited };
        }
        self.sessions.answer(spot, request, result, self.sides == Sides::Both);
        self.turns.answer(spot, request, result);
        if let Some(result) = result {
            paths::in_result(spot, result);
            self.advertised.answer(spot, result);
            if self.sides == Sides::Both {
                self.offers.answer(spot, request, result);
            }
        }
        if self.shows_everything() {
            self.handles.answer(spot, request, result);
        }
    }

    fn finish(&mut self, spot: &mut Spot<'_>) {
        self.sessions.settle_doubts(spot);
        self.handles.finish(spot);
    }
}
