//! Sorts the extension's frames into requests and agent traffic.

use std::{borrow::Cow, sync::Arc};

use dexly_schema::bridge::{self, Action, AgentId, ErrorCode, kind};
use serde_json::{Map, Value};

use super::{
    Host,
    connection::Connection,
    failure::{Failure, Origin},
};
use crate::{
    process::lock,
    wire::{
        MIB,
        fields::{self, Field},
        frame::{Frame, INCOMING_LIMIT},
        rpc,
    },
};

/// No request needs more, and a parsed value takes many times the memory of its text.
const PARAMS_LIMIT: usize = MIB;
/// The longest `kind` or `requestId` that an error repeats.
const ECHO_LIMIT: usize = 64 * 1024;

pub struct Dispatcher {
    host: Arc<Host>,
    /// The oversized frame that is being discarded has had its request answered.
    is_answered: bool,
}

struct Envelope<'a> {
    kind: Option<String>,
    request_id: Field<'a>,
    params: Field<'a>,
    agent_id: Field<'a>,
    payload: Field<'a>,
}

impl<'a> Envelope<'a> {
    fn read(text: &'a str) -> (Self, serde_json::Result<()>) {
        let ([kind, request_id, params, agent_id, payload], outcome) =
            fields::pick(text, ["kind", "requestId", "params", "agentId", "payload"]);
        (Self { kind: fields::read(kind), request_id, params, agent_id, payload }, outcome)
    }

    fn is_traffic(&self) -> bool {
        matches!(self.kind.as_deref(), Some(kind::CODEX_JSONRPC | kind::AGENT_JSONRPC))
    }

    fn origin(&self) -> Origin {
        let is_short = |text: &String| !text.is_empty() && text.len() <= ECHO_LIMIT;
        let request_id = fields::read(self.request_id).filter(is_short);
        let is_request = |kind: &String| kind.parse::<Action>().is_ok() || (request_id.is_some() && !self.is_traffic());
        Origin { action: self.kind.clone().filter(is_short).filter(is_request), request_id }
    }
}

impl Dispatcher {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, is_answered: false }
    }

    pub fn handle(&mut self, frame: Frame) {
        let too_large =
            || format!("The message is larger than {} MiB and was not sent. Send less at once.", INCOMING_LIMIT / MIB);
        match frame {
            Frame::Whole(body) => {
                let text = str::from_utf8(&body).map_or_else(|_| String::from_utf8_lossy(&body), Cow::Borrowed);
                self.host.recorder.iter().for_each(|recorder| recorder.incoming(&text));
                let (envelope, syntax) = Envelope::read(&text);
                if let Err(failure) = self.dispatch(&envelope, syntax) {
                    self.host.fail(envelope.origin(), failure);
                }
            }
            Frame::TooLarge(start) => {
                let origin = Envelope::read(&start).0.origin();
                self.is_answered = origin.request_id.is_some();
                self.host.fail(origin, Failure::new(ErrorCode::MessageTooLarge, too_large()));
            }
            Frame::Discarded(skeleton) => {
                let (envelope, _) = Envelope::read(&skeleton);
                if let (Ok(connection), Some(payload)) = (self.addressee(&envelope), envelope.payload) {
                    connection.refuse_from_extension(&self.host, payload.get(), &too_large());
                } else if !self.is_answered && envelope.origin().request_id.is_some() {
                    self.host.fail(envelope.origin(), Failure::new(ErrorCode::MessageTooLarge, too_large()));
                }
            }
        }
    }

    fn dispatch(&self, envelope: &Envelope<'_>, syntax: serde_json::Result<()>) -> Result<(), Failure> {
        let invalid = |problem: &str| {
            Failure::new(ErrorCode::InvalidFrame, format!("{problem}. Send a JSON object with a `kind`."))
        };
        syntax.map_err(|error| {
            invalid(if error.is_data() { "The frame is not an object" } else { "The frame is not JSON" })
        })?;
        let kind = envelope.kind.as_deref().ok_or_else(|| invalid("The frame has no string `kind`"))?;
        if envelope.is_traffic() {
            return self.relay(envelope);
        }
        let Ok(action) = kind.parse::<Action>() else {
            let message = "This host does not know that `kind`. Check its spelling, or update the companion.";
            return Err(Failure::new(ErrorCode::UnknownKind, message));
        };
        let mut request = Map::from_iter([("kind".to_owned(), kind.into())]);
        for (name, field) in [("requestId", envelope.request_id), ("params", envelope.params)] {
            let Some(field) = field else { continue };
            let value = Some(field.get()).filter(|text| text.len() <= PARAMS_LIMIT).and_then(rpc::parse);
            request.insert(
                name.to_owned(),
                value.ok_or_else(|| invalid_request(format!("/{name} is too large or too deep")))?,
            );
        }
        let request = Value::Object(request);
        bridge::validate(action, &request).map_err(invalid_request)?;
        self.host.start_request(action, request)
    }

    fn relay(&self, envelope: &Envelope<'_>) -> Result<(), Failure> {
        let payload = envelope.payload.map(|payload| payload.get()).filter(|payload| payload.starts_with(['{', '[']));
        let payload = payload.ok_or_else(|| invalid_request("/payload must be a JSON-RPC message"))?;
        self.addressee(envelope)?.relay_from_extension(&self.host, payload)
    }

    /// The connection that traffic is for. It answers in the family that it was last addressed in.
    fn addressee(&self, envelope: &Envelope<'_>) -> Result<Arc<Connection>, Failure> {
        let is_codex_family = envelope.kind.as_deref() == Some(kind::CODEX_JSONRPC);
        let id = if is_codex_family { Some(AgentId::Codex) } else { fields::read(envelope.agent_id) };
        let id = id.ok_or_else(|| invalid_request("/agentId must name an agent"))?;
        let connection = lock(&self.host.connection)
            .clone()
            .filter(|connection| connection.agent == id && !connection.peer.has_ended());
        let absent = || format!("The agent `{id}` is not connected on this port. Send `host/connect` first.");
        let connection = connection.ok_or_else(|| Failure::new(ErrorCode::NotConnected, absent()))?;
        connection.route.answer_in_codex_family(is_codex_family);
        Ok(connection)
    }
}

fn invalid_request(problem: impl std::fmt::Display) -> Failure {
    Failure::new(ErrorCode::InvalidRequest, format!("The message is not valid: {problem}."))
}
