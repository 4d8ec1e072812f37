//! A Web session's workspace: which folder may be one, and the reading and searching that the host does in it.

mod choice;
mod denials;
mod paths;
mod read;
mod search;
mod tools;

#[cfg(test)]
mod tests;

pub use self::{
    choice::{open, refuse_code},
    denials::{Action, DenialSource, Denials},
    read::Attachment,
    tools::Tools,
};
