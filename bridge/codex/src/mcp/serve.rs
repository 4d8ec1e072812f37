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
    calls::{Call, Calls},
    threads::Threads,
    tools,
};
use crate::app_server::{self, ChoiceStore, Codex};

#[derive(Clone)]
struct Tools {
    threads: Arc<Threads>,
    calls: Calls,
}

/// Serves one client. A call's relative `cwd` starts at `cwd`.
pub fn serve(codex: Codex, choice_store: ChoiceStore, transport: Transport, cwd: PathBuf) -> Result<()> {
    let codex = Arc::new(codex);
    let tools = Tools {
        threads: Arc::new(Threads::new(Arc::clone(&codex), choice_store, cwd)),
        calls: Calls::new(codex.limits.outage),
    };
    app_server::run_until_stopped(&codex, transport, async |transport| {
        tools.serve(Lines::open(transport)).await?.waiting().await?;
        Ok(())
    })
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
            Some(state) => self.calls.unpark(state, request.input_responses).ok_or_else(|| {
                ErrorData::invalid_params("That call has ended. Continue its thread with `codex-reply`.", None)
            })?,
            None => self.start(&request.name, request.arguments.unwrap_or_default(), &context)?,
        };
        Ok(self.calls.attend(call, &context).await)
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
        if ![tools::START, tools::REPLY].contains(&name) {
            let problem = format!("the tools are {} and {}", tools::START, tools::REPLY);
            return Err(ErrorData::invalid_params(problem, None));
        }
        let (caller, outbox) = Caller::new(context.client_capabilities().unwrap_or_default());
        let (this, is_reply, own) = (self.clone(), name == tools::REPLY, Arc::clone(&caller));
        let work = tokio::spawn(async move {
            let outcome = this.run(is_reply, arguments, &own).await;
            tokio::spawn(async move { this.threads.trim().await });
            outcome
        });
        Ok(Call { caller, outbox, work })
    }

    async fn run(&self, is_reply: bool, arguments: JsonObject, caller: &Arc<Caller>) -> Result<String> {
        if !is_reply {
            return self.threads.start(tools::read(arguments)?, caller).await;
        }
        let input: tools::Reply = tools::read(arguments)?;
        let id = input.thread()?;
        // The client has given up on that call's question, and it would keep the thread.
        self.calls.drop_parked(|_, thread| thread == Some(&id));
        self.threads.reply(id, input, caller).await
    }
}
