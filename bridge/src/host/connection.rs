//! The port's one agent: starting it, stopping it, and passing the extension's traffic to it.

use std::sync::{Arc, Mutex};

use dexly_schema::bridge::{AgentId, ErrorCode, Profile};

use super::{
    Host,
    failure::Failure,
    guarded::{Ends, Guarded},
    outgoing::{Outgoing, Route},
};
use crate::{
    agents::{
        self, Agent, Finding, Program,
        web_profile::{WebFolder, WebLaunch},
    },
    process::{Launch, Leftovers, Peer, lock},
    web::{Guard, Side},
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
    pub guarded: Option<Arc<Guarded>>,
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
        let (launch, guarded) = self.plan_launch(id, profile)?;
        let launch = Launch { leftovers: Leftovers::All, ..launch };
        self.disconnect();

        let route = Arc::new(Route::new(id));
        let peer = Peer::start(&launch, Outgoing::new(Arc::clone(self), Arc::clone(&route), guarded.clone())).map_err(
            |error| {
                let message = format!("Cannot start {}: {error}. Run `dexly doctor`.", launch.program.display());
                Failure::new(ErrorCode::AgentStartFailed, message)
            },
        )?;
        self.log.record(format_args!("agent {id} started in profile {profile}"));
        Ok(Arc::clone(lock(&self.connection).insert(Arc::new(Connection { agent: id, profile, peer, route, guarded }))))
    }

    fn plan_launch(&self, id: AgentId, profile: Profile) -> Result<(Launch, Option<Arc<Guarded>>), Failure> {
        let agent = agents::by_id(id);
        if !agent.facts().capabilities().runtime_profiles.contains(&profile) {
            let message = format!("The agent `{id}` has no `{profile}` profile. Use one of its `runtimeProfiles`.");
            return Err(Failure::new(ErrorCode::Unsupported, message));
        }
        let (code, reason) = match agents::find(agent, &self.machine) {
            Finding::Usable { program, .. } if profile == Profile::Code => {
                return Ok((agent.server(&self.machine, &program), None));
            }
            Finding::Usable { program, .. } => match self.plan_web_launch(agent, &program) {
                Ok((launch, guarded)) => return Ok((launch, Some(Arc::new(guarded)))),
                Err(error) => (ErrorCode::AgentStartFailed, format!("The {profile} profile cannot start: {error:#}.")),
            },
            Finding::Unusable { reason, .. } => (ErrorCode::AgentIncompatible, reason),
            Finding::Missing { reason } => (ErrorCode::AgentNotFound, reason),
        };
        Err(Failure::new(code, reason)
            .detail("agentId", id.to_string())
            .detail("installCommand", agent.install_command()))
    }

    fn plan_web_launch(&self, agent: &dyn Agent, program: &Program) -> anyhow::Result<(Launch, Guarded)> {
        let folder = WebFolder::create(&self.machine, agent.facts().id)?;
        let WebLaunch { launch, rules } = agent.web_server(&self.machine, program, &folder)?;
        let guard = Mutex::new(Guard::new(rules, &folder, self.machine.user_home.clone()));
        Ok((launch, Guarded { guard, working_directory: folder.workspace() }))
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
    pub fn relay_from_extension(&self, host: &Arc<Host>, payload: &str) -> Result<(), Failure> {
        if self.agent == AgentId::Codex && payload::depth(payload) > CODEX_DEPTH_LIMIT {
            let problem =
                format!("The message nests more than {CODEX_DEPTH_LIMIT} levels, which Codex cannot read. Flatten it.");
            self.refuse_from_extension(host, payload, &problem);
            return Err(Failure::new(ErrorCode::MessageTooLarge, problem));
        }
        self.pass_on(host, payload);
        Ok(())
    }

    fn pass_on(&self, host: &Arc<Host>, message: &str) {
        match &self.guarded {
            None => self.peer.send(payload::to_line(message)),
            Some(guarded) => {
                let ends =
                    Ends { host: Arc::clone(host), route: Arc::clone(&self.route), peer: Arc::clone(&self.peer) };
                guarded.handle(Side::Client, message, &ends);
            }
        }
    }

    /// Answers whoever waits for a message from the extension that cannot be delivered.
    pub fn refuse_from_extension(&self, host: &Arc<Host>, message: &str, problem: &str) {
        match rpc::waiting(message) {
            Some(Waiting::Sender(id)) => self.route.send(host, &rpc::error(&id, rpc::INVALID_REQUEST, problem)),
            Some(Waiting::Receiver(id)) => {
                self.pass_on(host, &rpc::error(&id, rpc::INTERNAL_ERROR, problem).to_string())
            }
            None => {}
        }
    }
}
