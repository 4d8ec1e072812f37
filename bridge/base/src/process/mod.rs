//! Starts a child, keeps its stderr tail, and stops its whole tree. Also our own two streams.
//!
//! Every child must start here: on Linux this module reaps any other child as an orphan.

mod browsers;
mod commands;
mod detached;
#[cfg(any(test, feature = "fake"))]
pub mod fake;
mod inbox;
mod launch;
mod memory;
mod peer;
mod run;
mod sync;
mod tail;
mod transport;
mod tree;

#[cfg(unix)]
pub mod keeper;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "linux")]
mod sandboxes;
#[cfg(unix)]
mod table;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
mod windows_members;

#[cfg(target_os = "linux")]
use self::linux as system;
#[cfg(target_os = "macos")]
use self::macos as system;
#[cfg(unix)]
use self::unix as os;
#[cfg(unix)]
pub use self::unix::entrust_to_keeper;
#[cfg(windows)]
use self::windows as os;
pub use self::{
    browsers::is_browser_running,
    commands::{RunningCommand, StillRunning},
    detached::start_detached,
    inbox::Lane,
    launch::{Commands, Confine, Launch, Leftovers, random_token},
    memory::give_large_buffers_back,
    os::on_stop_signal,
    peer::{Exit, Listener, Peer, STALL_LIMIT},
    run::{Output, TimedOut, run},
    sync::{Budget, Lease, lock},
    tail::Tail,
    transport::{Running, Spawner, Started, Transport, spawn},
    tree::{Tree, stop_all},
};

/// The hidden subcommand that runs the keeper.
const KEEPER_COMMAND: &str = "keep";
/// The subcommand that serves the browser tools.
pub const BROWSER_COMMAND: &str = "browser";
