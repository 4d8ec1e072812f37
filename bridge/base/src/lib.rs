//! What every other crate uses, and all that the checker needs. It has no async runtime, and starts no agent by itself.

pub mod machine;
pub mod privacy;
pub mod process;
pub mod recorder;
pub mod wire;
