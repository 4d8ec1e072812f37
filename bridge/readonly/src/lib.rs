//! The `web-readonly` profile, whole. docs/security.md says what it promises; each module keeps one part of that.
//!
//! | Module | Keeps |
//! |---|---|
//! | `agents` | Each agent's own settings, under which the model has no tool that writes |
//! | `guard` | That no message of the client or the agent widens those |
//! | `workspace` | What the model may read, which the host reads for it |
//! | `kernel` | What a flawed agent could still do |
//!
//! `prepare` puts them together.

pub mod agents;
pub mod guard;
pub mod kernel;
pub mod leftovers;
mod prepare;
pub mod profile;
pub mod workspace;

pub use self::prepare::{Prepared, prepare};
