//! Codex for ACP and MCP clients. Both servers stand on one client of Codex's app-server.

pub mod acp;
pub mod app_server;
pub mod mcp;
