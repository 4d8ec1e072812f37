//! The host's actions.

use std::sync::Arc;

use dexly_schema::{
    bridge::{
        Action, AgentId, ConnectOutcome, ConnectRequest, DisconnectResult, ErrorCode, HealthOutcome, HostCapabilities,
        HostMetadata, HostResult, HostResultKind, Profile, RequestId,
    },
    host::AGENT_PROTOCOL_VERSION,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{Host, connection::Connection, failure::Failure, workers::Lane};
use crate::{
    agents::{self, Freshness},
    process::lock,
    setup::version,
};

/// A request that has passed its validator.
struct Call {
    action: Action,
    request_id: RequestId,
    /// The connection as of the request, so that replies to requests sent in a row agree with their order.
    connection: Option<Arc<Connection>>,
}

impl Host {
    /// Changes to the connection happen here, in the order of the frames. Replies come from other threads.
    pub(super) fn start_request(self: &Arc<Self>, action: Action, request: Value) -> Result<(), Failure> {
        let mut call =
            Call { action, request_id: typed(&request["requestId"]), connection: lock(&self.connection).clone() };
        let host = Arc::clone(self);
        match action {
            Action::HostHealth => self.workers.queue(Lane::Health, move || {
                let metadata = host.metadata(&call, Freshness::Now);
                let ready = metadata.agents.iter().any(|agent| agent.available);
                host.reply(call, fields(HealthOutcome { ready }).chain(fields(metadata)));
            }),
            Action::HostConnect => {
                let params = typed::<ConnectRequest>(&request).params.unwrap_or_default();
                let connection =
                    self.connect(params.agent_id.unwrap_or(AgentId::Codex), params.profile.unwrap_or(Profile::Code))?;
                call.connection = Some(Arc::clone(&connection));
                self.workers.queue(Lane::Connection, move || {
                    let metadata = host.metadata(&call, Freshness::LastKnown);
                    host.reply(call, fields(ConnectOutcome { connected: true }).chain(fields(metadata)));
                    connection.route.open();
                });
            }
            Action::HostDisconnect => {
                self.disconnect();
                self.workers
                    .queue(Lane::Connection, move || host.reply(call, fields(DisconnectResult { disconnected: true })));
            }
            _ => return Err(Failure::new(ErrorCode::Unsupported, format!("This host cannot do `{action}`."))),
        }
        Ok(())
    }

    fn metadata(&self, call: &Call, freshness: Freshness) -> HostMetadata {
        let agents = agents::describe_all(&self.machine, freshness);
        let codex = agents.iter().find(|agent| agent.id == AgentId::Codex);
        let connection = call
            .connection
            .as_ref()
            .filter(|connection| call.action == Action::HostConnect || !connection.peer.has_ended());
        HostMetadata {
            host_version: version::current().to_owned(),
            codex_version: codex.and_then(|codex| codex.version.clone()),
            codex_installed: codex.is_some_and(|codex| codex.installed),
            capabilities: HostCapabilities {
                agents: true,
                authenticate_agent: false,
                install_agent: false,
                install_codex: false,
                rollback: false,
                update: false,
            },
            agent_protocol_version: AGENT_PROTOCOL_VERSION,
            connected_agent_id: connection.map(|connection| connection.agent),
            connected_agent_profile: connection.map(|connection| connection.profile),
            profile_working_directory: None,
            agents,
        }
    }

    fn reply(&self, Call { action, request_id, .. }: Call, result: impl Iterator<Item = (String, Value)>) {
        self.port.send(&HostResult { kind: HostResultKind::HostResult, action, request_id, result: result.collect() });
    }
}

fn typed<T: DeserializeOwned>(validated: &Value) -> T {
    T::deserialize(validated).expect("types and validators come from one schema")
}

fn fields(part: impl Serialize) -> impl Iterator<Item = (String, Value)> {
    match serde_json::to_value(part) {
        Ok(Value::Object(fields)) => fields.into_iter(),
        _ => Map::new().into_iter(),
    }
}
