//! Sorts the extension's frames into requests and agent traffic.

use std::{
    borrow::Cow,
    sync::{Arc, mpsc::Sender},
};

use dexly_agents::{Agent, registry};
use dexly_base::{
    machine::Machine,
    process::{Budget, Lane, Lease},
    wire::{
        MIB,
        fields::{self, Field},
        frame::{Frame, INCOMING_LIMIT},
        rpc,
    },
};
use dexly_install::upgrade::Target;
use dexly_schema::{
    bridge::{
        self, Action, AuthenticateAgentRequest, ConnectRequest, ErrorCode, FolderRequest, HealthRequest,
        InstallAgentRequest, Profile, UpdateRequest, kind,
    },
    compatibility::codex,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{
    connection::{Switchboard, Traffic},
    events::{Command, Event, Health, Ordered, Work},
    failure::{Call, Failure, Origin},
    port::Port,
};

/// Bytes that are with the control loop before the port's reader waits. A request counts as `REQUEST_SIZE`.
const BACKLOG_LIMIT: usize = 4 * MIB;
const REQUEST_SIZE: usize = 4 * 1024;
/// No request needs more, and a parsed value takes many times the memory of its text.
const PARAMS_LIMIT: usize = MIB;
/// The longest `kind` or `requestId` that an error repeats.
const ECHO_LIMIT: usize = 64 * 1024;

pub struct Dispatcher {
    machine: Arc<Machine>,
    port: Arc<Port>,
    board: Arc<Switchboard>,
    events: Sender<Event>,
    backlog: Budget,
    /// The oversized frame that is being discarded has had its request answered.
    is_answered: bool,
}

struct Envelope<'a> {
    kind: Option<String>,
    request_id: Field<'a>,
    params: Field<'a>,
    agent_id: Field<'a>,
    payload: Field<'a>,
}

impl<'a> Envelope<'a> {
    fn read(text: &'a str) -> (Self, serde_json::Result<()>) {
        let ([kind, request_id, params, agent_id, payload], outcome) =
            fields::pick(text, ["kind", "requestId", "params", "agentId", "payload"]);
        (Self { kind: fields::read(kind), request_id, params, agent_id, payload }, outcome)
    }

    fn is_traffic(&self) -> bool {
        matches!(self.kind.as_deref(), Some(kind::CODEX_JSONRPC | kind::AGENT_JSONRPC))
    }

    fn traffic(&self) -> Result<Traffic<'a>, Failure> {
        let payload = self.payload.map(|payload| payload.get()).filter(|payload| payload.starts_with(['{', '[']));
        let payload = payload.ok_or_else(|| Failure::invalid_request("/payload must be a JSON-RPC message"))?.into();
        let is_codex_family = self.kind.as_deref() == Some(kind::CODEX_JSONRPC);
        let agent = if is_codex_family { Some(codex::FACTS.id.into()) } else { fields::read(self.agent_id) };
        let agent = agent.ok_or_else(|| Failure::invalid_request("/agentId must name an agent"))?;
        Ok(Traffic { agent, is_codex_family, payload, problem: None, origin: self.origin() })
    }

    fn origin(&self) -> Origin {
        let is_short = |text: &String| !text.is_empty() && text.len() <= ECHO_LIMIT;
        let request_id = fields::read(self.request_id).filter(is_short);
        let is_request = |kind: &String| kind.parse::<Action>().is_ok() || (request_id.is_some() && !self.is_traffic());
        Origin { action: self.kind.clone().filter(is_short).filter(is_request), request_id }
    }
}

impl Dispatcher {
    pub fn new(machine: Arc<Machine>, port: Arc<Port>, board: Arc<Switchboard>, events: Sender<Event>) -> Self {
        Self { machine, port, board, events, backlog: Budget::new(BACKLOG_LIMIT), is_answered: false }
    }

    pub fn handle(&mut self, frame: Frame) {
        let too_large =
            || format!("The message is larger than {} MiB and was not sent. Send less at once.", INCOMING_LIMIT / MIB);
        match frame {
            Frame::Whole(body) => {
                let text = str::from_utf8(&body).map_or_else(|_| String::from_utf8_lossy(&body), Cow::Borrowed);
                self.port.recorder.iter().for_each(|recorder| recorder.incoming(&text));
                let (envelope, syntax) = Envelope::read(&text);
                if let Err(failure) = self.dispatch(&envelope, syntax) {
                    self.port.fail(envelope.origin(), failure);
                }
            }
            Frame::TooLarge(start) => {
                let origin = Envelope::read(&start).0.origin();
                self.is_answered = origin.request_id.is_some();
                self.port.fail(origin, Failure::new(ErrorCode::MessageTooLarge, too_large()));
            }
            Frame::Discarded(skeleton) => {
                let (envelope, _) = Envelope::read(&skeleton);
                if let Ok(traffic) = envelope.traffic() {
                    self.relay(Traffic { problem: Some(too_large()), ..traffic });
                } else if !self.is_answered && envelope.origin().request_id.is_some() {
                    self.port.fail(envelope.origin(), Failure::new(ErrorCode::MessageTooLarge, too_large()));
                }
            }
        }
    }

