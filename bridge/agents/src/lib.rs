//! Finds, installs and launches an agent. `registry.rs` lists them all.
//!
//! A well-known agent is a row of `schema/known-agents.json`. A pinned one has a module here that implements `Pinned`.

pub mod added;
mod agent;
pub mod capabilities;
pub mod codex;
pub mod cursor;
pub mod deepseek;
pub mod finding;
mod install;
pub mod known;
pub mod opencode;
mod pinned;
pub mod probe;
pub mod program;
pub mod registry;

pub use self::{
    agent::{Agent, Description, Unavailable, own_program},
    pinned::Pinned,
};
