//! What the guard remembers of a session between ports: a small file for each fact, named by the session's id.

use std::{fs, path::PathBuf};

use anyhow::{Result, ensure};
use dexly_base::machine::files;

use crate::folder::WebFolder;

#[derive(Clone, Copy, Debug)]
pub enum Record {
    /// The path of the session's workspace, for an agent whose sessions all open in our folder.
    Workspace,
    /// The model that the client selected for the session.
    Selection,
}

impl Record {
    pub fn write(self, folder: &WebFolder, session: &str, text: &str) -> Result<()> {
        files::write(&self.file(folder, session)?, text.as_bytes())
    }

    pub fn read(self, folder: &WebFolder, session: &str) -> Option<String> {
        fs::read_to_string(self.file(folder, session).ok()?).ok()
    }

    /// The sessions that have such a record.
    pub fn sessions(self, folder: &WebFolder) -> Result<Vec<String>> {
        let paths = files::all_entries(&self.folder(folder))?;
        let names = paths.iter().filter_map(|path| path.file_name()?.to_str());
        Ok(names.filter(|name| check_name(name).is_ok()).map(str::to_owned).collect())
    }

    fn file(self, folder: &WebFolder, session: &str) -> Result<PathBuf> {
        check_name(session)?;
        Ok(self.folder(folder).join(session))
    }

    fn folder(self, folder: &WebFolder) -> PathBuf {
        let kind = match self {
            Self::Workspace => "bindings",
            Self::Selection => "selections",
        };
        folder.records.join(kind)
    }
}

pub fn remove_all(folder: &WebFolder, session: &str) -> Result<()> {
    for record in [Record::Workspace, Record::Selection] {
        files::remove(&record.file(folder, session)?)?;
    }
    Ok(())
}

/// Fails unless the id can name a file, and nothing else.
pub fn check_name(session: &str) -> Result<()> {
    let is_plain = session.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    ensure!(is_plain && !session.is_empty(), "the session id is not a plain name");
    Ok(())
}
