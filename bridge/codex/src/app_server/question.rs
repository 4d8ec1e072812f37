//! Codex's requests. Each one gets an answer, whatever happens to whoever was asked.

use std::sync::Arc;

use dexly_base::{
    process::{Lane, Peer},
    wire::rpc::{self, Call, RequestId, RpcError},
};
use dexly_schema::{
    Params,
    codex::{
        AgentRequest, DynamicToolCallParams, McpServerElicitationRequestParams, ToolRequestUserInputParams,
        ToolRequestUserInputQuestion,
    },
};
use serde_json::{Map, Value};

use super::{
    approval::{Approval, Decision},
    event::{Observer, Withdrawal},
    form::{Form, Reply, Shape},
    host_tools::{self, HostTools},
};

/// Answers Codex when it is dropped: with a refusal, unless the user has said otherwise.
pub struct Question {
    pub id: RequestId,
    pub topic: Topic,
    /// The result, as JSON text.
    answer: String,
    peer: Arc<Peer>,
}

pub enum Topic {
    Approval(Approval),
    ServerForm(Form),
    UserInput(Vec<ToolRequestUserInputQuestion>),
    ToolCall(DynamicToolCallParams),
}

impl Question {
    /// Answers at once, and returns `None`, if nobody here could answer it.
    pub fn read(peer: &Arc<Peer>, id: RequestId, call: &Call<'_>) -> Option<Self> {
        let Some(topic) = Topic::read(call) else {
            let error = RpcError::new(RpcError::METHOD_NOT_FOUND, "dexly cannot answer this request");
            peer.answer(&rpc::error(Some(&id), &error));
            return None;
        };
        let answer = match &topic {
            Topic::Approval(approval) => rpc::text(&approval.answer(Decision::Decline)),
            Topic::ServerForm(_) => rpc::text(&Reply::Decline.for_server()),
            Topic::UserInput(questions) => rpc::text(&Reply::Decline.for_questions(questions)),
            Topic::ToolCall(_) => rpc::text(&host_tools::response(false, "this session has no such tool")),
        };
        Some(Self { id, topic, answer, peer: Arc::clone(peer) })
    }

    pub async fn put_to(mut self, observer: &impl Observer, tools: Option<HostTools>, withdrawal: Withdrawal) {
        self.answer = match &self.topic {
            Topic::Approval(approval) => {
                let decision = observer.approve(approval.clone(), withdrawal).await;
                rpc::text(&approval.answer(decision))
            }
            Topic::ServerForm(form) => {
                let reply = observer.ask(form.clone(), withdrawal).await;
                rpc::text(&reply.for_server())
            }
            Topic::UserInput(questions) => {
                let reply = observer.ask(Form::of_questions(questions), withdrawal).await;
                rpc::text(&reply.for_questions(questions))
            }
            Topic::ToolCall(call) => match tools {
                Some(tools) => rpc::text(&tools.call(call, withdrawal).await),
                None => return,
            },
        };
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        self.peer.enqueue(Lane::Answers, &rpc::response(&self.id, &Ok(self.answer.as_str().into())));
    }
}

impl Topic {
    fn read(call: &Call<'_>) -> Option<Self> {
        // These two can be refused in their own terms, whatever their shape.
        match call.method.as_str() {
            McpServerElicitationRequestParams::METHOD => return call.params_as().ok().map(Self::of_server),
            ToolRequestUserInputParams::METHOD => {
                return Some(Self::UserInput(call.param("questions").unwrap_or_default()));
            }
            _ => {}
        }
        Some(match call.decode().ok()? {
            AgentRequest::ItemCommandExecutionRequestApproval(request) => Self::Approval(Approval::command(request)),
            AgentRequest::ItemFileChangeRequestApproval(request) => Self::Approval(Approval::file_change(request)),
            AgentRequest::ItemPermissionsRequestApproval(request) => Self::Approval(Approval::permissions(request)),
            AgentRequest::ItemToolCall(call) => Self::ToolCall(call),
            _ => return None,
        })
    }

    /// From plain JSON, since the server's schema must reach the client whole.
    fn of_server(mut request: Value) -> Self {
        let schema = request.get_mut("requestedSchema").map(Value::take).unwrap_or_default();
        let text = |field: &str| request[field].as_str().unwrap_or_default().to_owned();
        let has_no_fields = schema["properties"].as_object().is_some_and(Map::is_empty);
        let shape = match text("mode").as_str() {
            "form" if has_no_fields && request["_meta"]["codex_approval_kind"].is_string() => {
                return Self::Approval(Approval::mcp_tool(text("serverName"), text("message"), &request["_meta"]));
            }
            "form" => Shape::Fields(schema),
            "url" => Shape::Link { url: text("url"), id: text("elicitationId") },
            _ => Shape::Unaskable,
        };
        let message = format!("The MCP server {} asks: {}", text("serverName"), text("message"));
        Self::ServerForm(Form { message, shape, is_aside: false })
    }
}
