//! `dexly acp`: Codex as an ACP v1 agent. A session's id is its Codex thread's id.

mod agent;
mod client;
mod prompt;
mod serve;
mod session;
mod translate;

#[cfg(test)]
mod tests;

pub use self::{serve::serve, translate::mode::ConfigLimits};
