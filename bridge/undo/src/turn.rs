//! What is kept of a turn.

use std::{ffi::OsString, path::Path};

use dexly_schema::bridge::UncoveredKind;
use serde::{Deserialize, Serialize};

use super::{manifest::Version, objects::BlobId};

#[derive(Default, Serialize, Deserialize)]
pub struct Turn {
    /// Sorted by path.
    pub files: Vec<FileChange>,
    /// A folder comes before those in it.
    pub folders: Vec<FolderChange>,
    pub uncovered: Vec<Uncovered>,
    /// The first thing that has vanished, and that neither we nor a build can bring back.
    pub lost: Option<OsString>,
}

/// One line of the card.
#[derive(Serialize, Deserialize)]
pub struct FileChange {
    /// One, or for a rename the old path and then the new.
    pub paths: Vec<PathChange>,
    pub summary: Summary,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Summary {
    Uncounted,
    Binary,
    Lines { added: u64, removed: u64 },
}

#[derive(Serialize, Deserialize)]
pub struct PathChange {
    pub path: OsString,
    pub by_turn: Transition,
    /// What Undo did, with any later edits in it. Redo reverses just that.
    pub by_undo: Option<Transition>,
    /// Saved before the folder is touched, so that the next run can tell how far a killed one got.
    pub pending: Option<Pending>,
}

/// `None` stands for no file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Transition {
    pub from: Option<Version>,
    pub to: Option<Version>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    pub transition: Transition,
    /// Where the new version is written first.
    pub draft: Option<OsString>,
}

/// The modes of a folder, or `None` where there was none.
#[derive(Serialize, Deserialize)]
pub struct FolderChange {
    pub path: OsString,
    pub before: Option<u32>,
    pub after: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Uncovered {
    pub path: OsString,
    pub kind: UncoveredKind,
    pub is_deleted: bool,
}

impl Turn {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.uncovered.is_empty()
    }

    /// Why an Undo of the whole turn leaves this file.
    pub fn reason_to_leave(&self, file: &FileChange) -> Option<String> {
        let lost = self.lost.as_ref().filter(|_| file.before().is_none() && !file.is_undone())?;
        let lost = shown(lost.as_ref());
        Some(format!(
            "It may be all that is left of {lost}, which cannot be brought back. To delete it, undo it by itself"
        ))
    }

    pub fn has_deleted_its_folder(&self) -> bool {
        self.folders.iter().any(|folder| folder.path.is_empty() && folder.after.is_none())
    }

    pub fn blobs(&self) -> impl Iterator<Item = BlobId> {
        let paths = self.files.iter().flat_map(|file| &file.paths);
        let transitions = paths.flat_map(|path| {
            let pending = path.pending.as_ref().map(|pending| &pending.transition);
            [Some(&path.by_turn), path.by_undo.as_ref(), pending].into_iter().flatten()
        });
        transitions.flat_map(|transition| transition.from.iter().chain(&transition.to)).filter_map(Version::blob)
    }
}

impl FileChange {
    pub fn old_path(&self) -> &PathChange {
        &self.paths[0]
    }

    pub fn new_path(&self) -> &PathChange {
        &self.paths[self.paths.len() - 1]
    }

    pub fn before(&self) -> Option<&Version> {
        self.old_path().by_turn.from.as_ref()
    }

    pub fn after(&self) -> Option<&Version> {
        self.new_path().by_turn.to.as_ref()
    }

    pub fn name(&self) -> String {
        shown(self.new_path().path.as_ref())
    }

    pub fn is_undone(&self) -> bool {
        self.paths.iter().all(|path| path.by_undo.is_some())
    }
}

impl PathChange {
    pub fn new(path: OsString, by_turn: Transition) -> Self {
        Self { path, by_turn, by_undo: None, pending: None }
    }

    /// The pending transition has been made. It was an undo, unless the path was undone.
    pub fn finish(&mut self) {
        if let Some(pending) = self.pending.take() {
            self.by_undo = self.by_undo.is_none().then_some(pending.transition);
        }
    }
}

/// With forward slashes.
pub fn shown(relative: &Path) -> String {
    relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}
