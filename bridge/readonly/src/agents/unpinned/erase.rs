//! Deletes a Web session: every file and folder that is named after it, wherever the agent may write.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result};
use dexly_base::machine::files;

use super::row::{Row, matches_any};
use crate::{folder::WebFolder, profile::SessionEraser};

const UUID_LENGTH: usize = 36;
/// Gemini CLI names a file after this much of the id, and has all of it in the first line.
const SHORT_ID_LENGTH: usize = 8;
const HEADER_LIMIT: u64 = 4096;

#[derive(Debug)]
pub struct NamedFiles {
    pub row: &'static Row,
    pub folder: WebFolder,
}

impl SessionEraser for NamedFiles {
    fn erase(&self, session: &str) -> Result<()> {
        // These agents' ids are UUIDs. A shorter one is no session, and could be part of any name.
        if session.len() < UUID_LENGTH {
            return Ok(());
        }
        let mut folders = vec![self.folder.home(), self.folder.temporary()];
        while let Some(folder) = folders.pop() {
            for path in files::all_entries(&folder)? {
                if self.belongs_to(session, &path)? {
                    files::remove(&path)?;
                } else if path.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
                    folders.push(path);
                }
            }
        }
        Ok(())
    }
}

impl NamedFiles {
    fn belongs_to(&self, session: &str, path: &Path) -> Result<bool> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.contains(session) || matches_any(&self.row.erased_with_any, &name) {
            return Ok(true);
        }
        if !name.contains(&session[..SHORT_ID_LENGTH]) || !path.symlink_metadata().is_ok_and(|entry| entry.is_file()) {
            return Ok(false);
        }
        let mut header = Vec::new();
        File::open(path)
            .and_then(|file| BufReader::new(file.take(HEADER_LIMIT)).read_until(b'\n', &mut header))
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(String::from_utf8_lossy(&header).contains(session))
    }
}

#[cfg(test)]
mod tests {
    use super::{super::row, *};

    const ID: &str = "0123abcd-0000-4000-8000-000000000001";

    #[test]
    fn only_the_files_of_that_session_go() {
        let root = tempfile::tempdir().unwrap();
        let folder = WebFolder { root: root.path().to_owned(), records: root.path().join("records") };
        let own = [format!("home/a/{ID}.jsonl"), format!("tmp/{ID}/output"), "home/b/1-0123abcd.jsonl".into()];
        for name in &own {
            files::write(&root.path().join(name), ID.as_bytes()).unwrap();
        }
        let same_start = root.path().join("home/b/2-0123abcd.jsonl");
        files::write(&same_start, ID.replace("0001", "0002").as_bytes()).unwrap();
        let eraser = NamedFiles { row: row::by_id("gemini").unwrap(), folder };

        eraser.erase("b").unwrap();
        eraser.erase(ID).unwrap();
        for name in &own {
            assert!(!root.path().join(name).exists(), "{name}");
        }
        assert!(same_start.exists());
    }
}
