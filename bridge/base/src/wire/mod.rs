//! Frames, lines, envelopes, fragments, and the one JSON-RPC message. Pure: bytes in, bytes out.

pub mod envelope;
pub mod fields;
pub mod frame;
pub mod line;
pub mod output;
pub mod payload;
pub mod rpc;
pub mod skeleton;
pub mod tables;

#[cfg(test)]
mod tests;

pub use self::frame::MIB;
