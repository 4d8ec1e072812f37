//! What every other crate stands on, and all that the checker needs. It has no async runtime, and knows no agent.

pub mod machine;
pub mod privacy;
pub mod process;
pub mod recorder;
pub mod wire;
