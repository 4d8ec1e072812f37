//! Holds the `dexly` binary and real agents to the schemas. It shares no code with the runtime that it checks.

pub mod bench;
pub mod port;
