//! Does the guard's tasks on the real disk.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use dexly_base::process::lock;
use dexly_tools::Tool;

use super::tool_servers::{ToolServer, ToolServers};
use crate::{
    folder::WebFolder,
    guard::Worker,
    profile::WebRules,
    records::{self, Record},
    workspace::{self, Attachment, Workspaces},
};

/// For each look into the user's folders, which may be on a share that has gone. The client's later messages wait meanwhile.
const CHECK_LIMIT: Duration = Duration::from_secs(25);

pub struct DiskWorker {
    pub rules: WebRules,
    pub folder: WebFolder,
    pub user_home: PathBuf,
    pub workspaces: Arc<Workspaces>,
    /// All that the agent is offered.
    pub tools: Vec<Tool>,
    pub tool_servers: ToolServers,
    /// An agent's eraser may start a process, so erasures take turns.
    pub erasing: Mutex<()>,
}

impl Worker for DiskWorker {
    fn find_workspace(&self, cwd: &str) -> Result<PathBuf> {
        let cwd = cwd.to_owned();
        let user_home = self.user_home.clone();
        within(CHECK_LIMIT, move || workspace::open(&cwd, &user_home))
    }

    fn check_workspace_files(&self, workspace: &Path) -> Result<()> {
        if let Some(check) = self.rules.workspace_check.clone() {
            let workspace = workspace.to_owned();
            within(CHECK_LIMIT, move || check.check(&workspace))?;
        }
        let code_files = self.rules.code_files;
        if code_files.is_empty() {
            return Ok(());
        }
        let workspace = workspace.to_owned();
        let user_home = self.user_home.clone();
        within(CHECK_LIMIT, move || workspace::refuse_code(&workspace, code_files, &user_home))
    }

    fn check_model(&self, model: &str, is_selected: bool, workspace: &Path) -> Result<()> {
        let models = self.rules.models.clone().context("this agent's models cannot be checked")?;
        let model = model.to_owned();
        let workspace = workspace.to_owned();
        within(CHECK_LIMIT, move || models.check(&model, is_selected, &workspace))
    }

    fn read_link(&self, workspace: &Path, file: &Path) -> Result<Attachment> {
        let workspaces = Arc::clone(&self.workspaces);
        let workspace = workspace.to_owned();
        let file = file.to_owned();
        within(CHECK_LIMIT, move || workspaces.attachment(&workspace, &file))
    }

    fn open_tool_server(&self) -> Result<Option<ToolServer>> {
        self.rules.mcp_tools.as_ref().map(|mcp| ToolServer::open(mcp, &self.tools)).transpose()
    }

    fn wait_for_tools(&self, session: &str) -> Result<()> {
        if self.rules.mcp_tools.as_ref().is_some_and(|mcp| mcp.is_listed_late) {
            self.tool_servers.wait_until_listed(session)?;
        }
        Ok(())
    }

    fn renew_login(&self) -> Result<()> {
        self.rules.renewal.as_ref().map_or(Ok(()), |renewal| renewal.renew())
    }

    fn recorded_sessions(&self, record: Record) -> Result<Vec<String>> {
        record.sessions(&self.folder)
    }

    fn read_record(&self, record: Record, session: &str) -> Option<String> {
        record.read(&self.folder, session)
    }

    fn write_record(&self, record: Record, session: &str, text: &str) -> Result<()> {
        record.write(&self.folder, session, text)
    }

    fn erase(&self, session: &str) -> Result<()> {
        let _turn = lock(&self.erasing);
        if let Some(eraser) = &self.rules.eraser {
            eraser.erase(session)?;
        }
        records::remove_all(&self.folder, session)
    }
}

/// Nothing can interrupt a call to the disk, so one that hangs is left to its thread. `check` must change nothing.
fn within<T: Send + 'static>(limit: Duration, check: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (report, verdict) = mpsc::channel();
    thread::spawn(move || report.send(check()));
    verdict.recv_timeout(limit).ok().with_context(|| {
        format!("the disk did not answer within {} s; check that the workspace can be opened", limit.as_secs())
    })?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_that_hangs_fails_at_its_limit() {
        let (_release, hang) = mpsc::channel::<()>();
        let verdict = within(Duration::from_millis(10), move || Ok(hang.recv()?));
        assert!(verdict.unwrap_err().to_string().starts_with("the disk did not answer"));
    }
}
