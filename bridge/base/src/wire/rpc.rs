//! The one JSON-RPC message. Reading it parses only the envelope: params and results stay text until a type is asked for.
//!
//! The `jsonrpc` field is not required, since Codex leaves it out.

use std::{borrow::Cow, collections::BTreeMap};

use dexly_schema::{
    Calls, Params,
    extensions::{ErrorData, ErrorFacts, ErrorReason},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Number, Value};

use super::{fields, payload, skeleton};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(untagged)]
pub enum RequestId {
    Number(Number),
    Text(String),
}

impl RequestId {
    /// From a protocol's own type for an id, as a cancellation has.
    pub fn of(id: &impl Serialize) -> Option<Self> {
        serde_json::from_value(serde_json::to_value(id).ok()?).ok()
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize, thiserror::Error)]
#[error("{message}")]
#[serde(default)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl RpcError {
    pub const PARSE_ERROR: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL_ERROR: i64 = -32603;

    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    /// Adds the cause as data, so that no client has to read the message.
    pub fn with_reason(self, reason: ErrorReason) -> Self {
        self.with_facts(ErrorFacts { reason: Some(reason), delivered: None })
    }

    pub fn with_facts(self, facts: ErrorFacts) -> Self {
        let data = ErrorData { dexly: facts };
        Self { data: serde_json::to_value(data).ok().map(Box::new), ..self }
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(Self::INVALID_PARAMS, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Self::INTERNAL_ERROR, message)
    }
}

#[derive(Debug, PartialEq)]
pub enum Message<'a> {
    Request(RequestId, Call<'a>),
    Notification(Call<'a>),
    /// The result is JSON text.
    Response(RequestId, Result<Cow<'a, str>, RpcError>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call<'a> {
    pub method: String,
    /// JSON text. Absent or null params are an empty object.
    pub params: Cow<'a, str>,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("dexly does not have this method")]
    OtherMethod,
    #[error("The params of {0} are not valid: {1}")]
    BadParams(String, serde_json::Error),
}

impl From<CallError> for RpcError {
    fn from(error: CallError) -> Self {
        let code = if matches!(error, CallError::OtherMethod) { Self::METHOD_NOT_FOUND } else { Self::INVALID_PARAMS };
        Self::new(code, error.to_string())
    }
}

/// Who is left waiting when a message is lost, and on which id.
#[derive(Debug, PartialEq)]
pub enum Waiting {
    /// It was a request.
    Sender(RequestId),
    /// It was a response.
    Receiver(RequestId),
}

/// Text that is no JSON-RPC message, or a message that cannot be delivered.
#[derive(Debug, PartialEq)]
pub struct Unreadable {
    pub waiting: Option<Waiting>,
    /// For the sender.
    pub error: RpcError,
}

impl Unreadable {
    /// `text` is the message or its skeleton, and need not be JSON.
    pub fn new(text: &str, code: i64, problem: impl Into<String>) -> Self {
        let outer = skeleton::outer_level(text);
        let ([id, method], _) = fields::pick(&outer, ["id", "method"]);
        let id = fields::read(id).or_else(|| skeleton::salvage(&outer, "id"));
        let is_request = method.is_some() || skeleton::salvage::<String>(&outer, "method").is_some();
        let waiting = id.map(if is_request { Waiting::Sender } else { Waiting::Receiver });
        Self { waiting, error: RpcError::new(code, problem) }
    }

    /// The error that takes the message's place, so that nobody waits for ever. `None` if nobody waits for it.
    pub fn remedy(self) -> Option<Remedy> {
        Some(match self.waiting? {
            Waiting::Sender(id) => Remedy::AnswerSender(error(Some(&id), &self.error)),
            Waiting::Receiver(id) => Remedy::PassOn(error(Some(&id), &RpcError::internal(self.error.message))),
        })
    }
}

pub enum Remedy {
    AnswerSender(String),
    /// An error response, to go where the lost one would have.
    PassOn(String),
}

impl<'a> Message<'a> {
    /// As in JavaScript, the last of duplicate keys wins.
    pub fn parse(text: &'a str) -> Result<Self, Unreadable> {
        let ([id, method, params, result, error], syntax) =
            fields::pick(text, ["id", "method", "params", "result", "error"]);
        let invalid = |problem| Unreadable::new(text, RpcError::INVALID_REQUEST, problem);
        match syntax {
            Err(error) if error.is_data() => return Err(invalid("Send one JSON-RPC object at a time.")),
            Err(_) => return Err(Unreadable::new(text, RpcError::PARSE_ERROR, "The message is not JSON.")),
            Ok(()) => {}
        }
        let present = |field: fields::Field<'a>| field.map(|field| field.get()).filter(|json| *json != "null");
        let id = present(id).map(parse::<RequestId>).transpose();
        let id = id.map_err(|_| invalid("An id is a string or a number."))?;
        let call = method.map(|method| Call {
            method: parse(method.get()).unwrap_or_default(),
            params: present(params).unwrap_or("{}").into(),
        });
        match (id, call) {
            (Some(id), Some(call)) => Ok(Self::Request(id, call)),
            (None, Some(call)) => Ok(Self::Notification(call)),
            (Some(id), None) => {
                let outcome = match present(error) {
                    Some(error) => {
                        Err(parse(error).unwrap_or_else(|_| RpcError::internal("The error cannot be read.")))
                    }
                    None => Ok(present(result).unwrap_or("null").into()),
                };
                Ok(Self::Response(id, outcome))
            }
            (None, None) => Err(invalid("A message has a method or an id.")),
        }
    }
}

impl Call<'_> {
    /// The params, if this is `P`'s method.
    pub fn extract<P: Params>(&self) -> Result<P, CallError> {
        if self.method != P::METHOD {
            return Err(CallError::OtherMethod);
        }
        self.params_as()
    }

    /// The call as a variant of a generated enum.
    pub fn decode<C: Calls>(&self) -> Result<C, CallError> {
        let read = |params: &str| C::read(&self.method, params).ok_or(CallError::OtherMethod);
        let outcome = match read(&self.params)? {
            Err(error) if error.is_syntax() => read(&repaired(&self.params))?,
            outcome => outcome,
        };
        outcome.map_err(|error| CallError::BadParams(self.method.clone(), error))
    }

    /// The params as any type, whatever the method.
    pub fn params_as<T: DeserializeOwned>(&self) -> Result<T, CallError> {
        parse(&self.params).map_err(|error| CallError::BadParams(self.method.clone(), error))
    }

    /// One of the params, with the others left unparsed.
    pub fn param<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let ([field], _syntax) = fields::pick(&self.params, [name]);
        parse(field?.get()).ok()
    }

    pub fn into_owned(self) -> Call<'static> {
        Call { method: self.method, params: self.params.into_owned().into() }
    }
}

