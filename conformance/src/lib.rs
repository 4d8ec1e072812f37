//! Holds transcripts, real agents and the `dexly` binary to the schemas.

pub mod bench;
pub mod check;
mod fragments;
mod port;
pub mod replay;
pub mod transcript;
