//! All that the control loop hears of.

use dexly_agents::Agent;
use dexly_base::process::{Exit, Launch, Lease};
use dexly_install::upgrade::Target;
use dexly_readonly::Prepared;
use dexly_schema::bridge::{AgentDescriptor, Profile};
use serde_json::Value;

use super::{
    connection::{Detour, Traffic},
    failure::{Call, Failure},
};

pub enum Event {
    /// Handled in the order of the frames.
    Ordered(Ordered),
    Health(Health),
    Slow {
        call: Call,
        work: Work,
        _share: Lease,
    },
    Planned(Box<Result<(Plan, Vec<AgentDescriptor>), Failure>>),
    Stopped,
    Exited {
        serial: u64,
        exit: Exit,
    },
    /// The descriptors of the extension's four agents.
    Surveyed(Vec<AgentDescriptor>),
    Finished {
        call: Call,
        outcome: Result<(Value, Vec<AgentDescriptor>), Failure>,
    },
}

pub struct Health {
    pub call: Call,
    pub lists_all: bool,
    pub _share: Lease,
}

pub struct Ordered {
    pub command: Command,
    /// Held until the command is done.
    pub ticket: Ticket,
}

pub type Ticket = (Detour, Option<Lease>);

pub enum Command {
    Connect {
        call: Call,
        agent: Agent,
        profile: Profile,
    },
    Disconnect(Call),
    Traffic(Traffic<'static>),
    /// The port has closed.
    Close,
}

/// What may take minutes, as a folder on a lost server does.
pub enum Work {
    InstallCodex(Agent),
    Install(Agent),
    Authenticate(Agent),
    Update(Target),
    Folder(String),
}

/// How to start an agent that has passed its checks.
pub enum Plan {
    Code(Launch),
    WebReadonly(Box<Prepared>),
}
