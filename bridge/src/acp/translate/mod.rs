//! Between Codex's types and ACP's. Pure: values in, values out.

pub mod input;
mod listing;
mod meta;
pub mod mode;
pub mod options;
pub mod permission;
mod tool_call;
pub mod updates;

#[cfg(test)]
mod tests;

pub use self::{
    listing::session_info,
    meta::{META_KEY, meta},
};
