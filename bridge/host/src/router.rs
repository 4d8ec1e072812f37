//! Decides whether the extension's traffic may go straight to the agent.

use std::sync::{Arc, Mutex};

use dexly_base::process::lock;

use super::connection::Connection;

/// Lets the port's reader hand traffic straight to the agent, unless a command that came before it is still with the
/// control loop. Only that loop changes the connection.
#[derive(Default)]
pub struct Router {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    connection: Option<Arc<Connection>>,
    pending_commands: usize,
}

/// Until it is dropped, later traffic goes through the control loop too.
pub struct PendingCommand {
    router: Arc<Router>,
}

impl Router {
    pub fn connection(&self) -> Option<Arc<Connection>> {
        lock(&self.state).connection.clone()
    }

    pub fn set_connection(&self, connection: Option<Arc<Connection>>) {
        lock(&self.state).connection = connection;
    }

    pub fn has_pending_commands(&self) -> bool {
        lock(&self.state).pending_commands > 0
    }

    pub fn add_pending_command(self: &Arc<Self>) -> PendingCommand {
        lock(&self.state).pending_commands += 1;
        PendingCommand { router: Arc::clone(self) }
    }
}

impl Drop for PendingCommand {
    fn drop(&mut self) {
        lock(&self.router.state).pending_commands -= 1;
    }
}
