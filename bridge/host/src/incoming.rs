//! Sorts the extension's frames into requests and agent traffic.

use std::{
    borrow::Cow,
    sync::{Arc, mpsc::Sender},
};

use dexly_agents::{Agent, added, registry};
use dexly_base::{
    machine::Machine,
    process::{Budget, Lease},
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
        self, Action, AuthenticateAgentRequest, BrowserAnswerRequest, BrowserAnswerResult, ChangeDiffRequest,
        ChangesRequest, ConnectRequest, ErrorCode, FindFilesRequest, FolderRequest, ForgetChangesRequest,
        HealthRequest, InstallAgentRequest, OpenFileRequest, Profile, ServeBrowserResult, SnapshotRequest,
        StopCommandRequest, UndoRequest, UpdateRequest, kind,
    },
    compatibility::codex,
};
use dexly_tools::browser::SocketServer;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{
    browser::BrowserSocket,
    connection::Traffic,
    events::{Command, Event, HealthCall, Ordered, Reservation, Work},
    failure::{Call, Failure, Origin},
    file_finder::FileFinder,
    port::Port,
    queries::Query,
    review::{Review, Reviews},
    router::Router,
};

/// Bytes that are with the control loop before the port's reader waits. A request counts as `REQUEST_SIZE`.
const BACKLOG_LIMIT: usize = 4 * MIB;
const REQUEST_SIZE: usize = 4 * 1024;
/// Only a browser tool's answer needs more, and a parsed value takes many times the memory of its text.
const PARAMS_LIMIT: usize = MIB;
/// The longest `kind` or `requestId` that an error repeats.
const ECHO_LIMIT: usize = 64 * 1024;

pub struct Dispatcher {
    machine: Arc<Machine>,
    port: Arc<Port>,
    router: Arc<Router>,
    socket: Arc<BrowserSocket>,
    reviews: Arc<Reviews>,
    events: Sender<Event>,
    backlog: Budget,
    file_finder: Arc<FileFinder>,
    /// The oversized frame that is being discarded has had its request answered.
    has_answered_oversized: bool,
}

struct Envelope<'a> {
    kind: Option<String>,
    request_id: Field<'a>,
    params: Field<'a>,
    agent_id: Field<'a>,
    payload: Field<'a>,
    /// Why the text is not one JSON object. The fields that came before the error are still read.
    error: Option<serde_json::Error>,
}

impl<'a> Envelope<'a> {
    fn read(text: &'a str) -> Self {
        let ([kind, request_id, params, agent_id, payload], outcome) =
            fields::pick(text, ["kind", "requestId", "params", "agentId", "payload"]);
        Self { kind: fields::read(kind), request_id, params, agent_id, payload, error: outcome.err() }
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
        // An unknown kind is taken for a request if it has a request's id.
        let is_request = |kind: &String| kind.parse::<Action>().is_ok() || (request_id.is_some() && !self.is_traffic());
        let action = self.kind.clone().filter(is_short).filter(is_request);
        Origin { action, request_id }
    }

    /// The fields that a request has, parsed for its validator.
    fn request(&self, kind: &str) -> Result<Value, Failure> {
        let mut request = Map::from_iter([("kind".to_owned(), kind.into())]);
        let limit = if kind == kind::HOST_BROWSER_ANSWER { SocketServer::ANSWER_LIMIT } else { PARAMS_LIMIT };
        for (name, field) in [("requestId", self.request_id), ("params", self.params)] {
            let Some(field) = field else { continue };
            let too_large = || Failure::invalid_request(format!("/{name} is too large or too deep"));
            if field.get().len() > limit {
                return Err(too_large());
            }
            let value = rpc::parse(field.get()).map_err(|_| too_large())?;
            request.insert(name.to_owned(), value);
        }
        Ok(Value::Object(request))
    }
}

impl Dispatcher {
    pub fn new(
        machine: Arc<Machine>,
        port: Arc<Port>,
        router: Arc<Router>,
        socket: Arc<BrowserSocket>,
        reviews: Arc<Reviews>,
        events: Sender<Event>,
    ) -> Self {
        Self {
            machine,
            port,
            router,
            socket,
            reviews,
            events,
            backlog: Budget::new(BACKLOG_LIMIT),
            file_finder: Arc::default(),
            has_answered_oversized: false,
        }
    }

