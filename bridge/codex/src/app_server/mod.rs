//! A typed client of the Codex app-server: one process, started on first use and again after a crash.
//!
//! Each open thread has an owner, a task that hears all of its messages and those of its sub-agents, between turns too.

pub mod access;
mod account;
mod approval;
mod background;
mod choice_store;
mod config;
mod control;
mod ending;
mod errors;
mod event;
#[cfg(test)]
pub mod fake;
mod form;
mod grant;
mod host_tools;
mod items;
mod launcher;
mod notice;
mod owner;
mod question;
mod renewal;
mod router;
mod server;
mod sub_agents;
mod thread;
mod thread_file;
mod turn;
mod watchdog;

pub use self::{
    account::Login,
    approval::{Approval, Decision},
    choice_store::{Choice, ChoiceStore, FULL_ACCESS_MODE},
    config::{Configured, Overrides},
    control::Control,
    ending::{Ending, Stop},
    errors::{Ended, Refused, SignInRequired, is_missing},
    event::{Event, Observer, Source, Withdrawal},
    form::{Form, Reply, Shape},
    host_tools::HostTools,
    items::touched_paths,
    launcher::{Codex, InUse, run_until_stopped},
    notice::{Notice, RecentNotices, Severity},
    server::{Limits, Server},
    thread::{Opened, Origin, Settings, Thread},
    turn::{Preferences, Work},
};
