//! Between Codex's types and ACP's. Pure: values in, values out.

mod abilities;
mod calls;
mod command;
mod content;
pub mod elicitation;
pub mod history;
mod hunks;
pub mod input;
mod item;
pub mod listing;
mod messages;
pub mod mode;
mod notices;
pub mod options;
mod output;
mod patch;
pub mod permission;
pub mod reopening;
pub mod reports;
pub mod sign_in;
pub mod slash;
mod stop;
pub mod updates;

#[cfg(test)]
mod tests;

pub use self::abilities::Abilities;
