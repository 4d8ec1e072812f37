//! The workspace of each session that the guard has opened.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result};
use dexly_base::{machine::Machine, process::lock};

use super::{
    denials::DenialSource,
    read::{Attachment, attachment},
    view::View,
};

pub struct Workspaces {
    machine: Machine,
    denials: Option<Arc<dyn DenialSource>>,
    sessions: Mutex<HashMap<String, OpenSession>>,
}

#[derive(Clone)]
pub(super) struct OpenSession {
    pub workspace: PathBuf,
    /// From a cancel until the next prompt. The agent may still have calls on their way.
    pub is_cancelled: bool,
}

impl Workspaces {
    pub fn new(machine: Machine, denials: Option<Arc<dyn DenialSource>>) -> Self {
        Self { machine, denials, sessions: Mutex::default() }
    }

    pub fn open(&self, session: &str, workspace: PathBuf) {
        lock(&self.sessions).insert(session.to_owned(), OpenSession { workspace, is_cancelled: false });
    }

    pub fn close(&self, session: &str) {
        lock(&self.sessions).remove(session);
    }

    pub fn set_cancelled(&self, session: &str, is_cancelled: bool) {
        if let Some(open) = lock(&self.sessions).get_mut(session) {
            open.is_cancelled = is_cancelled;
        }
    }

    /// The file that a prompt links to.
    pub fn attachment(&self, workspace: &Path, path: &Path) -> Result<Attachment> {
        attachment(&self.view(workspace)?, path)
    }

    pub(super) fn session(&self, session: &str) -> Result<OpenSession> {
        lock(&self.sessions).get(session).cloned().context("this session has no workspace")
    }

    pub(super) fn view<'a>(&'a self, workspace: &'a Path) -> Result<View<'a>> {
        View::new(workspace, &self.machine, self.denials.as_deref())
    }
}
