//! Serves any set of tools to one MCP client. An answer is plain text, and perhaps an image.

use std::sync::Arc;

use anyhow::Result;
use dexly_base::{machine::version, process::Transport, wire::rpc};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        MetaObject, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::RequestContext,
};
use tokio::sync::oneshot;

use crate::{
    mcp_transport::Lines,
    service::{CallRequest, Failure, ToolService},
    tool::{Answer, Tool},
};

/// Without it Claude shows the model only a tool's name.
const ALWAYS_LOAD: &str = "anthropic/alwaysLoad";

#[derive(Clone)]
pub struct McpServer {
    pub name: String,
    /// How to use the tools together. Clients give this to the model.
    pub instructions: String,
    /// MCP has no sessions, so every call is made in this one.
    pub session: String,
    pub service: Arc<ToolService>,
    /// Hears it before each call.
    pub on_client_name: Arc<dyn Fn(&str) + Send + Sync>,
}

impl McpServer {
    /// Returns when the client's input ends. The calls that are left are cancelled.
    pub async fn run(self, transport: Transport) -> Result<()> {
        let service = Arc::clone(&self.service);
        let ended = self.serve(Lines::open(transport)).await?.waiting().await;
        service.cancel_all();
        ended?;
        Ok(())
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(self.name.clone(), version::current()))
            .with_instructions(self.instructions.clone())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.service.tools().iter().map(listed).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Some(client) = context.client_info() {
            (self.on_client_name)(&client.name);
        }
        let id = rpc::text(&context.id);
        let call = CallRequest {
            id: id.clone(),
            session: self.session.clone(),
            tool: request.name.into(),
            input: request.arguments.unwrap_or_default().into(),
        };
        let (sender, answer) = oneshot::channel();
        self.service.start(call, move |outcome| {
            // After a cancel nobody waits for it.
            let _ = sender.send(outcome);
        });
        let outcome = tokio::select! {
            outcome = answer => outcome.unwrap_or(Err(Failure::Cancelled)),
            () = context.ct.cancelled() => {
                self.service.cancel(&id);
                Err(Failure::Cancelled)
            }
        };
        match outcome {
            Ok(answer) => Ok(result(answer).into()),
            // In MCP this is the client's mistake. Every other failure is for the model to read.
            Err(failure @ Failure::UnknownTool { .. }) => Err(ErrorData::invalid_params(failure.to_string(), None)),
            Err(failure) => Ok(result(Answer::error(failure)).into()),
        }
    }
}

/// Codex asks its user about a tool that may destroy or reach out. Whatever consent ours need, they ask for themselves.
fn listed(tool: &Tool) -> model::Tool {
    let told = tool.description.clone();
    let annotations = ToolAnnotations::new().read_only(tool.is_read_only).destructive(false).open_world(false);
    let meta = MetaObject([(ALWAYS_LOAD.to_owned(), true.into())].into_iter().collect());
    model::Tool::new(told.name, told.description, told.input_schema).with_annotations(annotations).with_meta(meta)
}

fn result(Answer { text, image, is_error }: Answer) -> CallToolResult {
    let mut content = vec![ContentBlock::text(text)];
    content.extend(image.map(|image| ContentBlock::image(image.data, image.mime_type)));
    if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use dexly_base::process::fake::End;
    use serde_json::{Value, json};

    use super::*;
    use crate::fake::{Handlers, block_on, service};

    struct Client {
        end: End,
        handlers: Handlers,
        /// The result of `initialize`.
        server_info: Value,
    }

    impl Client {
        fn connect() -> Self {
            let (mut end, transport) = End::client();
            let (service, handlers) = service();
            let server = McpServer {
                name: "test".into(),
                instructions: "Echo first.".into(),
                session: "s".into(),
                service,
                on_client_name: Arc::new(|_| {}),
            };
            thread::spawn(move || block_on(server.run(transport)));
            let client_info = json!({ "name": "test", "version": "0" });
            let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client_info });
            let server_info = end.call("initialize", hello)["result"].take();
            end.send(json!({ "method": "notifications/initialized" }));
            Self { end, handlers, server_info }
        }

        fn call(&mut self, tool: &str) -> Value {
            self.end.call("tools/call", json!({ "name": tool, "arguments": { "text": "hello" } }))
        }

        fn start_waiting(&mut self) {
            self.end.send(json!({ "id": 7, "method": "tools/call", "params": { "name": "wait" } }));
            assert_eq!(self.handlers.next_event(), "s started");
        }
    }

    #[test]
    fn the_client_gets_the_instructions() {
        assert_eq!(Client::connect().server_info["instructions"], "Echo first.");
    }

    #[test]
    fn the_tools_are_listed_with_their_schemas() {
        let listed = Client::connect().end.call("tools/list", json!({}));
        let echo = json!({
            "name": "echo",
            "description": "The echo tool",
            "inputSchema": { "type": "object" },
            "annotations": { "readOnlyHint": true, "destructiveHint": false, "openWorldHint": false },
            "_meta": { "anthropic/alwaysLoad": true },
        });
        assert_eq!(listed["result"]["tools"][0], echo);
    }

    #[test]
    fn a_result_is_plain_text() {
        let result = Client::connect().call("echo")["result"].take();
        assert_eq!(result["content"], json!([{ "type": "text", "text": "hello" }]));
        assert_eq!(result["isError"], false);
        assert_eq!(result.get("structuredContent"), None);
    }

    #[test]
    fn a_failure_is_a_result_for_the_model() {
        let result = Client::connect().call("fail")["result"].take();
        assert_eq!(result["content"], json!([{ "type": "text", "text": "it broke" }]));
        assert_eq!(result["isError"], true);
    }

    #[test]
    fn an_unknown_tool_is_an_error_of_the_protocol() {
        assert_eq!(Client::connect().call("write")["error"]["code"], -32602);
    }

    #[test]
    fn a_cancelled_call_stops_and_gets_no_answer() {
        let mut client = Client::connect();
        client.start_waiting();
        client.end.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 7 } }));
        assert_eq!(client.handlers.next_event(), "s stopped");
        client.end.send(json!({ "id": 8, "method": "ping" }));
        assert_eq!(client.end.receive().unwrap()["id"], 8);
    }
}
