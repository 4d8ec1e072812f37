//! The way from an agent to a shared tab. The extension does the tools' work, and enforces the share.
//!
//! ```text
//! agent ── MCP ──▶ `serve` ──▶ `Browsers` ── private socket ──▶ `SocketServer` ──▶ the host's port
//! ```

mod arguments;
mod browsers;
mod connection;
mod mcp;
mod server;
mod socket;
mod tools;

#[cfg(test)]
mod tests;

pub use self::{
    browsers::{Browsers, Standing, Unreachable},
    mcp::{COMMAND, serve, server_entry},
    server::{BrowserMessage, SocketServer},
    tools::{looking_tool_names, looking_tools},
};
