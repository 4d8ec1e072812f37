//! The host's part in the browser tools: the socket of the port that serves them, and the entry for a chat's agent.

use std::sync::{Arc, Mutex};

use dexly_agents::Agent;
use dexly_base::{machine::Machine, process::lock};
use dexly_schema::{
    bridge::{AgentDescriptor, BrowserAnswerParams, BrowserServer, ErrorCode},
    compatibility::deepseek,
};
use dexly_tools::browser::{self, SocketServer};

use super::{failure::Failure, port::Port};

#[derive(Default)]
pub struct BrowserSocket(Mutex<Option<SocketServer>>);

impl BrowserSocket {
    /// A second request changes nothing.
    pub fn open(&self, machine: &Machine, port: &Arc<Port>) -> Result<(), Failure> {
        let mut server = lock(&self.0);
        if server.is_none() {
            let port = Arc::clone(port);
            let opened = SocketServer::open(&machine.layout, move |message| port.notify(message));
            let failed = |error| Failure::new(ErrorCode::ServeFailed, format!("{error:#}. Run `dexly doctor`."));
            *server = Some(opened.map_err(failed)?);
        }
        Ok(())
    }

    /// False if nobody waits for it.
    pub fn answer(&self, answer: BrowserAnswerParams) -> bool {
        lock(&self.0).as_ref().is_some_and(|server| server.answer(answer))
    }

    pub fn close(&self) {
        *lock(&self.0) = None;
    }
}

/// `None` for an agent that would refuse a session with it.
pub fn server_entry(
    machine: &Machine,
    agent: &Agent,
    pinned: &[AgentDescriptor],
    chat: &str,
) -> Result<Option<BrowserServer>, Failure> {
    // DeepSeek Harness 0.1.0-rc.8 refuses any `mcpServers`.
    let version = pinned.iter().find(|known| *known.id == agent.id).and_then(|known| known.version.as_deref());
    if agent.id == deepseek::FACTS.id && version.is_none_or(|version| version.starts_with("0.1.0")) {
        return Ok(None);
    }
    let entry = browser::server_entry(&machine.layout, chat);
    entry.map(Some).map_err(|error| Failure::new(ErrorCode::AgentStartFailed, error))
}
