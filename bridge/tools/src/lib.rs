//! Serves tools to an agent. Only `browser` knows particular tools.
//!
//! | Module | Job |
//! |---|---|
//! | `tool` | A tool as one value |
//! | `service` | Runs calls, with their ids, limits, cancelling and deadlines |
//! | `pipe` | Carries calls from an agent that the host has started |
//! | `mcp_server` | Carries calls from any MCP client |
//! | `browser` | The browser tools, and the socket that carries their calls to a host |
//! | `stdio_server`, `mcp_transport` | JSON-RPC lines with a client, also for `dexly acp` and `dexly mcp` |

pub mod browser;
pub mod mcp_server;
pub mod mcp_transport;
pub mod pipe;
mod service;
mod stdio_server;
mod tool;

#[cfg(test)]
mod fake;

pub use self::{
    service::{CallRequest, Failure, Outcome, ToolService},
    stdio_server::{Inbound, StdioServer},
    tool::{Answer, Call, Tool, parse_input},
};
