//! What the guard wants done.

use std::{path::PathBuf, sync::Arc};

use dexly_base::wire::rpc::RequestId;

use super::task::Task;
use crate::runner::ToolServer;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Client,
    Agent,
}

/// Effects are carried out in the order in which they are returned.
#[derive(Debug)]
pub enum Effect {
    ToAgent(String),
    ToClient(String),
    /// Call `Guard::expire` with this once the agent has had its time.
    Deadline(RequestId),
    /// Run it on another thread, and give its outcome to `Guard::finish`.
    Run(Box<Task>),
    Tools {
        session: String,
        access: ToolAccess,
    },
}

/// A change in what the host's tools do for a session.
#[derive(Debug)]
pub enum ToolAccess {
    /// This server's calls are the session's.
    Serve(Arc<ToolServer>),
    /// They read in this workspace.
    Open(PathBuf),
    /// They stop, until `Resume`.
    Cancel,
    Resume,
    /// They stop, and read nothing more.
    Close,
}
