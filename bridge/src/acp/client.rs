//! JSON-RPC with the ACP client.

use std::sync::Mutex;

use dexly_schema::{
    Params, Request,
    acp::{ClientNotification, ClientRequest, PromptRequest},
};
use tokio::sync::oneshot;

use crate::{
    process::{Door, Inbound, lock},
    wire::rpc::{self, Message, Pending, RequestId, RpcError},
};

/// Lists the models with no session open, for a client that shows them beforehand.
const LIST_MODELS: &str = "_dexly/models";

pub enum FromClient {
    Request(RequestId, Box<ClientRequest>),
    ListModels(RequestId),
    Notification(ClientNotification),
    /// The result's JSON text, unless it is an error.
    Answer(RequestId, Option<String>),
}

impl Inbound for FromClient {
    const TURN_METHOD: &str = PromptRequest::METHOD;

    fn read(message: Message<'_>) -> Result<Self, RpcError> {
        Ok(match message {
            Message::Request(id, call) if call.method == LIST_MODELS => Self::ListModels(id),
            Message::Request(id, call) => Self::Request(id, Box::new(call.decode()?)),
            Message::Notification(call) => Self::Notification(call.decode()?),
            Message::Response(id, outcome) => Self::Answer(id, outcome.ok().map(Into::into)),
        })
    }
}

pub struct Client {
    pub door: Door,
    asked: Mutex<Pending<oneshot::Sender<String>>>,
}

/// An error that the client gets as invalid params.
pub fn invalid(problem: impl Into<String>) -> anyhow::Error {
    RpcError::invalid_params(problem).into()
}

impl Client {
    pub fn new(door: Door) -> Self {
        Self { door, asked: Mutex::default() }
    }

    pub async fn notify<P: Params>(&self, params: P) {
        self.door.send(&rpc::notification(&params)).await;
    }

    /// `None` if the client answers with an error or with nonsense.
    pub async fn ask<R: Request>(&self, params: R) -> Option<R::Response> {
        let (reply, answer) = oneshot::channel();
        let id = {
            let mut asked = lock(&self.asked);
            asked.retain(|reply| !reply.is_closed());
            asked.insert(reply)
        };
        self.door.send(&rpc::request(&id, R::METHOD, &params)).await;
        rpc::parse(&answer.await.ok()?).ok()
    }

    pub fn deliver(&self, id: &RequestId, result: Option<String>) {
        if let (Some(reply), Some(result)) = (lock(&self.asked).take(id), result) {
            drop(reply.send(result));
        }
    }
}
