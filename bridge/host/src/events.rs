//! Everything that is sent to the control loop.

use dexly_agents::Agent;
use dexly_base::process::{Exit, Launch, Lease};
use dexly_install::upgrade::Target;
use dexly_readonly::Prepared;
use dexly_schema::bridge::{AgentDescriptor, BrowserServer, Profile};

use super::{
    connection::Traffic,
    failure::{Call, Failure},
    queries::Query,
    results::Outcome,
    router::PendingCommand,
};

pub enum Event {
    /// Handled in the order of the frames.
    Ordered(Ordered),
    HealthRequested(HealthCall),
    /// Holds the descriptors of the pinned agents.
    HealthChecked(Vec<AgentDescriptor>),
    WorkRequested {
        call: Call,
        work: Work,
        _backlog_share: Lease,
    },
    WorkFinished {
        call: Call,
        result: Result<FinishedWork, Failure>,
    },
    QueryRequested {
        call: Call,
        query: Query,
        _backlog_share: Lease,
    },
    QueryAnswered {
        call: Call,
        result: Result<FinishedWork, Failure>,
    },
    Planned(Result<Box<Planned>, Failure>),
    /// The agent that we were stopping has ended.
    Stopped,
    /// An agent has ended by itself.
    Exited {
        serial: u64,
        exit: Exit,
    },
}

pub struct HealthCall {
    pub call: Call,
    pub lists_all_agents: bool,
    pub _backlog_share: Lease,
}

pub struct Ordered {
    pub command: Command,
    pub reservation: Reservation,
}

/// Held until a command is done.
pub struct Reservation {
    /// Keeps later traffic from overtaking the command.
    pub _pending: PendingCommand,
    /// `None` for a command that came in no frame.
    pub _backlog_share: Option<Lease>,
}

pub enum Command {
    Connect {
        call: Call,
        agent: Agent,
        profile: Profile,
        browser_chat: Option<String>,
    },
    Disconnect(Call),
    Traffic(Traffic<'static>),
    /// The port has closed.
    Close,
}

impl Command {
    pub fn changes_the_connection(&self) -> bool {
        !matches!(self, Self::Traffic(_))
    }
}

/// A request that may take minutes.
pub enum Work {
    InstallCodex(Agent),
    Install(Agent),
    Authenticate(Agent),
    Update(Target),
}

pub struct FinishedWork {
    pub outcome: Outcome,
    /// The pinned agents, as they are known after the work.
    pub agents: Vec<AgentDescriptor>,
}

pub struct Planned {
    pub plan: Plan,
    pub browser_server: Option<BrowserServer>,
    /// The pinned agents, for the connect's result.
    pub agents: Vec<AgentDescriptor>,
}

/// How to start an agent that has passed its checks.
pub enum Plan {
    Code(Launch),
    WebReadonly(Box<Prepared>),
}
