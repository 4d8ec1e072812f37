//! The registry. An agent is data; a file exists only for one with quirks.

pub mod added;
mod agent;
pub mod codex;
mod cursor;
mod deepseek;
mod finding;
mod install;
pub mod leftovers;
mod login_copy;
pub mod notes;
mod opencode;
mod pinned;
mod probe;
mod program;
pub mod registry;
mod rights;
pub mod web_profile;

pub use self::{
    agent::{Agent, Plan, Unavailable, start_confined_codex},
    pinned::Pinned,
};
