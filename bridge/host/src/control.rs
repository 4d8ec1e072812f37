//! The control loop: the one thread that changes the connection and writes results. It waits for no agent.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, mpsc},
    thread,
};

use dexly_agents::{Agent, registry};
use dexly_base::{
    machine::Machine,
    process::{Exit, Peer, Spawner},
};
use dexly_schema::{
    bridge::{AgentDescriptor, DisconnectResult, ErrorCode, HealthOutcome, Profile},
    host::AGENT_IDS,
};

use super::{
    connection::Connection,
    events::{Command, Event, FinishedWork, HealthCall, Ordered, Plan, Planned, Reservation, Work},
    failure::{Call, Failure, Origin},
    health::HealthQueue,
    jobs::{self, Limits},
    port::Port,
    queries::{self, Query},
    relay::{Outgoing, Relay},
    results::{ConnectedAgent, FullResult, Outcome},
    router::Router,
};

/// Installs, updates and sign-ins that may run at once.
const WORK_LIMIT: usize = 8;
/// Requests about folders and commands that may run at once.
const QUERY_LIMIT: usize = 64;

enum State {
    Idle,
    Connected(Arc<Connection>),
    /// The requested agent is being checked. A running one stays, in case the request is refused.
    Planning {
        request: ConnectCall,
        running: Option<Arc<Connection>>,
    },
    Stopping {
        stopped: Arc<Connection>,
        then: AfterStop,
    },
    Closed,
}

struct ConnectCall {
    call: Call,
    agent: Agent,
    profile: Profile,
    browser_chat: Option<String>,
    reservation: Reservation,
}

/// What follows once no agent runs.
enum AfterStop {
    Start { request: Box<ConnectCall>, planned: Box<Planned> },
    ConfirmDisconnect { call: Call, reservation: Reservation },
    Close,
}

/// Commands that wait for the state to settle.
#[derive(Default)]
struct CommandQueue {
    commands: VecDeque<Ordered>,
    /// How many of them change the connection.
    changes: usize,
}

impl CommandQueue {
    fn push(&mut self, ordered: Ordered) {
        if ordered.command.changes_the_connection() {
            self.changes += 1;
        }
        self.commands.push_back(ordered);
    }

    fn pop(&mut self) -> Option<Ordered> {
        let ordered = self.commands.pop_front()?;
        if ordered.command.changes_the_connection() {
            self.changes -= 1;
        }
        Some(ordered)
    }
}

pub struct Control {
    pub machine: Arc<Machine>,
    pub port: Arc<Port>,
    pub router: Arc<Router>,
    pub events: mpsc::Sender<Event>,
    pub spawn: Spawner,
    pub limits: Limits,
}

struct Loop {
    host: Control,
    state: State,
    waiting: CommandQueue,
    health: HealthQueue<HealthCall>,
    running_work: usize,
    running_queries: usize,
    /// The pinned agents, as they were last described. A query repeats that.
    known_agents: Option<Vec<AgentDescriptor>>,
    /// The serial number of the latest connection.
    last_serial: u64,
}

impl Control {
    /// Returns once the port has closed and every request has its reply.
    pub fn run(self, events: &mpsc::Receiver<Event>) {
        let mut control = Loop {
            host: self,
            state: State::Idle,
            waiting: CommandQueue::default(),
            health: HealthQueue::new(),
            running_work: 0,
            running_queries: 0,
            known_agents: None,
            last_serial: 0,
        };
        for event in events {
            control.handle(event);
            while control.is_settled()
                && let Some(ordered) = control.waiting.pop()
            {
                control.obey(ordered);
            }
            if control.is_done() {
                return;
            }
        }
    }
}

impl Loop {
    fn handle(&mut self, event: Event) {
        match event {
            Event::Ordered(ordered) => self.accept(ordered),
            Event::HealthRequested(request) => self.queue_health(request),
            Event::HealthChecked(pinned) => self.answer_health(&pinned),
            Event::WorkRequested { call, work, .. } => self.start_work(call, work),
            Event::WorkFinished { call, result } => self.finish_work(call, result),
            Event::QueryRequested { call, query, .. } => self.start_query(call, query),
            Event::QueryAnswered { call, result } => self.finish_query(call, result),
            Event::Planned(result) => self.finish_planning(result),
            Event::Stopped => self.finish_stopping(),
            Event::Exited { serial, exit } => self.report_exit(serial, exit),
        }
    }

    fn is_done(&self) -> bool {
        matches!(self.state, State::Closed)
            && self.health.is_empty()
            && self.running_work == 0
            && self.running_queries == 0
    }

    /// An agent that has ended is reported before any later command is obeyed.
    fn is_settled(&self) -> bool {
        match &self.state {
            State::Idle => true,
            State::Connected(connection) => !connection.peer.has_ended(),
            State::Planning { .. } | State::Stopping { .. } | State::Closed => false,
        }
    }

    fn running(&self) -> Option<&Arc<Connection>> {
        match &self.state {
            State::Connected(running) | State::Planning { running: Some(running), .. } => Some(running),
            _ => None,
        }
    }

