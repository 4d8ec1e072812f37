//! The host's actions.

use std::sync::Arc;

use dexly_schema::{
    bridge::{
        Action, AgentId, AuthenticateAgentOutcome, AuthenticateAgentRequest, ConnectOutcome, ConnectRequest,
        DisconnectResult, ErrorCode, HealthOutcome, HostCapabilities, HostMetadata, HostResult, HostResultKind,
        InstallAgentOutcome, InstallAgentRequest, InstallCodexOutcome, Profile, RequestId, UpdateOutcome,
        UpdateRequest,
    },
    host::AGENT_PROTOCOL_VERSION,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{
    Host,
    connection::Connection,
    failure::{Failure, Origin},
    workers::{Lane, SLOW_LIMIT},
};
use crate::{
    agents::{self, Freshness},
    process::lock,
    setup::{
        machine::Machine,
        upgrade::{self, Switch, Target},
        version,
    },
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
            Action::HostInstallCodex => self.start_slow(call, ErrorCode::InstallFailed, |machine| {
                let install_command = agents::install(agents::by_id(AgentId::Codex), machine, &|_| {})?;
                Ok(InstallCodexOutcome { installed: true, install_command })
            })?,
            Action::HostInstallAgent => {
                let agent_id = typed::<InstallAgentRequest>(&request).params.agent_id;
                let agent = agents::by_id(agent_id);
                if agent.install_command().is_none() {
                    return Err(Failure::new(
                        ErrorCode::Unsupported,
                        format!("Dexly does not install this agent. {}", agent.remedy()),
                    ));
                }
                self.start_slow(call, ErrorCode::InstallFailed, move |machine| {
                    Ok(InstallAgentOutcome {
                        installed: true,
                        agent_id,
                        install_command: agents::install(agent, machine, &|_| {})?,
                    })
                })?;
            }
            Action::HostAuthenticateAgent => {
                let agent_id = typed::<AuthenticateAgentRequest>(&request).params.agent_id;
                self.start_slow(call, ErrorCode::AuthenticationFailed, move |machine| {
                    let authentication_status = agents::authenticate(agents::by_id(agent_id), machine)?;
                    Ok(AuthenticateAgentOutcome { agent_id, authentication_status })
                })?;
            }
            Action::HostUpdate => {
                let params = typed::<UpdateRequest>(&request).params;
                let exact = params.version.map(|version| version.parse()).transpose();
                let exact = exact.map_err(|_| {
                    Failure::new(ErrorCode::InvalidRequest, "/params/version must be an exact version such as 2.1.0.")
                })?;
                let target = exact.map_or(Target::Channel(params.dist_tag), Target::Exact);
                self.start_slow(call, ErrorCode::UpdateFailed, move |machine| {
                    let Switch { from, to } = upgrade::upgrade(machine, &target, &|_| {})?;
                    let target_specifier = format!("{}@{target}", version::PACKAGE_NAME);
                    let outcome = UpdateOutcome { updated: true, previous_version: from.to_string(), target_specifier };
                    // This one result tells the version that the next port will get.
                    Ok(fields(outcome)
                        .chain([("hostVersion".to_owned(), to.to_string().into())])
                        .collect::<Map<_, _>>())
                })?;
            }
        }
        Ok(())
    }

    fn start_slow<T: Serialize>(
        self: &Arc<Self>,
        mut call: Call,
        failure: ErrorCode,
        work: impl FnOnce(&Machine) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<(), Failure> {
        let host = Arc::clone(self);
        let has_started = self.workers.try_start_slow(move || match work(&host.machine) {
            Ok(outcome) => {
                host.log.record(format_args!("{} finished", call.action));
                call.connection = lock(&host.connection).clone();
                let metadata = host.metadata(&call, Freshness::LastKnown);
                host.reply(call, fields(metadata).chain(fields(outcome)));
            }
            Err(error) => {
                let origin = Origin { action: Some(call.action.to_string()), request_id: Some(call.request_id.into()) };
                host.fail(origin, Failure::new(failure, error));
            }
        });
        let busy = || {
            Failure::new(ErrorCode::Busy, format!("{SLOW_LIMIT} slow requests are running. Wait for one to finish."))
        };
        has_started.then_some(()).ok_or_else(busy)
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
                authenticate_agent: true,
                install_agent: true,
                install_codex: true,
                rollback: true,
                update: true,
            },
            agent_protocol_version: AGENT_PROTOCOL_VERSION,
            connected_agent_id: connection.map(|connection| connection.agent),
            connected_agent_profile: connection.map(|connection| connection.profile),
            profile_working_directory: connection
                .and_then(|connection| connection.guarded.as_ref())
                .map(|guarded| guarded.working_directory.to_string_lossy().into_owned()),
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
