//! What Codex does not store of a session: its slash commands, and how its tool calls have ended.

use std::{
    fs::{self, OpenOptions},
    io::Write,
    path::PathBuf,
};

use anyhow::Result;
use dexly_base::machine::files;
use dexly_schema::extensions::StopCause;
use serde::{Deserialize, Serialize};

use super::choice_store::is_absent;

#[derive(Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Note {
    /// A slash command has run. It has its `text` if a history shows what it did.
    Command {
        message_id: Option<String>,
        text: Option<String>,
        turns_before: usize,
    },
    Stopped {
        id: String,
        cause: StopCause,
    },
    Exited {
        id: String,
        exit_code: i32,
    },
    Declined {
        id: String,
    },
    Overwrites {
        id: String,
        paths: Vec<String>,
    },
}

/// One thread's, with a note on each line.
pub struct NoteFile(pub(super) PathBuf);

impl NoteFile {
    pub fn append(&self, notes: &[Note]) -> Result<()> {
        if notes.is_empty() {
            return Ok(());
        }
        if !self.0.exists() {
            files::write(&self.0, b"")?;
        }
        let mut lines = Vec::new();
        for note in notes {
            // In front, so that a line which a crash has cut off spoils no other.
            lines.push(b'\n');
            serde_json::to_writer(&mut lines, note)?;
        }
        Ok(OpenOptions::new().append(true).open(&self.0)?.write_all(&lines)?)
    }

    pub fn read(&self) -> Result<Vec<Note>> {
        let bytes = match fs::read(&self.0) {
            Err(error) if is_absent(&error) => return Ok(Vec::new()),
            read => read?,
        };
        Ok(bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }
}
