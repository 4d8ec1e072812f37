//! The native-messaging host: one browser port, at most one agent. docs/architecture.md has its ordering guarantees.

mod browser;
mod connection;
mod control;
mod events;
mod failure;
mod file_finder;
mod health;
mod incoming;
mod jobs;
mod open_file;
mod port;
mod queries;
mod relay;
mod results;
mod review;
mod router;
mod serve;

#[cfg(test)]
mod tests;

pub use self::{jobs::Limits, serve::serve};