    fn dispatch(&self, envelope: &Envelope<'_>, syntax: serde_json::Result<()>) -> Result<(), Failure> {
        let invalid = |problem: &str| {
            Failure::new(ErrorCode::InvalidFrame, format!("{problem}. Send a JSON object with a `kind`."))
        };
        syntax.map_err(|error| {
            invalid(if error.is_data() { "The frame is not an object" } else { "The frame is not JSON" })
        })?;
        let kind = envelope.kind.as_deref().ok_or_else(|| invalid("The frame has no string `kind`"))?;
        if envelope.is_traffic() {
            return envelope.traffic().map(|traffic| self.relay(traffic));
        }
        let Ok(action) = kind.parse::<Action>() else {
            let message = "This host does not know that `kind`. Check its spelling, or update the companion.";
            return Err(Failure::new(ErrorCode::UnknownKind, message));
        };
        let mut request = Map::from_iter([("kind".to_owned(), kind.into())]);
        for (name, field) in [("requestId", envelope.request_id), ("params", envelope.params)] {
            let Some(field) = field else { continue };
            let value =
                Some(field.get()).filter(|text| text.len() <= PARAMS_LIMIT).and_then(|text| rpc::parse(text).ok());
            request.insert(
                name.to_owned(),
                value.ok_or_else(|| Failure::invalid_request(format!("/{name} is too large or too deep")))?,
            );
        }
        let request = Value::Object(request);
        bridge::validate(action, &request).map_err(Failure::invalid_request)?;
        drop(self.events.send(self.event(action, &request)?));
        Ok(())
    }

    fn event(&self, action: Action, request: &Value) -> Result<Event, Failure> {
        let call = Call { action, request_id: typed(&request["requestId"]) };
        let work = match action {
            Action::HostHealth => {
                let lists_all =
                    typed::<HealthRequest>(request).params.and_then(|params| params.all_agents) == Some(true);
                return Ok(Event::Health(Health { call, lists_all, _share: self.share(REQUEST_SIZE) }));
            }
            Action::HostConnect => {
                let params = typed::<ConnectRequest>(request).params.unwrap_or_default();
                let agent = self.agent(params.agent_id.as_ref().map_or(codex::FACTS.id, |id| id.as_str()))?;
                let profile = params.profile.unwrap_or(Profile::Code);
                return Ok(self.ordered(Command::Connect { call, agent, profile }, REQUEST_SIZE));
            }
            Action::HostDisconnect => return Ok(self.ordered(Command::Disconnect(call), REQUEST_SIZE)),
            Action::HostInstallCodex => Work::InstallCodex(self.agent(codex::FACTS.id)?),
            Action::HostInstallAgent => {
                let agent = self.agent(&typed::<InstallAgentRequest>(request).params.agent_id)?;
                if agent.install_command().is_none() {
                    let message = format!("Dexly does not install this agent. {}", agent.remedy());
                    return Err(Failure::new(ErrorCode::Unsupported, message));
                }
                Work::Install(agent)
            }
            Action::HostAuthenticateAgent => {
                Work::Authenticate(self.agent(&typed::<AuthenticateAgentRequest>(request).params.agent_id)?)
            }
            Action::HostFolder => Work::Folder(typed::<FolderRequest>(request).params.path),
            Action::HostUpdate => {
                let params = typed::<UpdateRequest>(request).params;
                let exact = params.version.map(|version| version.parse()).transpose();
                let exact = exact
                    .map_err(|_| Failure::invalid_request("/params/version must be an exact version such as 2.1.0"))?;
                Work::Update(exact.map_or(Target::Channel(params.dist_tag), Target::Exact))
            }
        };
        Ok(Event::Slow { call, work, _share: self.share(REQUEST_SIZE) })
    }

    /// The extension names an agent, and never a command.
    fn agent(&self, id: &str) -> Result<Agent, Failure> {
        let unknown = || Failure::invalid_request("/params/agentId names no agent; `dexly agent list` shows them");
        registry::by_id(&self.machine, id).ok_or_else(unknown)
    }

    fn relay(&self, traffic: Traffic<'_>) {
        if let Some(connection) = self.board.connection() {
            connection.peer.wait_for_room(Lane::Traffic);
        }
        if self.board.is_direct() {
            return traffic.deliver(self.board.connection().as_deref(), &self.port);
        }
        let request_id = traffic.origin.request_id.as_deref().unwrap_or_default();
        let size = traffic.payload.len() + traffic.agent.len() + request_id.len() + size_of::<Event>();
        drop(self.events.send(self.ordered(Command::Traffic(traffic.into_owned()), size)));
    }

    fn ordered(&self, command: Command, size: usize) -> Event {
        Event::Ordered(Ordered { command, ticket: (self.board.detour(), Some(self.share(size))) })
    }

    fn share(&self, size: usize) -> Lease {
        self.backlog.wait_for_room();
        self.backlog.lease(size)
    }
}

fn typed<T: DeserializeOwned>(validated: &Value) -> T {
    T::deserialize(validated).expect("types and validators come from one schema")
}
