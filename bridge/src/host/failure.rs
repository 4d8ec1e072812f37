//! `host/error` messages.

use std::fmt::Display;

use dexly_schema::bridge::{ErrorCode, HostError, HostErrorKind};
use serde_json::{Map, Value};

use super::Host;

/// Keeps an error within one frame, whatever it quotes.
const MESSAGE_LIMIT: usize = 8 * 1024;

#[derive(Debug)]
pub struct Failure {
    code: ErrorCode,
    message: String,
    details: Map<String, Value>,
}

/// The request that a reply answers.
#[derive(Clone, Default)]
pub struct Origin {
    pub action: Option<String>,
    pub request_id: Option<String>,
}

impl Failure {
    pub fn new(code: ErrorCode, message: impl Display) -> Self {
        let mut message = format!("{message:#}");
        message.truncate(message.floor_char_boundary(MESSAGE_LIMIT));
        Self { code, message, details: Map::new() }
    }

    pub fn detail(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }
}

impl Host {
    pub(super) fn fail(&self, origin: Origin, Failure { code, message, details }: Failure) {
        // The message may quote an agent or npm, so only the code is logged.
        self.log.record(format_args!("error {code}"));
        self.port.send(&HostError {
            kind: HostErrorKind::HostError,
            action: origin.action,
            request_id: origin.request_id,
            code,
            message,
            fatal: code == ErrorCode::AgentExited,
            details,
        });
    }
}
