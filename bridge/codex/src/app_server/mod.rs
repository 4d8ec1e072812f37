//! A typed client of the Codex app-server: one process, started on first use and again after a crash.
//!
//! Each open thread has an owner, a task that receives all of its messages and those of its sub-agents, between turns too.

pub mod access;
mod access_check;
mod account;
mod activity;
#[cfg(test)]
mod activity_tests;
mod approval;
mod background;
mod choice_store;
mod config;
mod config_values;
mod control;
mod ending;
mod errors;
mod event;
#[cfg(test)]
pub mod fake;
mod form;
mod goal;
mod grant;
mod host_tools;
mod items;
mod launcher;
mod links;
mod model_store;
mod notes;
mod notice;
mod open_questions;
mod overrides;
mod overwrites;
mod owner;
mod permission_profile;
mod question;
mod renewal;
mod review_folders;
mod router;
mod runtime;
mod server;
mod server_folders;
mod signed_in;
mod start_config;
mod stored_messages;
mod stored_work;
mod sub_agent_turns;
mod sub_agents;
mod thread;
mod thread_file;
mod thread_log;
mod trust;
mod turn;
mod unreported;
mod watchdog;

pub use self::{
    account::Login,
    approval::{Approval, Decision},
    choice_store::{Choice, ChoiceStore, FULL_ACCESS_MODE},
    config::Configured,
    control::Control,
    ending::{Ending, Stop},
    errors::{Ended, Refused, SignInRequired, is_missing},
    event::{Event, Observer, Source, Withdrawal},
    form::{Form, Reply, Shape},
    host_tools::HostTools,
    items::{KILLED, tool_id, touched_paths},
    launcher::{Codex, InUse},
    model_store::{ModelChoice, STANDARD_TIER},
    notes::{Note, NoteFile},
    notice::{Notice, RecentNotices, Severity},
    overrides::Overrides,
    overwrites::Overwritten,
    runtime::run_until_stopped,
    server::{Limits, Server},
    signed_in::ThreadUser,
    stored_messages::stored_messages,
    stored_work::{CallState, StoredWork},
    thread::{ForkEnd, Opened, Origin, Settings, Thread},
    thread_log::ThreadLog,
    turn::{Preferences, UserMessage, Work},
};