/// Reads what JavaScript would, except that half a surrogate pair becomes U+FFFD.
pub fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    match serde_json::from_str(json) {
        Err(error) if error.is_syntax() => serde_json::from_str(&repaired(json)),
        outcome => outcome,
    }
}

/// `json` with no half of a surrogate pair. It is text, since reading bytes would compile every type's reader a second time.
fn repaired(json: &str) -> String {
    String::from_utf8_lossy(&payload::to_line(json)).into_owned()
}

pub fn request(id: &RequestId, method: &str, params: &impl Serialize) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{},"method":{},"params":{}}}"#, text(id), text(&method), text(params))
}

pub fn notification<P: Params>(params: &P) -> String {
    raw_notification(P::METHOD, &text(params))
}

/// `params` is JSON text.
pub fn raw_notification(method: &str, params: &str) -> String {
    // Joined at its full size, since growing would double a large one.
    [r#"{"jsonrpc":"2.0","method":"#, &text(&method), r#","params":"#, params, "}"].concat()
}

pub fn result(id: &RequestId, result: &impl Serialize) -> String {
    response(id, &Ok(text(result).into()))
}

/// With no id, it answers a message whose id could not be read.
pub fn error(id: Option<&RequestId>, error: &RpcError) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{},"error":{}}}"#, text(&id), text(error))
}

pub fn response(id: &RequestId, outcome: &Result<Cow<'_, str>, RpcError>) -> String {
    match outcome {
        Ok(result) => [r#"{"jsonrpc":"2.0","id":"#, &text(id), r#","result":"#, result, "}"].concat(),
        Err(failure) => error(Some(id), failure),
    }
}

pub fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our types have only string keys")
}

/// Requests of ours that wait for an answer, with what to do about each. It numbers them from 1.
pub struct Pending<T> {
    last_id: u64,
    waiting: BTreeMap<u64, T>,
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self { last_id: 0, waiting: BTreeMap::new() }
    }
}

impl<T> Pending<T> {
    pub fn insert(&mut self, purpose: T) -> RequestId {
        self.last_id += 1;
        self.waiting.insert(self.last_id, purpose);
        RequestId::Number(self.last_id.into())
    }

    pub fn take(&mut self, id: &RequestId) -> Option<T> {
        let RequestId::Number(number) = id else { return None };
        self.waiting.remove(&number.as_u64()?)
    }

    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.waiting.retain(|_, purpose| keep(purpose));
    }

    pub fn find(&self, matches: impl Fn(&T) -> bool) -> Option<RequestId> {
        let (number, _) = self.waiting.iter().find(|(_, purpose)| matches(purpose))?;
        Some(RequestId::Number((*number).into()))
    }

    pub fn count(&self) -> usize {
        self.waiting.len()
    }
}
