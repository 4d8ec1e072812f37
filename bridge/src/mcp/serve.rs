//! The MCP server.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::json;

use super::{
    caller::Caller,
    threads::Threads,
    tools::{self, Output},
    transport::Lines,
};
use crate::{
    codex::{self, Codex},
    machine::version,
    process::Transport,
};

struct Tools {
    threads: Threads,
}

/// Serves one client. A call's relative `cwd` starts at `cwd`.
pub fn serve(codex: Codex, transport: Transport, cwd: PathBuf) -> Result<()> {
    let codex = Arc::new(codex);
    let tools = Tools { threads: Threads::new(Arc::clone(&codex), cwd) };
    codex::run_until_stopped(&codex, transport, async |transport| {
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
        let (caller, arguments) = (Caller::new(context), request.arguments.unwrap_or_default());
        let outcome = match &*request.name {
            tools::START => self.threads.start(arguments, &caller).await,
            tools::REPLY => self.threads.reply(arguments, &caller).await,
            _ => {
                return Err(ErrorData::invalid_params(
                    format!("the tools are {} and {}", tools::START, tools::REPLY),
                    None,
                ));
            }
        };
        let (thread_id, answer, note) = caller.finish();
        let content = outcome.as_ref().map_or_else(|error| format!("{error:#}"), |()| answer);
        let mut blocks = vec![ContentBlock::text(&content)];
        // Many clients show a model only the text, and it needs the id to reply.
        blocks.extend(thread_id.as_ref().map(|id| ContentBlock::text(format!("threadId: {id}"))));
        blocks.extend(note.map(ContentBlock::text));
        let mut result = if outcome.is_ok() { CallToolResult::success(blocks) } else { CallToolResult::error(blocks) };
        result.structured_content = thread_id.map(|thread_id| json!(Output { thread_id, content }));
        Ok(result.into())
    }
}
