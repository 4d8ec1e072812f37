//! `host/error` messages.

use std::fmt::Display;

use dexly_schema::bridge::{Action, ErrorCode, HostError, HostErrorKind, RequestId};
use serde_json::{Map, Value};

/// Keeps an error within one frame, whatever it quotes.
const MESSAGE_LIMIT: usize = 8 * 1024;

#[derive(Debug)]
pub struct Failure {
    code: ErrorCode,
    message: String,
    details: Map<String, Value>,
}

/// What an error says of the message that caused it. A message that is not valid may lack either field.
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

    pub fn invalid_request(problem: impl Display) -> Self {
        Self::new(ErrorCode::InvalidRequest, format!("The message is not valid: {problem}."))
    }

    pub fn into_error(self, Origin { action, request_id }: Origin) -> HostError {
        let Self { code, message, details } = self;
        HostError {
            kind: HostErrorKind::HostError,
            action,
            request_id,
            code,
            message,
            fatal: code == ErrorCode::AgentExited,
            details,
        }
    }
}

/// A request that has passed its validator.
#[derive(Clone)]
pub struct Call {
    pub action: Action,
    pub request_id: RequestId,
}

impl From<Call> for Origin {
    fn from(Call { action, request_id }: Call) -> Self {
        Self { action: Some(action.to_string()), request_id: Some(request_id.into()) }
    }
}
