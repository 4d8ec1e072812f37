//! What is a secret or personal, and its removal from text. Pure.

mod censor;
mod names;
mod random;
mod scrubber;
mod secrets;

#[cfg(test)]
mod tests;

pub use self::{
    censor::{Censor, Message},
    scrubber::{Identity, Scrubber},
    secrets::without_escapes,
};
