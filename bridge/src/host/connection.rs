//! The port's one agent: starting it, stopping it, and passing the extension's traffic to it.

use std::sync::Arc;

use dexly_schema::bridge::{AgentId, ErrorCode, Profile};

use super::{
    Host,
    failure::Failure,
    outgoing::{Outgoing, Route},
};
use crate::{
    agents::{self, Finding},
    process::{Launch, Leftovers, Peer, lock},
    wire::{
        payload::{self, CODEX_DEPTH_LIMIT},
        rpc::{self, Waiting},
    },
};

pub struct Connection {
    pub agent: AgentId,
    pub profile: Profile,
    pub peer: Arc<Peer>,
    pub route: Arc<Route>,
}

impl Host {
    /// A request that is refused leaves the running agent alone.
    pub(super) fn connect(self: &Arc<Self>, id: AgentId, profile: Profile) -> Result<Arc<Connection>, Failure> {
        let current = lock(&self.connection).clone();
        if let Some(same) =
            current.filter(|current| (current.agent, current.profile) == (id, profile) && !current.peer.has_ended())
        {
            return Ok(same);
        }
        let launch = Launch { leftovers: Leftovers::All, ..self.plan_launch(id, profile)? };
        self.disconnect();

        let route = Arc::new(Route::new(id));
        let peer = Peer::start(&launch, Outgoing::new(Arc::clone(self), Arc::clone(&route))).map_err(|error| {
            let message = format!("Cannot start {}: {error}. Run `dexly doctor`.", launch.program.display());
            Failure::new(ErrorCode::AgentStartFailed, message)
        })?;
        self.log.record(format_args!("agent {id} started in profile {profile}"));
        Ok(Arc::clone(lock(&self.connection).insert(Arc::new(Connection { agent: id, profile, peer, route }))))
    }

    fn plan_launch(&self, id: AgentId, profile: Profile) -> Result<Launch, Failure> {
        let agent = agents::by_id(id);
        if profile != Profile::Code {
            let message = format!("The agent `{id}` has no `{profile}` profile. Use one of its `runtimeProfiles`.");
            return Err(Failure::new(ErrorCode::Unsupported, message));
        }
        let (code, reason) = match agents::find(agent, &self.machine) {
            Finding::Usable { program, .. } => return Ok(agent.server(&self.machine, &program)),
            Finding::Unusable { reason, .. } => (ErrorCode::AgentIncompatible, reason),
            Finding::Missing { reason } => (ErrorCode::AgentNotFound, reason),
        };
        Err(Failure::new(code, reason)
            .detail("agentId", id.to_string())
            .detail("installCommand", agent.install_command()))
    }

    pub(super) fn disconnect(&self) {
        let Some(connection) = lock(&self.connection).clone() else { return };
        connection.peer.stop();
        connection.route.close();
        *lock(&self.connection) = None;
        self.log.record(format_args!("agent {} stopped", connection.agent));
    }
}

impl Connection {
    pub fn relay_from_extension(&self, host: &Host, payload: &str) -> Result<(), Failure> {
        if self.agent == AgentId::Codex && payload::depth(payload) > CODEX_DEPTH_LIMIT {
            let problem =
                format!("The message nests more than {CODEX_DEPTH_LIMIT} levels, which Codex cannot read. Flatten it.");
            self.refuse_from_extension(host, payload, &problem);
            return Err(Failure::new(ErrorCode::MessageTooLarge, problem));
        }
        self.peer.send(payload::to_line(payload));
        Ok(())
    }

    /// Answers whoever waits for a message from the extension that cannot be delivered.
    pub fn refuse_from_extension(&self, host: &Host, message: &str, problem: &str) {
        match rpc::waiting(message) {
            Some(Waiting::Sender(id)) => self.route.send(host, &rpc::error(&id, rpc::INVALID_REQUEST, problem)),
            Some(Waiting::Receiver(id)) => self.peer.send(rpc::line(&rpc::error(&id, rpc::INTERNAL_ERROR, problem))),
            None => {}
        }
    }
}
