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
        for workspace in files::all_entries(&self.0.join("chats"))? {
            files::remove(&workspace.join(session))?;
        }
        Ok(())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_cannot_be_opened_fails_the_deletion() {
        for (store, reason) in [("acp-sessions", "cannot remove"), ("chats", "cannot list")] {
            let config = tempfile::tempdir().unwrap();
            let eraser = SessionFolders(config.path().to_owned());
            eraser.erase("s").unwrap();
            // A link to itself stops root too.
            std::os::unix::fs::symlink(store, config.path().join(store)).unwrap();
            assert!(eraser.erase("s").unwrap_err().to_string().starts_with(reason), "{store}");
        }
    }
}
