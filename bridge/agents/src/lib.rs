//! The registry. An agent is data; a file exists only for one with quirks.

pub mod added;
mod agent;
pub mod codex;
pub mod cursor;
pub mod deepseek;
pub mod finding;
mod install;
pub mod opencode;
mod pinned;
pub mod probe;
pub mod program;
pub mod registry;

pub use self::{
    agent::{Agent, Unavailable, own_program},
    pinned::Pinned,
};
