//! Holds transcripts, real agents and the `dexly` binary to the schemas and the protocols' rules.

mod agent;
pub mod bench;
pub mod check;
mod fragments;
pub mod inputs;
mod json;
pub mod mock;
mod port;
pub mod probe;
pub mod record;
pub mod replay;
pub mod reports;
pub mod rules;
pub mod schemas;
pub mod transcript;
