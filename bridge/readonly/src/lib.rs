//! The `web-readonly` profile, whole. docs/security.md says what it promises; each of four modules keeps one part of that.
//!
//! | Module | Keeps |
//! |---|---|
//! | `agents` | Each agent's own settings, under which the model has no tool that writes |
//! | `guard` | That no message of the client or the agent widens those. It is pure |
//! | `workspace` | What the model may read, which the host reads for it |
//! | `kernel` | What a flawed agent could still do |
//!
//! The others serve those four.
//!
//! | Module | Job |
//! |---|---|
//! | `prepare` | Puts them together for an agent's start |
//! | `profile` | What each of `agents` hands over |
//! | `runner` | Carries out the guard's effects |
//! | `folder`, `records` | An agent's private folder, and what is remembered of each session |
//! | `migrate` | Brings what earlier releases stored into today's form |
//! | `leftovers` | Removes what an agent that has ended left behind |

pub mod agents;
mod folder;
pub mod guard;
pub mod kernel;
pub mod leftovers;
mod migrate;
mod prepare;
mod profile;
pub mod records;
pub mod runner;
pub mod workspace;

pub use self::prepare::{Prepared, prepare};
