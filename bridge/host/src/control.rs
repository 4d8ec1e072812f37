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
    bridge::{AgentDescriptor, ConnectOutcome, DisconnectResult, ErrorCode, HealthOutcome, Profile},
    host::AGENT_IDS,
};
use serde_json::{Value, json};

use super::{
    connection::{Connection, Switchboard},
    events::{Command, Event, Health, Ordered, Plan, Ticket},
    failure::{Call, Failure, Origin},
    jobs::{self, Limits},
    metadata::metadata,
    port::Port,
    relay::{Outgoing, Relay},
};

/// Installs, updates and sign-ins that may run at once.
const SLOW_LIMIT: usize = 8;

enum State {
    Idle,
    Connected(Arc<Connection>),
    /// The wanted agent is being checked. A running one stays, in case the request is refused.
    Planning {
        wanted: Wanted,
        running: Option<Arc<Connection>>,
    },
    Stopping {
        stopped: Arc<Connection>,
        then: Next,
    },
    Closed,
}

struct Wanted {
    call: Call,
    agent: Agent,
    profile: Profile,
    _ticket: Ticket,
}

/// What follows once no agent runs.
enum Next {
    Start(Box<(Wanted, Plan, Vec<AgentDescriptor>)>),
    Reply(Call, #[expect(dead_code, reason = "it is held")] Ticket),
    Close,
}

pub struct Control {
    pub machine: Arc<Machine>,
    pub port: Arc<Port>,
    pub board: Arc<Switchboard>,
    pub events: mpsc::Sender<Event>,
    pub spawn: Spawner,
    pub limits: Limits,
}

struct Loop {
    host: Control,
    state: State,
    /// Commands that wait for the state to settle, and how many of them are no traffic.
    waiting: VecDeque<Ordered>,
    waiting_changes: usize,
    /// The health requests that the running survey will answer.
    surveyed: Vec<Health>,
    /// Once an install or a sign-in has outdated that survey: the requests that wait for the next.
    next_surveyed: Option<Vec<Health>>,
    slow_jobs: usize,
    connections: u64,
}

impl Control {
    /// Returns once the port has closed and every request has its reply.
    pub fn run(self, events: &mpsc::Receiver<Event>) {
        let mut this = Loop {
            host: self,
            state: State::Idle,
            waiting: VecDeque::new(),
            waiting_changes: 0,
            surveyed: Vec::new(),
            next_surveyed: None,
            slow_jobs: 0,
            connections: 0,
        };
        for event in events {
            this.handle(event);
            while this.is_settled()
                && let Some(next) = this.waiting.pop_front()
            {
                this.waiting_changes -= usize::from(!matches!(next.command, Command::Traffic(_)));
                this.obey(next);
            }
            if matches!(this.state, State::Closed) && this.surveyed.is_empty() && this.slow_jobs == 0 {
                return;
            }
        }
    }
}

impl Loop {
    fn handle(&mut self, event: Event) {
        match event {
            Event::Ordered(ordered) => self.accept(ordered),
            Event::Health(request) => self.survey_for(request),
            Event::Surveyed(agents) => {
                self.answer_health(&agents);
                self.next_surveyed.take().into_iter().flatten().for_each(|request| self.survey_for(request));
            }
            Event::Slow { call, .. } if self.slow_jobs == SLOW_LIMIT => {
                let message = format!("{SLOW_LIMIT} slow requests are running. Wait for one to finish.");
                self.host.port.fail(call, Failure::new(ErrorCode::Busy, message));
            }
            Event::Slow { call, work, .. } => {
                self.slow_jobs += 1;
                self.in_background(|machine| Event::Finished { call, outcome: jobs::work(machine, work) });
            }
            Event::Finished { call, outcome } => {
                self.slow_jobs -= 1;
                if !self.surveyed.is_empty() {
                    self.next_surveyed.get_or_insert_default();
                }
                match outcome {
                    Ok((outcome, agents)) => {
                        self.host.port.log.record(format_args!("{} finished", call.action));
                        self.reply(call, outcome, agents);
                    }
                    Err(failure) => self.host.port.fail(call, failure),
                }
            }
            Event::Planned(outcome) => {
                let State::Planning { wanted, running } = mem::replace(&mut self.state, State::Idle) else {
                    unreachable!("only this event ends that state");
                };
                match *outcome {
                    Ok((plan, agents)) => self.stop(running, Next::Start(Box::new((wanted, plan, agents)))),
                    Err(failure) => {
                        self.state = running.map_or(State::Idle, State::Connected);
                        self.host.port.fail(wanted.call, failure);
                    }
                }
            }
            Event::Stopped => {
                let State::Stopping { stopped, then } = mem::replace(&mut self.state, State::Idle) else {
                    unreachable!("only this event ends that state");
                };
                self.host.port.log.record(format_args!("agent {} stopped", stopped.relay.agent));
                self.release();
                self.go_on(then);
            }
            Event::Exited { serial, exit } => self.report_exit(serial, exit),
        }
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

    /// Traffic for the running agent does not wait for another agent's check.
    fn accept(&mut self, ordered: Ordered) {
        match (&self.state, &ordered.command) {
            (State::Planning { wanted, running: Some(running) }, Command::Traffic(traffic))
                if self.waiting_changes == 0
                    && traffic.agent == running.relay.agent
                    && traffic.agent != wanted.agent.id =>
            {
                self.obey(ordered);
            }
            (_, command) => {
                self.waiting_changes += usize::from(!matches!(command, Command::Traffic(_)));
                self.waiting.push_back(ordered);
            }
        }
    }

    fn obey(&mut self, Ordered { command, ticket }: Ordered) {
        let running = self.running().cloned();
        match command {
            Command::Traffic(traffic) => traffic.deliver(running.as_deref(), &self.host.port),
            Command::Disconnect(call) => self.stop(running, Next::Reply(call, ticket)),
            Command::Close => self.stop(running, Next::Close),
            Command::Connect { call, agent, profile } => {
                if running.as_ref().is_some_and(|running| running.relay.agent == agent.id && running.profile == profile)
                {
                    let agents = jobs::glance(&self.host.machine, &registry::pinned());
                    return self.reply(call, json!(ConnectOutcome { connected: true }), agents);
                }
                let checked = agent.clone();
                self.in_background(move |machine| Event::Planned(Box::new(jobs::plan(machine, &checked, profile))));
                self.state = State::Planning { wanted: Wanted { call, agent, profile, _ticket: ticket }, running };
                self.waiting_changes = 0;
                mem::take(&mut self.waiting).into_iter().for_each(|ordered| self.accept(ordered));
            }
        }
    }

    fn stop(&mut self, running: Option<Arc<Connection>>, then: Next) {
        let Some(stopped) = running else { return self.go_on(then) };
        let peer = Arc::clone(&stopped.peer);
        self.in_background(move |_| {
            peer.stop();
            Event::Stopped
        });
        self.state = State::Stopping { stopped, then };
    }

    fn go_on(&mut self, next: Next) {
        match next {
            Next::Start(start) => self.start(start.0, start.1, start.2),
            Next::Reply(call, _) => self.host.port.reply(call, [json!(DisconnectResult { disconnected: true })]),
            Next::Close => self.state = State::Closed,
        }
    }

    fn start(&mut self, Wanted { call, agent, profile, _ticket }: Wanted, plan: Plan, agents: Vec<AgentDescriptor>) {
        let Control { port, board, events, spawn, limits, .. } = &self.host;
        let (launch, guard, web_folder) = match plan {
            Plan::Code(launch) => (launch, None, None),
            Plan::WebReadonly(prepared) => {
                (prepared.launch, Some((prepared.guard, limits.mode_switch)), Some(prepared.working_directory))
            }
        };
        let started = match spawn(&launch) {
            Ok(started) => started,
            Err(error) => {
                let message = format!("Cannot start {}: {error}. Run `dexly doctor`.", launch.program.display());
                return port.fail(call, Failure::new(ErrorCode::AgentStartFailed, message));
            }
        };
        port.log.record(format_args!("agent {} started in profile {profile}", agent.id));
        self.connections += 1;
        let (serial, events) = (self.connections, events.clone());
        let relay = Relay::new(serial, &agent.id, Arc::clone(port), guard);
        // The result goes out before anyone listens to the agent, so nothing of the agent's can overtake it.
        let connected = Some((agent.id.as_str(), profile, web_folder.as_deref()));
        port.reply(call, [json!(metadata(agents, connected)), json!(ConnectOutcome { connected: true })]);
        port.set_speaker(Some(serial));
        let listener = Outgoing::new(Arc::clone(&relay), move |exit| drop(events.send(Event::Exited { serial, exit })));
        let connection =
            Arc::new(Connection { profile, peer: Peer::attach(started, listener, limits.stall), relay, web_folder });
        board.set(Some(Arc::clone(&connection)));
        self.state = State::Connected(connection);
    }

    /// No message of the last agent's starts after this.
    fn release(&self) {
        self.host.board.set(None);
        self.host.port.set_speaker(None);
    }

    /// One that is being replaced or was asked to stop is not reported.
    fn report_exit(&mut self, serial: u64, exit: Exit) {
        let Some(ended) = self.running().filter(|running| running.relay.serial == serial).cloned() else { return };
        match &mut self.state {
            State::Planning { running, .. } => *running = None,
            state => *state = State::Idle,
        }
        self.release();
        let agent = ended.relay.agent.as_str();
        self.host.port.log.record(format_args!("agent {agent} exited by itself: {exit}"));
        let failure = Failure::new(
            ErrorCode::AgentExited,
            format!("The agent `{agent}` ended ({exit}). Connect again to restart it."),
        )
        .detail("exitCode", exit.status.and_then(|status| status.code()))
        .detail("signal", exit.signal())
        .detail("stderr", exit.stderr)
        .detail("agentId", agent);
        self.host.port.fail(Origin::default(), failure);
    }

    fn survey_for(&mut self, request: Health) {
        if self.surveyed.is_empty() {
            self.in_background(|machine| Event::Surveyed(jobs::survey(machine)));
        }
        self.next_surveyed.as_mut().unwrap_or(&mut self.surveyed).push(request);
    }

    fn answer_health(&mut self, pinned: &[AgentDescriptor]) {
        let (machine, mut others) = (Arc::clone(&self.host.machine), None);
        for Health { call, lists_all, _share } in mem::take(&mut self.surveyed) {
            let mut agents = pinned.to_vec();
            if lists_all {
                agents.extend_from_slice(
                    others.get_or_insert_with(|| jobs::glance(&machine, &registry::all(&machine)[AGENT_IDS.len()..])),
                );
            }
            self.reply(call, json!(HealthOutcome { ready: agents.iter().any(|agent| agent.available) }), agents);
        }
    }

    fn reply(&self, call: Call, outcome: Value, agents: Vec<AgentDescriptor>) {
        let connected = self
            .running()
            .map(|running| (running.relay.agent.as_str(), running.profile, running.web_folder.as_deref()));
        self.host.port.reply(call, [json!(metadata(agents, connected)), outcome]);
    }

    fn in_background(&self, job: impl FnOnce(&Machine) -> Event + Send + 'static) {
        let (machine, events) = (Arc::clone(&self.host.machine), self.host.events.clone());
        thread::spawn(move || drop(events.send(job(&machine))));
    }
}
