//! Hands each of the client's messages to the agent.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::Result;
use dexly_base::{
    process::Transport,
    wire::rpc::{self, RequestId, RpcError},
};
use dexly_schema::{
    acp::{ClientNotification, ClientRequest},
    extensions::ErrorFacts,
};
use dexly_tools::StdioServer;
use serde::Serialize;

use super::{
    agent::{Agent, Options},
    client::{Client, FromClient},
    commands,
    lifecycle::NOT_FOUND,
    prompt::FailedPrompt,
    session::Session,
};
use crate::app_server::{self, Codex, Refused, SignInRequired, is_missing};

const AUTH_REQUIRED: i64 = -32000;
/// For answers that are ready when the input ends.
const FLUSH_GRACE: Duration = Duration::from_millis(50);

/// Serves one client.
pub fn serve(codex: Codex, transport: Transport, options: Options) -> Result<()> {
    let codex = Arc::new(codex);
    let started = OnceLock::new();
    let serve = async |transport| {
        let (stdio, mut messages) = StdioServer::open(transport);
        let agent = started.get_or_init(|| Arc::new(Agent::new(Arc::clone(&codex), Client::new(stdio), options)));
        // Tasks start in the order of the messages, so a cancel finds the prompt that came before it.
        while let Some(message) = messages.recv().await {
            tokio::spawn(handle(Arc::clone(agent), message));
        }
        tokio::time::sleep(FLUSH_GRACE).await;
        Ok(())
    };
    let quit = async |codex: &Codex| match started.get() {
        Some(agent) => agent.quit().await,
        None => codex.stop().await,
    };
    app_server::run_until_stopped(&codex, transport, serve, quit)
}

async fn handle(agent: Arc<Agent>, message: FromClient) {
    let stdio = &agent.client.stdio;
    match message {
        FromClient::Request(id, request) => {
            let mut opened = None;
            stdio.answer(&id, &answer(&agent, &id, *request, &mut opened).await).await;
            if let Some(session) = opened {
                commands::announce(session).await;
            }
        }
        FromClient::ListDeliveries(id, request) => {
            stdio.answer(&id, &response(&id, agent.list_deliveries(request).await)).await;
        }
        FromClient::ListModels(id) => stdio.answer(&id, &response(&id, agent.list_models().await)).await,
        FromClient::Steer(id, request) => stdio.answer(&id, &response(&id, agent.steer(request).await)).await,
        FromClient::Answer(id, result) => agent.client.deliver(&id, result),
        FromClient::Notification(ClientNotification::SessionCancel(cancel)) => {
            agent.cancel_session(&cancel.session_id).await;
        }
        FromClient::Notification(ClientNotification::CancelRequest(cancel)) => {
            if let Some(id) = RequestId::of(&cancel.request_id) {
                agent.cancel_request(&id);
            }
        }
    }
}

async fn answer(
    agent: &Arc<Agent>,
    id: &RequestId,
    request: ClientRequest,
    opened: &mut Option<Arc<Session>>,
) -> String {
    /// Takes the session out of the result, for `handle` to announce.
    fn keep<T>(opening: Result<(T, Arc<Session>)>, opened: &mut Option<Arc<Session>>) -> Result<T> {
        let (result, session) = opening?;
        *opened = Some(session);
        Ok(result)
    }
    match request {
        ClientRequest::Initialize(request) => rpc::result(id, &agent.initialize(&request)),
        ClientRequest::Authenticate(request) => response(id, agent.authenticate(id, request).await),
        ClientRequest::Logout(_) => response(id, agent.logout().await),
        ClientRequest::SessionNew(request) => response(id, keep(agent.new_session(request).await, opened)),
        ClientRequest::SessionLoad(request) => response(id, keep(agent.load(request).await, opened)),
        ClientRequest::SessionResume(request) => response(id, keep(agent.resume(request).await, opened)),
        ClientRequest::SessionFork(request) => response(id, keep(agent.fork(request).await, opened)),
        ClientRequest::SessionList(request) => response(id, agent.list(request).await),
        ClientRequest::SessionSetTitle(request) => response(id, agent.set_title(request).await),
        ClientRequest::SessionClose(request) => response(id, agent.close(request).await),
        ClientRequest::SessionDelete(request) => response(id, agent.delete(request).await),
        ClientRequest::SessionSetMode(request) => response(id, agent.set_mode(request).await),
        ClientRequest::SessionSetConfigOption(request) => response(id, agent.set_option(request).await),
        ClientRequest::SessionPrompt(request) => match agent.prompt(id, request).await {
            Ok(result) => rpc::result(id, &result),
            Err(FailedPrompt { error, is_delivered }) => {
                let facts = ErrorFacts { delivered: Some(is_delivered), reason: None };
                rpc::error(Some(id), &rpc_error(&error).with_facts(facts))
            }
        },
    }
}

fn response(id: &RequestId, outcome: Result<impl Serialize>) -> String {
    match outcome {
        Ok(result) => rpc::result(id, &result),
        Err(error) => rpc::error(Some(id), &rpc_error(&error)),
    }
}

fn rpc_error(error: &anyhow::Error) -> RpcError {
    let code = match error.downcast_ref::<RpcError>() {
        Some(own) => own.code,
        None if error.is::<SignInRequired>() => AUTH_REQUIRED,
        None if is_missing(error) => NOT_FOUND,
        None if error.is::<Refused>() => RpcError::INVALID_PARAMS,
        None => RpcError::INTERNAL_ERROR,
    };
    RpcError::new(code, format!("{error:#}"))
}
