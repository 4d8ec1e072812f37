//! Deletes a Web session of Cursor Agent.

use std::path::PathBuf;

use anyhow::Result;
use dexly_base::machine::files;

use crate::profile::SessionEraser;

/// Cursor's private config folder, in which each session has a folder.
#[derive(Debug)]
pub struct SessionFolders(pub PathBuf);

impl SessionEraser for SessionFolders {
    fn erase(&self, session: &str) -> Result<()> {
        files::remove(&self.0.join("acp-sessions").join(session))?;
        // Earlier versions of Cursor Agent keep them by workspace.
        files::entries(&self.0.join("chats")).iter().try_for_each(|workspace| files::remove(&workspace.join(session)))
    }
}
