//! The slow work behind the guard's verdicts. A task carries the request that it is for, and its outcome carries it back.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use dexly_base::wire::rpc::{RequestId, RpcError};

use super::{
    effect::Side,
    from_agent::{Opening, Selection},
    from_client::{Forward, WorkspaceRequest},
    listing,
    prompt::{ModelQuestion, Prompt},
    refusal::{internal, invalid},
};
use crate::{records::Record, runner::ToolServer, workspace::Attachment};

/// All that the guard needs of the disk.
pub trait Worker {
    /// The real path of the folder that a client has named, if that may be a workspace.
    fn find_workspace(&self, cwd: &str) -> Result<PathBuf>;
    /// Fails if the workspace has a file that the agent would obey, or that forbids sending its pages.
    fn check_workspace_files(&self, workspace: &Path) -> Result<()>;
    /// As `ModelCheck::check`.
    fn check_model(&self, model: &str, is_selected: bool, workspace: &Path) -> Result<()>;
    /// The file that a prompt links to, if the model may have it.
    fn read_link(&self, workspace: &Path, file: &Path) -> Result<Attachment>;
    /// For a session that is about to be opened, if the agent takes its tools from an MCP server.
    fn open_tool_server(&self) -> Result<Option<ToolServer>>;
    /// Until the agent can offer them to the session's model.
    fn wait_for_tools(&self, session: &str) -> Result<()>;
    /// As `LoginRenewal::renew`.
    fn renew_login(&self) -> Result<()>;
    /// The sessions that have such a record.
    fn recorded_sessions(&self, record: Record) -> Result<Vec<String>>;
    fn read_record(&self, record: Record, session: &str) -> Option<String>;
    fn write_record(&self, record: Record, session: &str, text: &str) -> Result<()>;
    /// Removes all that our folder has of the session.
    fn erase(&self, session: &str) -> Result<()>;
}

#[derive(Debug)]
pub struct Task(pub(super) Work);

#[derive(Debug)]
pub(super) enum Work {
    FindWorkspace { cwd: String, request: WorkspaceRequest },
    CheckSelection { question: ModelQuestion, request: Forward },
    PreparePrompt(Prompt),
    RecheckModel(Prompt),
    RecordOpening(Opening),
    RecordSelection(Selection),
    ListWorkspaces { id: RequestId, list: String, wanted: Option<PathBuf> },
    ListRecords { id: RequestId, wanted: Option<PathBuf> },
    Erase { session: String },
}

pub(super) struct FoundWorkspace {
    pub workspace: PathBuf,
    /// For a request that opens a session.
    pub tool_server: Option<Arc<ToolServer>>,
}

pub struct Outcome {
    pub(super) held_up: Option<Side>,
    pub(super) done: Done,
}

pub(super) enum Done {
    Workspace { request: WorkspaceRequest, found: Result<FoundWorkspace, RpcError> },
    SelectionChecked { request: Forward, verdict: Result<(), RpcError> },
    PromptChecked { prompt: Prompt, verdict: Result<(), RpcError> },
    OpeningRecorded { opening: Opening, written: Result<(), RpcError>, earlier_selection: Option<String> },
    SelectionRecorded { selection: Selection, written: Result<(), RpcError> },
    Listed { id: RequestId, list: Result<String, RpcError> },
    Erased { session: String, erased: Result<()> },
}

impl Task {
    /// The side whose later messages wait for this task. An erasure may take long, and holds up nobody.
    pub fn holds_up(&self) -> Option<Side> {
        match self.0 {
            Work::FindWorkspace { .. }
            | Work::CheckSelection { .. }
            | Work::PreparePrompt(_)
            | Work::ListRecords { .. }
            | Work::RecheckModel(_) => Some(Side::Client),
            Work::RecordOpening(_) | Work::RecordSelection(_) | Work::ListWorkspaces { .. } => Some(Side::Agent),
            Work::Erase { .. } => None,
        }
    }

    pub fn run(self, worker: &dyn Worker) -> Outcome {
        let held_up = self.holds_up();
        let done = match self.0 {
            Work::FindWorkspace { cwd, request } => {
                let found = find_workspace(worker, &cwd, &request).map_err(invalid);
                Done::Workspace { request, found }
            }
            Work::CheckSelection { question, request } => {
                Done::SelectionChecked { request, verdict: question.ask(worker) }
            }
            Work::PreparePrompt(mut prompt) => {
                let verdict = prompt.prepare(worker);
                Done::PromptChecked { prompt, verdict }
            }
            Work::RecheckModel(prompt) => {
                let verdict = prompt.check_model(worker);
                Done::PromptChecked { prompt, verdict }
            }
            Work::RecordOpening(opening) => {
                let written = record_opening(worker, &opening).map_err(internal);
                let earlier_selection = worker.read_record(Record::Selection, &opening.session);
                Done::OpeningRecorded { opening, written, earlier_selection }
            }
            Work::RecordSelection(selection) => {
                let written = worker.write_record(Record::Selection, &selection.session, &selection.model);
                Done::SelectionRecorded { selection, written: written.map_err(internal) }
            }
            Work::ListWorkspaces { id, list, wanted } => {
                let workspace_of = |session: &str| worker.read_record(Record::Workspace, session);
                let list = listing::with_workspaces(&list, wanted.as_deref(), workspace_of);
                Done::Listed { id, list: list.map_err(|_| RpcError::internal("the list of sessions cannot be read")) }
            }
            Work::ListRecords { id, wanted } => {
                Done::Listed { id, list: listing::from_records(worker, wanted.as_deref()).map_err(internal) }
            }
            Work::Erase { session } => {
                let erased = worker.erase(&session);
                Done::Erased { session, erased }
            }
        };
        Outcome { held_up, done }
    }
}

fn find_workspace(worker: &dyn Worker, cwd: &str, request: &WorkspaceRequest) -> Result<FoundWorkspace> {
    let workspace = worker.find_workspace(cwd)?;
    worker.check_workspace_files(&workspace)?;
    let mut tool_server = None;
    if matches!(request, WorkspaceRequest::Open { .. }) {
        worker.renew_login()?;
        tool_server = worker.open_tool_server()?.map(Arc::new);
    }
    Ok(FoundWorkspace { workspace, tool_server })
}

fn record_opening(worker: &dyn Worker, opening: &Opening) -> Result<()> {
    if !opening.is_in_our_folder {
        return Ok(());
    }
    worker.write_record(Record::Workspace, &opening.session, &opening.workspace.to_string_lossy())
}
