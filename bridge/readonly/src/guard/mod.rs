//! The guard of the `web-readonly` profile: a message in, effects out.
//!
//! Nothing reaches the agent as it was written. What passes is built anew from the parts that the guard knows, so the
//! agent cannot read a duplicate key, an escaped name or a batch differently.

mod deletion;
mod dispatch;
mod eraser;
mod from_agent;
mod from_client;
mod prompt;
mod state;
mod store;

#[cfg(test)]
mod tests;

pub use self::state::{Effect, Guard, Side};
