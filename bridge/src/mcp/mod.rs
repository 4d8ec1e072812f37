//! `dexly mcp`: the tools of `codex mcp-server` 0.147.0, served from the app-server, which every Codex has.

mod caller;
mod saved_access;
mod threads;
mod tools;

use std::{env, sync::Arc};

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

use self::{caller::Caller, threads::Threads, tools::Output};
use crate::{
    codex::{self, Codex, Login},
    process,
    setup::{machine::Machine, version},
};

struct Tools {
    threads: Threads,
}

/// Serves one client on stdin and stdout.
pub fn serve(machine: Machine) -> Result<()> {
    let cwd = env::current_dir()?;
    let codex = Arc::new(Codex::new(machine, cwd.clone(), Login::Any));
    let tools = Tools { threads: Threads::new(Arc::clone(&codex), cwd) };
    codex::run_until_stopped(&codex, async {
        let service = tools.serve(rmcp::transport::stdio()).await?;
        // rmcp lets running calls finish after the end of input, and a turn can take many minutes.
        tokio::select! {
            ended = service.waiting() => drop(ended?),
            () = client_has_gone() => {}
        }
        Ok(())
    })
}

async fn client_has_gone() {
    /// For a client that closes its end right after a quick request.
    const GRACE: std::time::Duration = std::time::Duration::from_millis(200);
    drop(tokio::task::spawn_blocking(process::wait_for_stdin_hangup).await);
    tokio::time::sleep(GRACE).await;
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
