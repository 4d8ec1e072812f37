//! The commands that an agent has started for its user, told apart from the agent's own processes.

mod arguments;
mod label;
#[cfg(test)]
mod tests;
mod tracker;

#[cfg(windows)]
pub use self::arguments::split_windows_line;
pub use self::{arguments::program_name, tracker::Tracker};

/// A command with all its descendants.
#[derive(Debug, PartialEq)]
pub struct RunningCommand {
    pub id: String,
    /// For people: shortened, and without wrappers or secrets.
    pub label: String,
}

/// A command has outlived its kill.
#[derive(Debug, thiserror::Error)]
#[error("The command still runs after it was killed. Try again, or end it in the system's list of processes.")]
pub struct StillRunning;

/// A living process of an agent's tree.
#[derive(Clone, Debug)]
pub struct Member {
    pub pid: u32,
    pub parent: u32,
    /// `None` on Windows, which has no process sessions.
    pub session: Option<u32>,
    /// Tells a process from a later one with the same id.
    pub started: u64,
    pub arguments: Vec<String>,
}

impl Member {
    /// It sets up the sandbox in which a command runs.
    pub fn is_sandbox(&self) -> bool {
        arguments::is_sandbox(&self.arguments)
    }

    fn is_child_of(&self, other: &Self) -> bool {
        // Windows keeps a dead parent's id, which a later process may have got.
        self.parent == other.pid && self.pid != other.pid && other.started <= self.started
    }
}
