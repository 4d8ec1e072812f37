//! The access that was last chosen for each thread. `dexly acp` and `dexly mcp` share it.
//!
//! It lies in Codex's home, beside the threads: every program that can open a thread finds the same file there, and
//! Codex's sandbox never lets a command write it.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::Result;
use dexly_base::machine::{Machine, files};
use serde::{Deserialize, Serialize};
use tokio::task;

use super::{access::Access, notes::NoteFile, overrides::Overrides, server::Server, thread_file::StoredThread};

const FORMAT: u32 = 1;
/// The one mode of `dexly acp` that does not outlast the session in which it was chosen.
pub const FULL_ACCESS_MODE: &str = "full-access";

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    /// What the choice gave when it was made. A change of the config must not make more of it.
    pub access: Access,
    /// The id of a mode of `dexly acp`, unless that was the default.
    pub mode: Option<String>,
    pub is_planning: bool,
    /// The settings of an MCP call that limit the thread.
    pub limits: Overrides,
}

impl Choice {
    pub fn of(access: Access) -> Self {
        Self { access, mode: None, is_planning: false, limits: Overrides::default() }
    }
}

#[derive(Deserialize, Serialize)]
struct ChoiceFile {
    format: u32,
    #[serde(flatten)]
    choice: Choice,
}

#[derive(Clone)]
pub struct ChoiceStore {
    folder: PathBuf,
}

impl ChoiceStore {
    pub fn new(machine: &Machine) -> Self {
        Self::in_folder(dexly_agents::codex::home(machine).join("dexly").join("choices"))
    }

    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The stored choice, or for a thread that has none the access of its last turn. `None` if that cannot be read.
    pub async fn last(&self, server: &Server, thread_id: &str) -> Option<Choice> {
        // Codex takes several spellings of an id, and the file is named by its own.
        let thread = StoredThread::read(server, thread_id).await.ok()?;
        match fs::read(self.file(&thread.id)) {
            Ok(bytes) => parse(&bytes),
            Err(error) if is_absent(&error) => {
                let turn = thread.last_turn().await?;
                Some(Choice { is_planning: turn.is_planning, ..Choice::of(turn.access) })
            }
            Err(_) => None,
        }
    }

    pub async fn save(&self, thread_id: &str, choice: Choice) -> Result<()> {
        let file = self.file(thread_id);
        let bytes = serde_json::to_vec(&ChoiceFile { format: FORMAT, choice })?;
        let write = move || {
            let written = files::write(&file, &bytes);
            if written.is_err() {
                // An earlier choice may be wider. An empty file fits on a full disk, and counts as read-only.
                let _ = fs::write(&file, "");
            }
            written
        };
        task::spawn_blocking(write).await?
    }

    pub fn remove(&self, thread_id: &str) -> Result<()> {
        files::remove(&self.note_file(thread_id).0)?;
        files::remove(&self.file(thread_id))
    }

    pub fn note_file(&self, thread_id: &str) -> NoteFile {
        NoteFile(self.file(thread_id).with_extension("notes.jsonl"))
    }

    fn file(&self, thread_id: &str) -> PathBuf {
        file_of(&self.folder, thread_id)
    }
}

pub(super) fn file_of(folder: &Path, thread_id: &str) -> PathBuf {
    let name: String = thread_id.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').collect();
    folder.join(format!("{}.json", name.to_lowercase()))
}

fn parse(bytes: &[u8]) -> Option<Choice> {
    let file: ChoiceFile = serde_json::from_slice(bytes).ok()?;
    (file.format == FORMAT).then_some(file.choice)
}

pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::app_server::access::READ_ONLY;

    const FORMAT_1: &str = r#"{
        "format": 1, "mode": "read-only", "isPlanning": true, "limits": {"web_search": "disabled"},
        "access": {"sandbox": {"type": "readOnly"}, "profile": null, "approval": "on-request", "reviewer": "user"}
    }"#;

    #[test]
    fn format_1_is_read_whole() {
        let choice = parse(FORMAT_1.as_bytes()).unwrap();
        assert_eq!(choice.access, Access::asking(READ_ONLY));
        assert_eq!(choice.mode.as_deref(), Some("read-only"));
        assert!(choice.is_planning);
        assert!(choice.limits.has("web_search"));
    }

    #[test]
    fn a_newer_or_cut_file_is_not_guessed_at() {
        assert_eq!(parse(FORMAT_1.replace(r#""format": 1"#, r#""format": 2"#).as_bytes()), None);
        assert_eq!(parse(&FORMAT_1.as_bytes()[..80]), None);
        assert_eq!(parse(b""), None);
    }
}
