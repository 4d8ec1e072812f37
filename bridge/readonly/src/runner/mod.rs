//! Carries out the guard's effects. It decides nothing.
//!
//! A message is judged on the thread that read it. Each task gets a thread of its own, so at most one runs for each side,
//! and one for each session that is being deleted.

mod tool_servers;
mod worker;

use std::{
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread,
    time::Duration,
};

use anyhow::Result;
use dexly_base::{
    machine::{Machine, files},
    process::{Lane, Peer, lock},
    wire::rpc::RequestId,
};
use dexly_tools::{Tool, ToolService, pipe::PipeServer};

pub use self::tool_servers::ToolServer;
use self::{tool_servers::ToolServers, worker::DiskWorker};
use crate::{
    folder::WebFolder,
    guard::{Effect, Guard, GuardRules, Side, Task, ToolAccess},
    profile::WebRules,
    workspace::{self, Workspaces},
};

/// For the agent to confirm a switch of mode.
pub const MODE_LIMIT: Duration = Duration::from_secs(10);
/// For the tasks that are under way when the agent is stopped or has ended.
const SETTLE_LIMIT: Duration = Duration::from_secs(2);

/// The way to the client. Messages collect in `frames`, which belongs to one thread, until that thread flushes them.
pub trait ClientOutput: Send + Sync + 'static {
    fn encode(&self, message: &str, frames: &mut Vec<u8>);
    fn flush(&self, frames: &mut Vec<u8>);
}

/// The guard of one connection, with all that its effects need.
pub struct GuardRunner {
    mode_limit: Duration,
    state: Mutex<State>,
    task_ended: Condvar,
    /// One for each side, held from a verdict until its messages for the client are on their way. Without it, a reader
    /// could overtake the thread of a task that has just passed an earlier message.
    client_order: Mutex<()>,
    agent_order: Mutex<()>,
    worker: DiskWorker,
    tools: Arc<ToolService>,
    /// On which the agent calls the tools, unless it does its own reading or has MCP servers of ours.
    pub(crate) pipe: Option<PipeServer>,
}

struct State {
    guard: Guard,
    /// Tasks that hold up a side, and whose effects have not all been carried out.
    unsettled_tasks: usize,
}

impl GuardRunner {
    pub(crate) fn new(rules: WebRules, folder: &WebFolder, machine: &Machine, tab_tools: Vec<Tool>) -> Result<Self> {
        let guard = Guard::new(GuardRules {
            modes: rules.modes,
            required_mode: rules.required_mode,
            session_folder: rules.session_folder.clone(),
            session_meta: rules.session_meta.clone(),
            tool_query: rules.tool_query,
            is_listed_by_host: rules.is_listed_by_host,
            refuses_sign_in: rules.refuses_sign_in,
            extensions: rules.extensions,
            session_queries: rules.session_queries,
            can_delete: rules.can_delete,
            checks_models: rules.models.is_some(),
        });
        let workspaces = Arc::new(Workspaces::new(machine.clone(), rules.denials.clone()));
        let offered = [workspace::tools(&workspaces), tab_tools].concat();
        let tools = Arc::new(ToolService::new(offered.clone()));
        let mut pipe = None;
        if rules.session_folder.is_some() && rules.mcp_tools.is_none() {
            files::create_private_folder(&folder.pipes())?;
            pipe = Some(PipeServer::open(&folder.pipes(), Arc::clone(&tools))?);
        }
        let user_home = machine.user_home.clone();
        Ok(Self {
            mode_limit: MODE_LIMIT,
            state: Mutex::new(State { guard, unsettled_tasks: 0 }),
            task_ended: Condvar::new(),
            client_order: Mutex::default(),
            agent_order: Mutex::default(),
            worker: DiskWorker {
                rules,
                folder: folder.clone(),
                user_home,
                workspaces,
                tools: offered,
                tool_servers: ToolServers::default(),
                erasing: Mutex::default(),
            },
            tools,
            pipe,
        })
    }

    /// In place of `MODE_LIMIT`.
    pub fn with_mode_limit(self, mode_limit: Duration) -> Self {
        Self { mode_limit, ..self }
    }

    /// Waits neither for the agent nor for the disk.
    pub fn pass(
        self: &Arc<Self>,
        agent: &Arc<Peer>,
        client: &Arc<impl ClientOutput>,
        from: Side,
        message: &str,
        frames: &mut Vec<u8>,
    ) {
        let _order = lock(self.order_of(from));
        self.carry_out(agent, client, from, frames, |guard| guard.handle(from, message));
    }

    /// A reader calls this before `pass`. It waits while much of that side's traffic stands behind a task.
    pub fn wait_for_room(&self, side: Side) {
        let waited = self.task_ended.wait_while(lock(&self.state), |state| !state.guard.has_room(side));
        drop(waited.unwrap_or_else(PoisonError::into_inner));
    }

