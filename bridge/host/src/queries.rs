//! Requests that a panel sends often. Each runs on a thread of its own, and looks for no agent.

use std::sync::Arc;

use dexly_base::{
    machine::{Machine, UnreadableFolder},
    process::Peer,
};
use dexly_schema::bridge::{
    CommandsOutcome, ErrorCode, FindFilesParams, FolderOutcome, OpenFileParams, RunningCommand, StopCommandOutcome,
};

use super::{failure::Failure, file_finder::FileFinder, open_file::open_file, results::Outcome};

pub enum Query {
    /// It may take minutes, if the folder is on a server that does not answer.
    Folder(String),
    FindFiles(Arc<FileFinder>, FindFilesParams),
    OpenFile(OpenFileParams),
    Commands,
    StopCommand(String),
}

/// `agent` is the one that was connected when the request came.
pub fn answer(machine: &Machine, agent: Option<&Peer>, query: Query) -> Result<Outcome, Failure> {
    match query {
        Query::Folder(typed) => {
            let folder = machine.typed_folder(&typed).map_err(|error| {
                let is_unreadable = error.is::<UnreadableFolder>();
                Failure::new(if is_unreadable { ErrorCode::FolderUnreadable } else { ErrorCode::InvalidRequest }, error)
            })?;
            Ok(Outcome::Folder(FolderOutcome { path: folder.to_string_lossy().into() }))
        }
        Query::FindFiles(finder, params) => finder.find(machine, &params).map(Outcome::FindFiles),
        Query::OpenFile(params) => open_file(machine, &params).map(Outcome::OpenFile),
        Query::Commands => {
            let running = agent.map(Peer::commands).unwrap_or_default();
            let commands = running.into_iter().map(|command| RunningCommand { id: command.id, command: command.label });
            Ok(Outcome::Commands(CommandsOutcome { commands: commands.collect() }))
        }
        Query::StopCommand(id) => {
            if let Some(agent) = agent {
                agent.stop_command(&id).map_err(|error| Failure::new(ErrorCode::StopFailed, error))?;
            }
            Ok(Outcome::StopCommand(StopCommandOutcome { stopped: true }))
        }
    }
}
