//! JSON-RPC with the ACP client.

use std::sync::Mutex;

use dexly_base::{
    process::lock,
    wire::rpc::{self, Message, Pending, RequestId, RpcError},
};
use dexly_schema::{
    Params,
    acp::{CancelRequestNotification, ClientNotification, ClientRequest, PromptRequest},
    extensions::{ListDeliveriesRequest, ListModelsRequest, SteerRequest},
};
use dexly_tools::{Inbound, StdioServer};
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use super::translate::{Abilities, elicitation};

pub enum FromClient {
    Request(RequestId, Box<ClientRequest>),
    ListDeliveries(RequestId, ListDeliveriesRequest),
    ListModels(RequestId),
    Steer(RequestId, SteerRequest),
    Notification(ClientNotification),
    /// The result's JSON text, unless it is an error.
    Answer(RequestId, Option<String>),
}

impl Inbound for FromClient {
    const TURN_METHOD: &str = PromptRequest::METHOD;

    fn read(message: Message<'_>) -> Result<Self, RpcError> {
        Ok(match message {
            Message::Request(id, call) if call.method == ListModelsRequest::METHOD => Self::ListModels(id),
            Message::Request(id, call) if call.method == ListDeliveriesRequest::METHOD => {
                Self::ListDeliveries(id, call.params_as()?)
            }
            Message::Request(id, call) if call.method == SteerRequest::METHOD => Self::Steer(id, call.params_as()?),
            Message::Request(id, call) => Self::Request(id, Box::new(call.decode()?)),
            Message::Notification(call) => Self::Notification(call.decode()?),
            Message::Response(id, outcome) => Self::Answer(id, outcome.ok().map(Into::into)),
        })
    }
}

pub struct Client {
    pub stdio: StdioServer,
    pub abilities: Mutex<Abilities>,
    /// Our requests that wait for the client. Each takes its result as JSON text.
    asked: Mutex<Pending<oneshot::Sender<String>>>,
}

/// An error that the client gets as invalid params.
pub fn invalid(problem: impl Into<String>) -> anyhow::Error {
    RpcError::invalid_params(problem).into()
}

impl Client {
    pub fn new(stdio: StdioServer) -> Self {
        Self { stdio, abilities: Mutex::default(), asked: Mutex::default() }
    }

    pub fn abilities(&self) -> Abilities {
        *lock(&self.abilities)
    }

    pub async fn notify<P: Params>(&self, params: P) {
        self.stdio.send(&rpc::notification(&params)).await;
    }

    /// `None` if the client answers with an error or with nonsense, or if `withdrawn` comes first.
    pub async fn ask<P: Params, T: DeserializeOwned>(&self, params: P, withdrawn: impl Future) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        let id = lock(&self.asked).insert(reply);
        self.stdio.send(&rpc::request(&id, P::METHOD, &params)).await;
        tokio::select! {
            biased;
            answer = answer => return rpc::parse(&answer.ok()?).ok(),
            _ = withdrawn => {}
        }
        lock(&self.asked).take(&id);
        self.notify(CancelRequestNotification::new(elicitation::request_id(&id))).await;
        None
    }

    /// With no result, the request that waits gets `None`.
    pub fn deliver(&self, id: &RequestId, result: Option<String>) {
        let Some(reply) = lock(&self.asked).take(id) else { return };
        if let Some(result) = result {
            let _ = reply.send(result);
        }
    }
}