    pub fn handle(&mut self, frame: Frame) {
        let too_large =
            || format!("The message is larger than {} MiB and was not sent. Send less at once.", INCOMING_LIMIT / MIB);
        match frame {
            Frame::Whole(body) => {
                // Valid text is checked much faster by `from_utf8` than by the lossy form.
                let text = match str::from_utf8(&body) {
                    Ok(text) => Cow::Borrowed(text),
                    Err(_) => String::from_utf8_lossy(&body),
                };
                if let Some(recorder) = &self.port.recorder {
                    recorder.incoming(&text);
                }
                let envelope = Envelope::read(&text);
                if let Err(failure) = self.dispatch(&envelope) {
                    self.port.fail(envelope.origin(), failure);
                }
            }
            Frame::TooLarge(start) => {
                let origin = Envelope::read(&start).origin();
                self.has_answered_oversized = origin.request_id.is_some();
                self.port.fail(origin, Failure::new(ErrorCode::MessageTooLarge, too_large()));
            }
            Frame::Discarded(skeleton) => {
                let envelope = Envelope::read(&skeleton);
                if let Ok(traffic) = envelope.traffic() {
                    self.relay(Traffic { problem: Some(too_large()), ..traffic });
                } else if !self.has_answered_oversized && envelope.origin().request_id.is_some() {
                    self.port.fail(envelope.origin(), Failure::new(ErrorCode::MessageTooLarge, too_large()));
                }
            }
        }
    }

    fn dispatch(&self, envelope: &Envelope<'_>) -> Result<(), Failure> {
        let invalid = |problem: &str| {
            Failure::new(ErrorCode::InvalidFrame, format!("{problem}. Send a JSON object with a `kind`."))
        };
        match &envelope.error {
            Some(error) if error.is_data() => return Err(invalid("The frame is not an object")),
            Some(_) => return Err(invalid("The frame is not JSON")),
            None => {}
        }
        let kind = envelope.kind.as_deref().ok_or_else(|| invalid("The frame has no string `kind`"))?;
        if envelope.is_traffic() {
            self.relay(envelope.traffic()?);
            return Ok(());
        }
        let Ok(action) = kind.parse::<Action>() else {
            let message = "This host does not know that `kind`. Check its spelling, or update the companion.";
            return Err(Failure::new(ErrorCode::UnknownKind, message));
        };
        let request = envelope.request(kind)?;
        bridge::validate(action, &request).map_err(Failure::invalid_request)?;
        if let Some(event) = self.event(action, &request)? {
            drop(self.events.send(event));
        }
        Ok(())
    }

