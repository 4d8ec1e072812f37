//! The port's running agent, and the extension's traffic to it.

use std::{borrow::Cow, path::PathBuf, sync::Arc};

use dexly_base::{
    process::Peer,
    wire::{
        payload::{self, CODEX_DEPTH_LIMIT},
        rpc::{RpcError, Unreadable},
    },
};
use dexly_readonly::guard::Side;
use dexly_schema::{
    bridge::{BrowserServer, ErrorCode, Profile},
    compatibility::codex,
};

use super::{
    failure::{Failure, Origin},
    port::Port,
    relay::Relay,
    results::ConnectedAgent,
};

/// The most of an unknown agent's id that an error repeats.
const QUOTED_ID_LIMIT: usize = 100;

pub struct Connection {
    pub profile: Profile,
    pub peer: Arc<Peer>,
    pub relay: Arc<Relay>,
    /// The `profileWorkingDirectory`.
    pub web_folder: Option<PathBuf>,
    pub browser_chat: Option<String>,
    pub browser_server: Option<BrowserServer>,
}

impl Connection {
    pub fn agent(&self) -> ConnectedAgent<'_> {
        ConnectedAgent { id: &self.relay.agent, profile: self.profile, web_folder: self.web_folder.as_deref() }
    }
}

/// A message from the extension for an agent.
pub struct Traffic<'a> {
    pub agent: Cow<'a, str>,
    pub is_codex_family: bool,
    pub payload: Cow<'a, str>,
    /// Why it cannot be delivered. `payload` is then its skeleton, and the extension has been told.
    pub problem: Option<String>,
    pub origin: Origin,
}

impl Traffic<'_> {
    pub fn into_owned(self) -> Traffic<'static> {
        Traffic { agent: self.agent.into_owned().into(), payload: self.payload.into_owned().into(), ..self }
    }

    pub fn deliver(self, connection: Option<&Connection>, port: &Port) {
        let Some(Connection { peer, relay, .. }) = connection.filter(|connection| connection.relay.agent == self.agent)
        else {
            if self.problem.is_none() {
                let agent = &self.agent[..self.agent.floor_char_boundary(QUOTED_ID_LIMIT)];
                let message = format!("The agent `{agent}` is not connected on this port. Send `host/connect` first.");
                port.fail(self.origin, Failure::new(ErrorCode::NotConnected, message));
            }
            return;
        };
        relay.answer_in_codex_family(self.is_codex_family);
        let is_too_deep = self.agent == codex::FACTS.id && payload::depth(&self.payload) > CODEX_DEPTH_LIMIT;
        let too_deep = is_too_deep.then(|| {
            format!("The message nests more than {CODEX_DEPTH_LIMIT} levels, which Codex cannot read. Flatten it.")
        });
        let mut frames = Vec::new();
        match self.problem.as_ref().or(too_deep.as_ref()) {
            None => relay.pass(peer, Side::Client, &self.payload, &mut frames),
            Some(problem) => {
                let lost = Unreadable::new(&self.payload, RpcError::INVALID_REQUEST, problem);
                relay.lose(peer, Side::Client, lost, &mut frames);
            }
        }
        relay.flush(&mut frames);
        if let Some(problem) = too_deep {
            port.fail(self.origin, Failure::new(ErrorCode::MessageTooLarge, problem));
        }
    }
}
