//! Turns the JSON in `schema/` into Rust: flatten, select, normalise, emit. Also loads other versions of a protocol.

#[cfg(feature = "commands")]
pub mod built_in;
pub mod bundle;
mod draft7;
#[cfg(feature = "rust")]
pub mod emit;
pub mod extensions;
#[cfg(feature = "commands")]
pub mod interrupt;
#[cfg(feature = "commands")]
pub mod junit;
pub mod methods;
pub mod names;
#[cfg(feature = "rust")]
mod normalise;
#[cfg(feature = "commands")]
pub mod npm;
pub mod protocols;
pub mod selection;
pub mod typed;
#[cfg(feature = "commands")]
pub mod versions;
