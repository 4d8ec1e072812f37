//! How an agent or a client reaches what we serve.

mod channel;
pub mod mcp_transport;
mod stdio_server;

pub use self::{
    channel::{Asker, Channel},
    stdio_server::{Inbound, StdioServer},
};
