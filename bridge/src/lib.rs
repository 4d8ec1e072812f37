//! The runtime of the Dexly companion. Each module uses only those listed before it in docs/architecture.md.

pub mod acp;
pub mod agents;
pub mod codex;
pub mod guard;
pub mod host;
pub mod install;
pub mod machine;
pub mod mcp;
pub mod privacy;
pub mod process;
pub mod wire;
pub mod workspace;
