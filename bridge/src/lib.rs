//! The runtime of the Dexly companion. Each module uses only those listed before it in docs/architecture.md.

pub mod acp;
pub mod agents;
pub mod codex;
pub mod doctor;
pub mod host;
pub mod mcp;
pub mod privacy;
pub mod process;
pub mod setup;
pub mod web;
pub mod wire;