    fn accept(&mut self, ordered: Ordered) {
        if self.may_skip_the_queue(&ordered.command) {
            self.obey(ordered);
        } else {
            self.waiting.push(ordered);
        }
    }

    /// While the next agent is being checked, messages to the running one still go through.
    fn may_skip_the_queue(&self, command: &Command) -> bool {
        let State::Planning { request, running: Some(running) } = &self.state else { return false };
        let Command::Traffic(traffic) = command else { return false };
        self.waiting.changes == 0 && traffic.agent == running.relay.agent && traffic.agent != request.agent.id
    }

    fn obey(&mut self, Ordered { command, reservation }: Ordered) {
        let running = self.running().cloned();
        match command {
            Command::Traffic(traffic) => traffic.deliver(running.as_deref(), &self.host.port),
            Command::Connect { call, agent, profile, browser_chat } => {
                self.connect(ConnectCall { call, agent, profile, browser_chat, reservation }, running);
            }
            Command::Disconnect(call) => self.stop(running, AfterStop::ConfirmDisconnect { call, reservation }),
            Command::Close => self.stop(running, AfterStop::Close),
        }
    }

    fn connect(&mut self, request: ConnectCall, running: Option<Arc<Connection>>) {
        if let Some(running) = &running
            && running.relay.agent == request.agent.id
            && running.profile == request.profile
            && running.browser_chat == request.browser_chat
        {
            let agents = jobs::describe_from_cache(&self.host.machine, &registry::pinned());
            return self.reply(request.call, Outcome::connected(running.browser_server.clone()), agents);
        }
        let agent = request.agent.clone();
        let profile = request.profile;
        let chat = request.browser_chat.clone();
        self.in_background(move |machine| {
            Event::Planned(jobs::plan(machine, &agent, profile, chat.as_deref()).map(Box::new))
        });
        self.state = State::Planning { request, running };
        // In this state, some of the waiting traffic may skip the queue.
        for ordered in mem::take(&mut self.waiting).commands {
            self.accept(ordered);
        }
    }

    fn finish_planning(&mut self, result: Result<Box<Planned>, Failure>) {
        let State::Planning { request, running } = mem::replace(&mut self.state, State::Idle) else {
            unreachable!("only `Event::Planned` ends that state");
        };
        match result {
            Ok(planned) => self.stop(running, AfterStop::Start { request: Box::new(request), planned }),
            Err(failure) => {
                self.state = running.map_or(State::Idle, State::Connected);
                self.host.port.fail(request.call, failure);
            }
        }
    }

    fn stop(&mut self, running: Option<Arc<Connection>>, then: AfterStop) {
        let Some(stopped) = running else { return self.after_stop(then) };
        let connection = Arc::clone(&stopped);
        self.in_background(move |_| {
            connection.relay.stop(&connection.peer);
            Event::Stopped
        });
        self.state = State::Stopping { stopped, then };
    }

    fn finish_stopping(&mut self) {
        let State::Stopping { stopped, then } = mem::replace(&mut self.state, State::Idle) else {
            unreachable!("only `Event::Stopped` ends that state");
        };
        self.host.port.log.record(format_args!("agent {} stopped", stopped.relay.agent));
        self.clear_connection();
        self.after_stop(then);
    }

    fn after_stop(&mut self, step: AfterStop) {
        match step {
            AfterStop::Start { request, planned } => self.start(*request, *planned),
            AfterStop::ConfirmDisconnect { call, reservation } => {
                self.host.port.reply(call, &DisconnectResult { disconnected: true });
                drop(reservation);
            }
            AfterStop::Close => self.state = State::Closed,
        }
    }

    fn start(&mut self, request: ConnectCall, Planned { plan, browser_server, agents }: Planned) {
        let ConnectCall { call, agent, profile, browser_chat, reservation } = request;
        self.known_agents = Some(agents.clone());
        let Control { port, router, events, spawn, limits, .. } = &self.host;
        let (launch, guard, web_folder) = match plan {
            Plan::Code(launch) => (launch, None, None),
            Plan::WebReadonly(prepared) => (
                prepared.launch,
                Some(prepared.guard.with_mode_limit(limits.mode_switch)),
                Some(prepared.working_directory),
            ),
        };
        let started = match spawn(&launch) {
            Ok(started) => started,
            Err(error) => {
                let message = format!("Cannot start {}: {error}. Run `dexly doctor`.", launch.program.display());
                return port.fail(call, Failure::new(ErrorCode::AgentStartFailed, message));
            }
        };
        port.log.record(format_args!("agent {} started in profile {profile}", agent.id));
        self.last_serial += 1;
        let serial = self.last_serial;
        let relay = Relay::new(serial, &agent.id, Arc::clone(port), guard);

        // The result goes out before anyone listens to the agent, so nothing of the agent's can overtake it.
        let connected = ConnectedAgent { id: &agent.id, profile, web_folder: web_folder.as_deref() };
        port.reply(call, &FullResult::new(Outcome::connected(browser_server.clone()), agents, Some(connected)));
        port.set_active_connection(Some(serial));

        let events = events.clone();
        let listener = Outgoing::new(Arc::clone(&relay), move |exit| drop(events.send(Event::Exited { serial, exit })));
        let peer = Peer::attach(started, listener, limits.stall);
        let connection = Arc::new(Connection { profile, peer, relay, web_folder, browser_chat, browser_server });
        router.set_connection(Some(Arc::clone(&connection)));
        self.state = State::Connected(connection);
        // Only now may traffic go straight to the agent.
        drop(reservation);
    }

