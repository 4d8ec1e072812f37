//! `dexly acp`: Codex as an ACP v1 agent. A session's id is its Codex thread's id.

mod agent;
mod auth;
mod choosing;
mod client;
mod commands;
mod deliveries;
mod keeping_model;
mod lifecycle;
mod narrowing;
mod noting;
mod prompt;
mod quitting;
mod serve;
mod session;
mod steering;
mod translate;
mod watcher;

#[cfg(test)]
mod access_tests;
#[cfg(test)]
mod ending_tests;
#[cfg(test)]
mod recorded;
#[cfg(test)]
mod tests;

pub use self::{agent::Options, serve::serve, translate::mode::ConfigLimits};
