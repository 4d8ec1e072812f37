//! `dexly acp`: Codex as an ACP v1 agent. A session's id is its Codex thread's id.

mod agent;
mod client;
mod prompt;
mod session;
mod translate;

use std::{env, sync::Arc};

use anyhow::Result;
use dexly_schema::{Params, Request, acp::*};
use serde::Serialize;
use serde_json::{Value, json};

pub use self::translate::mode::ConfigLimits;
use self::{agent::Agent, client::Client};
use crate::{
    codex::{self, Codex, Login, Refused, SignInRequired},
    setup::machine::Machine,
    wire::rpc,
};

const AUTH_REQUIRED: i64 = -32000;
/// Lists the models with no session open, for a client that shows them beforehand.
const LIST_MODELS: &str = "_dexly/models";

/// An error with a JSON-RPC code of its own.
#[derive(Debug)]
struct Fault(i64, String);

impl std::fmt::Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.1)
    }
}

impl std::error::Error for Fault {}

fn invalid(problem: impl Into<String>) -> anyhow::Error {
    Fault(rpc::INVALID_PARAMS, problem.into()).into()
}

/// Serves one client on stdin and stdout.
pub fn serve(machine: Machine, login: Login, limits: ConfigLimits) -> Result<()> {
    let codex = Arc::new(Codex::new(machine, env::current_dir()?, login));
    let (client, mut calls) = Client::on_stdio()?;
    let agent = Arc::new(Agent::new(Arc::clone(&codex), client, limits));
    codex::run_until_stopped(&codex, async {
        // Tasks start in the order of the messages, so a cancel finds the prompt that came before it.
        while let Some(call) = calls.recv().await {
            tokio::spawn(handle(Arc::clone(&agent), call));
        }
        agent.client.flush().await;
        Ok(())
    })
}

async fn handle(agent: Arc<Agent>, mut call: Value) {
    let (params, method) = (call["params"].take(), call["method"].as_str().unwrap_or_default());
    let Some(id) = call.get("id") else {
        return match method {
            CancelNotification::METHOD => agent.cancel_session(params["sessionId"].as_str().unwrap_or_default()).await,
            rpc::CANCEL_REQUEST => agent.cancel(|_, request| params["requestId"] == *request),
            _ => {}
        };
    };
    let outcome = match method {
        InitializeRequest::METHOD => typed(params, async |_: InitializeRequest| Ok(agent.initialize())).await,
        AuthenticateRequest::METHOD => typed(params, async |_: AuthenticateRequest| agent.authenticate().await).await,
        NewSessionRequest::METHOD => typed(params, async |request| agent.new_session(request).await).await,
        LoadSessionRequest::METHOD => typed(params, async |request| agent.load(request).await).await,
        ResumeSessionRequest::METHOD => typed(params, async |request| agent.resume(request).await).await,
        ForkSessionRequest::METHOD => typed(params, async |request| agent.fork(request).await).await,
        ListSessionsRequest::METHOD => typed(params, async |request| agent.list(request).await).await,
        CloseSessionRequest::METHOD => typed(params, async |request| agent.close(request).await).await,
        SetSessionModeRequest::METHOD => typed(params, async |request| agent.set_mode(request).await).await,
        SetSessionConfigOptionRequest::METHOD => typed(params, async |request| agent.set_option(request).await).await,
        PromptRequest::METHOD => typed(params, async |request| agent.prompt(id, request).await).await,
        LIST_MODELS => agent.models().await.map(|models| json!({ "models": *models })),
        _ => Err(Fault(rpc::METHOD_NOT_FOUND, "dexly does not have this method".into()).into()),
    };
    agent
        .client
        .send(
            outcome.map_or_else(
                |error| rpc::error(id, code(&error), &format!("{error:#}")),
                |result| rpc::result(id, result),
            ),
        )
        .await;
}

async fn typed<R: Request, T: Serialize>(params: Value, handler: impl AsyncFnOnce(R) -> Result<T>) -> Result<Value> {
    let params = if params.is_null() { json!({}) } else { params };
    let request = serde_json::from_value(params)
        .map_err(|error| invalid(format!("The params of {} are not valid: {error}", R::METHOD)))?;
    Ok(json!(handler(request).await?))
}

fn code(error: &anyhow::Error) -> i64 {
    match error.downcast_ref() {
        Some(Fault(code, _)) => *code,
        None if error.is::<SignInRequired>() => AUTH_REQUIRED,
        None if error.is::<Refused>() => rpc::INVALID_PARAMS,
        None => rpc::INTERNAL_ERROR,
    }
}