    /// After this, the port starts writing no further message of the agent that was connected.
    fn clear_connection(&self) {
        self.host.router.set_connection(None);
        self.host.port.set_active_connection(None);
    }

    /// An agent that is being replaced or was asked to stop is not reported.
    fn report_exit(&mut self, serial: u64, exit: Exit) {
        let Some(ended) = self.running().filter(|running| running.relay.serial == serial).cloned() else { return };
        match &mut self.state {
            State::Planning { running, .. } => *running = None,
            state => *state = State::Idle,
        }
        self.clear_connection();
        let agent = ended.relay.agent.as_str();
        self.host.port.log.record(format_args!("agent {agent} exited by itself: {exit}"));
        let message = format!("The agent `{agent}` ended ({exit}). Connect again to restart it.");
        let failure = Failure::new(ErrorCode::AgentExited, message)
            .detail("exitCode", exit.status.and_then(|status| status.code()))
            .detail("signal", exit.signal())
            .detail("stderr", exit.stderr)
            .detail("agentId", agent);
        self.host.port.fail(Origin::default(), failure);
    }

    fn start_work(&mut self, call: Call, work: Work) {
        if self.running_work == WORK_LIMIT {
            let message = format!("{WORK_LIMIT} slow requests are running. Wait for one to finish.");
            return self.host.port.fail(call, Failure::new(ErrorCode::Busy, message));
        }
        self.running_work += 1;
        self.in_background(|machine| Event::WorkFinished { call, result: jobs::work(machine, work) });
    }

    fn finish_work(&mut self, call: Call, result: Result<FinishedWork, Failure>) {
        self.running_work -= 1;
        self.health.mark_check_outdated();
        match result {
            Ok(FinishedWork { outcome, agents }) => {
                self.host.port.log.record(format_args!("{} finished", call.action));
                self.known_agents = Some(agents.clone());
                self.reply(call, outcome, agents);
            }
            Err(failure) => self.host.port.fail(call, failure),
        }
    }

    fn start_query(&mut self, call: Call, query: Query) {
        if self.running_queries == QUERY_LIMIT {
            let message =
                format!("{QUERY_LIMIT} requests about folders and commands are running. Wait for one to finish.");
            return self.host.port.fail(call, Failure::new(ErrorCode::Busy, message));
        }
        self.running_queries += 1;
        let peer = self.running().map(|running| Arc::clone(&running.peer));
        let known_agents = self.known_agents.clone();
        self.in_background(move |machine| {
            let result = queries::answer(machine, peer.as_deref(), query).map(|outcome| {
                let agents = known_agents.unwrap_or_else(|| jobs::describe_from_cache(machine, &registry::pinned()));
                FinishedWork { outcome, agents }
            });
            Event::QueryAnswered { call, result }
        });
    }

    fn finish_query(&mut self, call: Call, result: Result<FinishedWork, Failure>) {
        self.running_queries -= 1;
        match result {
            Ok(FinishedWork { outcome, agents }) => self.reply(call, outcome, agents),
            Err(failure) => self.host.port.fail(call, failure),
        }
    }

    fn queue_health(&mut self, request: HealthCall) {
        if self.health.is_empty() {
            self.start_health_check();
        }
        self.health.push(request);
    }

    fn start_health_check(&self) {
        self.in_background(|machine| Event::HealthChecked(jobs::check_health(machine)));
    }

    fn answer_health(&mut self, pinned: &[AgentDescriptor]) {
        self.known_agents = Some(pinned.to_vec());
        let requests = self.health.finish_check();
        let mut others = Vec::new();
        if requests.iter().any(|request| request.lists_all_agents) {
            let machine = &self.host.machine;
            others = jobs::describe_from_cache(machine, &registry::all(machine)[AGENT_IDS.len()..]);
        }
        for request in requests {
            let mut agents = pinned.to_vec();
            if request.lists_all_agents {
                agents.extend_from_slice(&others);
            }
            let ready = agents.iter().any(|agent| agent.available);
            self.reply(request.call, Outcome::Health(HealthOutcome { ready }), agents);
        }
        if !self.health.is_empty() {
            self.start_health_check();
        }
    }

    fn reply(&self, call: Call, outcome: Outcome, agents: Vec<AgentDescriptor>) {
        let connected = self.running().map(|running| running.agent());
        self.host.port.reply(call, &FullResult::new(outcome, agents, connected));
    }

    fn in_background(&self, job: impl FnOnce(&Machine) -> Event + Send + 'static) {
        let machine = Arc::clone(&self.host.machine);
        let events = self.host.events.clone();
        thread::spawn(move || drop(events.send(job(&machine))));
    }
}
