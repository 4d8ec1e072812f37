//! The guard of the `web-readonly` profile: a message in, effects out. It touches no file, clock or thread.
//!
//! Nothing reaches the agent as it was written. What passes is built anew from the parts that the guard knows, so the
//! agent cannot read a duplicate key, an escaped name or a batch differently.
//!
//! A verdict that needs the disk becomes a `Task`. Until its `Outcome` is back, the later messages of that side wait
//! unread, so each side's messages take effect in their order. The other side's go on meanwhile.

mod deletion;
mod dispatch;
mod effect;
mod from_agent;
mod from_client;
mod handshake;
mod listing;
mod mode;
mod prompt;
mod prompt_text;
mod refusal;
mod state;
mod task;

#[cfg(test)]
mod tests;

pub use self::{
    effect::{Effect, Side, ToolAccess},
    state::{Guard, GuardRules},
    task::{Outcome, Task, Worker},
};
