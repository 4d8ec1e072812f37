//! Does the guard's tasks on the real disk.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result};
use dexly_base::process::lock;

use crate::{
    folder::WebFolder,
    guard::Worker,
    profile::WebRules,
    records::{self, Record},
    workspace::{self, Attachment, Workspaces},
};

pub struct DiskWorker {
    pub rules: WebRules,
    pub folder: WebFolder,
    pub user_home: PathBuf,
    pub workspaces: Arc<Workspaces>,
    /// An agent's eraser may start a process, so erasures take turns.
    pub erasing: Mutex<()>,
}

impl Worker for DiskWorker {
    fn find_workspace(&self, cwd: &str) -> Result<PathBuf> {
        workspace::open(cwd, &self.user_home)
    }

    fn refuse_code_files(&self, workspace: &Path) -> Result<()> {
        workspace::refuse_code(workspace, self.rules.code_files, &self.user_home)
    }

    fn check_model(&self, model: &str, is_selected: bool, workspace: &Path) -> Result<()> {
        let models = self.rules.models.as_ref().context("this agent's models cannot be checked")?;
        models.check(model, is_selected, workspace)
    }

    fn read_link(&self, workspace: &Path, file: &Path) -> Result<Attachment> {
        self.workspaces.attachment(workspace, file)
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