    /// Waits until every message so far has had its effect, so that a stop or the report of an exit overtakes none.
    pub fn settle(&self) {
        let waited =
            self.task_ended.wait_timeout_while(lock(&self.state), SETTLE_LIMIT, |state| state.unsettled_tasks > 0);
        drop(waited.unwrap_or_else(PoisonError::into_inner));
    }

    fn order_of(&self, side: Side) -> &Mutex<()> {
        match side {
            Side::Client => &self.client_order,
            Side::Agent => &self.agent_order,
        }
    }

    /// `cause` is the side whose message led to the decision.
    fn carry_out(
        self: &Arc<Self>,
        agent: &Arc<Peer>,
        client: &Arc<impl ClientOutput>,
        cause: Side,
        frames: &mut Vec<u8>,
        decide: impl FnOnce(&mut Guard) -> Vec<Effect>,
    ) {
        let lane = if cause == Side::Client { Lane::Traffic } else { Lane::Answers };
        let mut for_client = Vec::new();
        let mut tasks = Vec::new();
        let mut state = lock(&self.state);
        for effect in decide(&mut state.guard) {
            match effect {
                // Queued under the lock, so that the agent gets messages in the order that they were judged in.
                Effect::ToAgent(message) => agent.enqueue(lane, &message),
                Effect::ToClient(message) => for_client.push(message),
                Effect::Tools { session, access } => self.change_tools(&session, access),
                Effect::Deadline(request) => self.start_deadline(agent, client, request),
                Effect::Run(task) => {
                    state.unsettled_tasks += usize::from(task.holds_up().is_some());
                    tasks.push(task);
                }
            }
        }
        drop(state);
        for message in for_client {
            client.encode(&message, frames);
        }
        for task in tasks {
            // The task's thread writes to the client too, and must not overtake what this one has collected.
            client.flush(frames);
            self.start_task(agent, client, *task);
        }
    }

    fn change_tools(&self, session: &str, access: ToolAccess) {
        if let ToolAccess::Serve(server) = access {
            return self.worker.tool_servers.add(session, server);
        }
        self.change_access(&self.tools, session, &access);
        for server in self.worker.tool_servers.of(session) {
            self.change_access(&server.service, &server.key, &access);
        }
    }

    /// `session` is as the calls of `service` name it.
    fn change_access(&self, service: &ToolService, session: &str, access: &ToolAccess) {
        let workspaces = &self.worker.workspaces;
        match access {
            ToolAccess::Serve(_) => {}
            ToolAccess::Open(workspace) => workspaces.open(session, workspace.clone()),
            ToolAccess::Resume => workspaces.set_cancelled(session, false),
            ToolAccess::Cancel => {
                workspaces.set_cancelled(session, true);
                service.cancel_session(session);
            }
            ToolAccess::Close => {
                workspaces.close(session);
                service.cancel_session(session);
            }
        }
    }

    fn start_deadline(self: &Arc<Self>, agent: &Arc<Peer>, client: &Arc<impl ClientOutput>, request: RequestId) {
        let this = Arc::clone(self);
        let agent = Arc::clone(agent);
        let client = Arc::clone(client);
        thread::spawn(move || {
            thread::sleep(this.mode_limit);
            this.resume(&agent, &client, Side::Agent, |guard| guard.expire(&request));
        });
    }

    fn start_task(self: &Arc<Self>, agent: &Arc<Peer>, client: &Arc<impl ClientOutput>, task: Task) {
        let this = Arc::clone(self);
        let agent = Arc::clone(agent);
        let client = Arc::clone(client);
        thread::spawn(move || {
            let held_up = task.holds_up();
            if held_up == Some(Side::Client) {
                // A short prompt grows by the files that it links to, so the limit of the backlog does not bound it.
                agent.wait_for_room(Lane::Traffic);
            }
            let outcome = task.run(&this.worker);
            this.resume(&agent, &client, held_up.unwrap_or(Side::Agent), |guard| guard.finish(outcome));
            if held_up.is_some() {
                lock(&this.state).unsettled_tasks -= 1;
                this.task_ended.notify_all();
            }
        });
    }

    /// Tells the guard of something that has happened on a thread other than the readers'.
    fn resume(
        self: &Arc<Self>,
        agent: &Arc<Peer>,
        client: &Arc<impl ClientOutput>,
        cause: Side,
        decide: impl FnOnce(&mut Guard) -> Vec<Effect>,
    ) {
        let _order = lock(self.order_of(cause));
        let mut frames = Vec::new();
        self.carry_out(agent, client, cause, &mut frames, decide);
        client.flush(&mut frames);
    }
}
