//! How an agent or a client reaches what we serve.

mod channel;
mod door;
pub mod mcp_transport;

pub use self::{
    channel::{Asker, Channel},
    door::{Door, Inbound},
};
