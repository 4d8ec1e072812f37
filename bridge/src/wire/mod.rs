//! Frames, lines, envelopes and fragments. Pure: bytes in, bytes out.

pub mod envelope;
pub mod fields;
pub mod frame;
pub mod line;
pub mod payload;
pub mod rpc;
pub mod skeleton;

#[cfg(test)]
mod tests;

pub const MIB: usize = 1024 * 1024;
