//! rmcp on our own reader and writer, which have limits and answer whatever they cannot read.

use std::io;

use dexly_base::{
    process::Transport,
    wire::rpc::{self, Message, RequestId, RpcError},
};
use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage},
};
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use super::{Inbound, StdioServer};

const CANCELLED: &str = "notifications/cancelled";

pub struct Lines {
    server: StdioServer,
    messages: mpsc::Receiver<FromClient>,
}

struct FromClient {
    message: ClientJsonRpcMessage,
    /// A request that it cancels, which then gets no answer.
    cancels: Option<RequestId>,
}

impl Inbound for FromClient {
    const TURN_METHOD: &str = "tools/call";

    fn read(message: Message<'_>) -> Result<Self, RpcError> {
        let text = match &message {
            Message::Request(id, call) => rpc::request(id, &call.method, &call.params_as::<Box<RawValue>>()?),
            Message::Notification(call) => rpc::raw_notification(&call.method, &call.params),
            Message::Response(id, outcome) => rpc::response(id, outcome),
        };
        let cancels = match &message {
            Message::Notification(call) if call.method == CANCELLED => call.param("requestId"),
            _ => None,
        };
        let message = rpc::parse(&text)
            .map_err(|error| RpcError::invalid_params(format!("The params are not valid: {error}")))?;
        Ok(Self { message, cancels })
    }
}

impl Lines {
    pub fn open(transport: Transport) -> Self {
        let (server, messages) = StdioServer::open(transport);
        Self { server, messages }
    }
}

impl rmcp::transport::Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => RequestId::of(&response.id),
            JsonRpcMessage::Error(error) => RequestId::of(&error.id),
            _ => None,
        };
        let server = self.server.clone();
        let text = rpc::text(&message);
        async move {
            match answered {
                Some(id) => server.answer(&id, &text).await,
                None => server.send(&text).await,
            }
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let FromClient { message, cancels } = self.messages.recv().await?;
        if let Some(id) = cancels {
            self.server.forget(&id);
        }
        Some(message)
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use dexly_base::process::fake::{End, in_time};

    use super::*;

    #[test]
    fn a_response_that_cannot_be_read_arrives_as_an_error() {
        in_time(|| {
            let (mut client, transport) = End::client();
            let mut lines = Lines::open(transport);
            let too_deep = "[".repeat(200) + &"]".repeat(200);
            client.send(format!(r#"{{"jsonrpc":"2.0","id":7,"result":{{"content":{too_deep}}}}}"#));
            drop(client);

            let received = lines.messages.blocking_recv().expect("the response was dropped");
            let JsonRpcMessage::Error(error) = received.message else { panic!("it is no error") };
            assert_eq!(rpc::text(&error.id), "7");
        });
    }
}
