//! A private way for a child to call our tools. Its messages are in `schema/tools.schema.json`.
//!
//! The child finds it by path, so it outlasts a wrapper that closes inherited files. On Unix it is two FIFOs, so that the
//! child needs no right to open sockets. On Windows it is two named pipes, since a read that waits on one would hold up
//! every write to it.

mod client;
mod server;

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(test)]
mod tests;

#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;
pub use self::{client::PipeClient, server::PipeServer};

/// Holds the child's `PipeOffer`.
pub const OFFER_VARIABLE: &str = "DEXLY_TOOLS";

/// The JavaScript client, for a plugin that runs inside an agent.
pub const CLIENT_SCRIPT: &str = include_str!("ask-host.mjs");