    /// `None` for a request that is answered here, since it needs nothing of the control loop.
    fn event(&self, action: Action, request: &Value) -> Result<Option<Event>, Failure> {
        let call = Call { action, request_id: typed(&request["requestId"]) };
        let work = match action {
            Action::HostHealth => {
                let params = typed::<HealthRequest>(request).params.unwrap_or_default();
                return Ok(Some(Event::HealthRequested(HealthCall {
                    call,
                    lists_all_agents: params.all_agents == Some(true),
                    _backlog_share: self.reserve_backlog(REQUEST_SIZE),
                })));
            }
            Action::HostConnect => {
                let params = typed::<ConnectRequest>(request).params.unwrap_or_default();
                let agent = self.agent(params.agent_id.as_ref().map_or(codex::FACTS.id, |id| id.as_str()))?;
                let profile = params.profile.unwrap_or(Profile::Code);
                let command =
                    Command::Connect { call, agent, profile, browser_chat: params.browser_chat.map(String::from) };
                return Ok(Some(self.ordered(command, REQUEST_SIZE)));
            }
            Action::HostDisconnect => return Ok(Some(self.ordered(Command::Disconnect(call), REQUEST_SIZE))),
            Action::HostServeBrowser => {
                self.socket.open(&self.machine, &self.port)?;
                self.port.reply(call, &ServeBrowserResult { serving: true });
                return Ok(None);
            }
            Action::HostBrowserAnswer => {
                let delivered = self.socket.answer(typed::<BrowserAnswerRequest>(request).params);
                self.port.reply(call, &BrowserAnswerResult { delivered });
                return Ok(None);
            }
            Action::HostSnapshot => {
                return self.review(call, Review::Snapshot(typed::<SnapshotRequest>(request).params));
            }
            Action::HostChanges => return self.review(call, Review::Changes(typed::<ChangesRequest>(request).params)),
            Action::HostChangeDiff => {
                return self.review(call, Review::Diff(typed::<ChangeDiffRequest>(request).params));
            }
            Action::HostUndo => return self.review(call, Review::Undo(typed::<UndoRequest>(request).params)),
            Action::HostForgetChanges => {
                return self.review(call, Review::Forget(typed::<ForgetChangesRequest>(request).params));
            }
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
            Action::HostFolder => {
                return Ok(Some(self.query(call, Query::Folder(typed::<FolderRequest>(request).params.path))));
            }
            Action::HostFindFiles => {
                let params = typed::<FindFilesRequest>(request).params;
                return Ok(Some(self.query(call, Query::FindFiles(Arc::clone(&self.file_finder), params))));
            }
            Action::HostOpenFile => {
                return Ok(Some(self.query(call, Query::OpenFile(typed::<OpenFileRequest>(request).params))));
            }
            Action::HostCommands => return Ok(Some(self.query(call, Query::Commands))),
            Action::HostStopCommand => {
                return Ok(Some(self.query(call, Query::StopCommand(typed::<StopCommandRequest>(request).params.id))));
            }
            Action::HostUpdate => {
                let params = typed::<UpdateRequest>(request).params;
                let not_exact = |_| Failure::invalid_request("/params/version must be an exact version such as 2.1.0");
                let target = match params.version {
                    Some(version) => Target::Exact(version.parse().map_err(not_exact)?),
                    None => Target::Channel(params.dist_tag),
                };
                Work::Update(target)
            }
        };
        Ok(Some(Event::WorkRequested { call, work, _backlog_share: self.reserve_backlog(REQUEST_SIZE) }))
    }

    fn review(&self, call: Call, review: Review) -> Result<Option<Event>, Failure> {
        self.reviews.start(call, review)?;
        Ok(None)
    }

    fn query(&self, call: Call, query: Query) -> Event {
        Event::QueryRequested { call, query, _backlog_share: self.reserve_backlog(REQUEST_SIZE) }
    }

    /// The extension names an agent, and never a command.
    fn agent(&self, id: &str) -> Result<Agent, Failure> {
        if let Some(agent) = registry::by_id(&self.machine, id) {
            return Ok(agent);
        }
        Err(match added::read(&self.machine.layout) {
            Ok(_) => Failure::invalid_request("/params/agentId names no agent; `dexly agent list` shows them"),
            Err(error) => {
                let message = format!("{error:#}. While the file is like this, your own agents cannot be read.");
                Failure::new(ErrorCode::InvalidRequest, message)
            }
        })
    }

    fn relay(&self, traffic: Traffic<'_>) {
        if let Some(connection) = self.router.connection() {
            connection.relay.wait_for_room(&connection.peer);
        }
        if !self.router.has_pending_commands() {
            // The connection may have changed during the wait.
            return traffic.deliver(self.router.connection().as_deref(), &self.port);
        }
        let request_id = traffic.origin.request_id.as_deref().unwrap_or_default();
        let size = traffic.payload.len() + traffic.agent.len() + request_id.len() + size_of::<Event>();
        let event = self.ordered(Command::Traffic(traffic.into_owned()), size);
        drop(self.events.send(event));
    }

    fn ordered(&self, command: Command, size: usize) -> Event {
        let reservation = Reservation {
            _pending: self.router.add_pending_command(),
            _backlog_share: Some(self.reserve_backlog(size)),
        };
        Event::Ordered(Ordered { command, reservation })
    }

    /// Waits while the control loop is far behind.
    fn reserve_backlog(&self, size: usize) -> Lease {
        self.backlog.wait_for_room();
        self.backlog.lease(size)
    }
}

fn typed<T: DeserializeOwned>(validated: &Value) -> T {
    T::deserialize(validated).expect("types and validators come from one schema")
}
