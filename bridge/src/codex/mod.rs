//! A typed client of the Codex app-server: one process, started on first use and again after a crash.

pub mod access;
mod approval;
mod background;
mod config;
mod errors;
#[cfg(test)]
pub mod fake;
mod launcher;
mod router;
mod server;
mod sub_agents;
mod thread;
mod turn;

pub use self::{
    approval::{Approval, Decision},
    config::{Configured, Overrides},
    errors::{Refused, SignInRequired},
    launcher::{Codex, Login, run_until_stopped},
    server::{Limits, Server},
    thread::{Grant, Opened, Origin, Settings},
    turn::{Ending, Event, Observer, touched_paths},
};
