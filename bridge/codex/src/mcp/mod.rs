//! `dexly mcp`: the tools of `codex mcp-server` 0.147.0, served from the app-server, which every Codex has.

mod access;
mod answer;
mod caller;
mod calls;
mod elicitation;
mod images;
mod loaded_thread;
mod observer;
mod parking;
mod progress;
mod serve;
mod thread_cache;
mod threads;
mod tools;

#[cfg(test)]
mod tests;

pub use self::serve::serve;
