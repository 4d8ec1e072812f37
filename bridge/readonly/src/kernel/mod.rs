//! Confines an agent, and all that it starts, where the kernel can.

#[cfg(target_os = "linux")]
mod linux;
mod nine_p;
pub mod program;
mod rights;

pub use self::rights::{Confinement, Rights};
