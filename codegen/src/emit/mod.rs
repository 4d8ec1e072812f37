//! Produces Rust source, one kind of item per file.

pub mod constants;
pub mod ergonomics;
pub mod extensions;
pub mod table;
pub mod types;
pub mod validators;
