//! The MCP server.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use dexly_base::{machine::version, process::Transport};
use dexly_tools::mcp_transport::Lines;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, Implementation, JsonObject, ListToolsResult, PaginatedRequestParams,
        ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};

use super::{
    caller::Caller,
    calls,
    parking::{Call, ParkedCalls},
    threads::Threads,
    tools,
};
use crate::app_server::{self, ChoiceStore, Codex, Limits};

#[derive(Clone)]
struct Tools {
    threads: Arc<Threads>,
    parked: ParkedCalls,
    limits: Limits,
}

enum Tool {
    Start,
    Reply,
}

/// Serves one client. A call's relative `cwd` starts at `cwd`.
pub fn serve(codex: Codex, choice_store: ChoiceStore, transport: Transport, cwd: PathBuf) -> Result<()> {
    let codex = Arc::new(codex);
    let tools = Tools {
        threads: Arc::new(Threads::new(Arc::clone(&codex), choice_store, cwd)),
        parked: ParkedCalls::default(),
        limits: codex.limits,
    };
    let serve = async |transport| {
        tools.serve(Lines::open(transport)).await?.waiting().await?;
        Ok(())
    };
    app_server::run_until_stopped(&codex, transport, serve, Codex::stop)
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("dexly", version::current()))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = match &request.request_state {
            Some(state) => self.parked.unpark(state, request.input_responses).ok_or_else(|| {
                ErrorData::invalid_params("That call has ended. Continue its thread with `codex-reply`.", None)
            })?,
            None => self.start(&request.name, request.arguments.unwrap_or_default(), &context)?,
        };
        Ok(calls::attend(call, &context, &self.parked, self.limits).await)
    }
}

impl Tools {
    /// As a task, since it may outlast the request.
    fn start(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &RequestContext<RoleServer>,
    ) -> Result<Call, ErrorData> {
        let tool = match name {
            tools::START => Tool::Start,
            tools::REPLY => Tool::Reply,
            _ => {
                let problem = format!("the tools are {} and {}", tools::START, tools::REPLY);
                return Err(ErrorData::invalid_params(problem, None));
            }
        };
        let (caller, outbox) = Caller::new(context.client_capabilities().unwrap_or_default());
        let work = tokio::spawn(self.clone().run(tool, arguments, Arc::clone(&caller)));
        Ok(Call { caller, outbox, work })
    }

    async fn run(self, tool: Tool, arguments: JsonObject, caller: Arc<Caller>) -> Result<String> {
        let outcome = match tool {
            Tool::Start => self.threads.start(tools::read(arguments)?, &caller).await,
            Tool::Reply => self.reply(tools::read(arguments)?, &caller).await,
        };
        // The result does not wait for that.
        tokio::spawn(async move { self.threads.unload_oldest().await });
        outcome
    }

    async fn reply(&self, input: tools::Reply, caller: &Arc<Caller>) -> Result<String> {
        let id = input.thread()?;
        // The client has given up on such a call's question, and the call would keep the thread.
        self.parked.cancel_in_thread(&id);
        self.threads.reply(&id, input, caller).await
    }
}
