//! Hands each of the client's messages to the agent.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use dexly_schema::acp::{ClientNotification, ClientRequest};
use serde::Serialize;
use serde_json::json;

use super::{
    agent::Agent,
    client::{Client, FromClient},
    translate::mode::ConfigLimits,
};
use crate::{
    codex::{self, Codex, Refused, SignInRequired},
    process::{Door, Transport},
    wire::rpc::{self, RequestId, RpcError},
};

const AUTH_REQUIRED: i64 = -32000;
/// For answers that are ready when the input ends.
const FLUSH_GRACE: Duration = Duration::from_millis(50);

/// Serves one client.
pub fn serve(codex: Codex, transport: Transport, limits: ConfigLimits) -> Result<()> {
    let codex = Arc::new(codex);
    codex::run_until_stopped(&codex, transport, async |transport| {
        let (door, mut messages) = Door::open(transport);
        let agent = Arc::new(Agent::new(Arc::clone(&codex), Client::new(door), limits));
        // Tasks start in the order of the messages, so a cancel finds the prompt that came before it.
        while let Some(message) = messages.recv().await {
            tokio::spawn(handle(Arc::clone(&agent), message));
        }
        tokio::time::sleep(FLUSH_GRACE).await;
        Ok(())
    })
}

async fn handle(agent: Arc<Agent>, message: FromClient) {
    let (response, id) = match message {
        FromClient::Request(id, request) => (answer(&agent, &id, *request).await, id),
        FromClient::ListModels(id) => {
            (response(&id, agent.models().await.map(|models| json!({ "models": *models }))), id)
        }
        FromClient::Answer(id, result) => return agent.client.deliver(&id, result),
        FromClient::Notification(ClientNotification::SessionCancel(cancel)) => {
            return agent.cancel_session(&cancel.session_id).await;
        }
        FromClient::Notification(ClientNotification::CancelRequest(cancel)) => {
            let cancelled = RequestId::of(&cancel.request_id);
            return agent.cancel(|_, request| Some(request) == cancelled.as_ref());
        }
    };
    agent.client.door.answer(&id, &response).await;
}

async fn answer(agent: &Arc<Agent>, id: &RequestId, request: ClientRequest) -> String {
    match request {
        ClientRequest::Initialize(_) => rpc::result(id, &agent.initialize()),
        ClientRequest::Authenticate(_) => response(id, agent.authenticate().await),
        ClientRequest::SessionNew(request) => response(id, agent.new_session(request).await),
        ClientRequest::SessionLoad(request) => response(id, agent.load(request).await),
        ClientRequest::SessionResume(request) => response(id, agent.resume(request).await),
        ClientRequest::SessionFork(request) => response(id, agent.fork(request).await),
        ClientRequest::SessionList(request) => response(id, agent.list(request).await),
        ClientRequest::SessionClose(request) => response(id, agent.close(request).await),
        ClientRequest::SessionSetMode(request) => response(id, agent.set_mode(request).await),
        ClientRequest::SessionSetConfigOption(request) => response(id, agent.set_option(request).await),
        ClientRequest::SessionPrompt(request) => response(id, agent.prompt(id, request).await),
    }
}

fn response(id: &RequestId, outcome: Result<impl Serialize>) -> String {
    let error = match outcome {
        Ok(result) => return rpc::result(id, &result),
        Err(error) => error,
    };
    let code = match error.downcast_ref::<RpcError>() {
        Some(own) => own.code,
        None if error.is::<SignInRequired>() => AUTH_REQUIRED,
        None if error.is::<Refused>() => RpcError::INVALID_PARAMS,
        None => RpcError::INTERNAL_ERROR,
    };
    rpc::error(Some(id), &RpcError::new(code, format!("{error:#}")))
}
