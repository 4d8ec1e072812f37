//! What we read of a user's repository. Nothing here writes.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use dexly_base::machine::files;

use super::disk;

pub struct Repository {
    pub top: PathBuf,
    git_folder: PathBuf,
    /// Shared by all worktrees.
    common_folder: PathBuf,
    index: OnceLock<Option<gix_index::File>>,
}

impl Repository {
    pub fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let git_folder =
            if dot_git.is_dir() { dot_git } else { top.join(read_text(&dot_git)?.strip_prefix("gitdir:")?.trim()) };
        let common_folder = match read_text(&git_folder.join("commondir")) {
            Some(named) => git_folder.join(named.trim()),
            None => git_folder.clone(),
        };
        let is_repository = git_folder.join("HEAD").is_file();
        is_repository.then(|| Self { top: top.to_owned(), git_folder, common_folder, index: OnceLock::new() })
    }

    pub fn exclude_file(&self) -> PathBuf {
        self.common_folder.join("info/exclude")
    }

    /// A text that changes with a commit, a reset or a checkout.
    pub fn head(&self) -> String {
        let head = read_text(&self.git_folder.join("HEAD")).unwrap_or_default();
        let Some(branch) = head.trim().strip_prefix("ref: ") else { return head };
        let packed = || {
            let lines = read_text(&self.common_folder.join("packed-refs"))?;
            Some(lines.lines().find_map(|line| line.strip_suffix(branch)?.strip_suffix(' '))?.to_owned())
        };
        let reftables = || read_text(&self.git_folder.join("reftable/tables.list"));
        let commit = read_text(&self.common_folder.join(branch)).or_else(packed).or_else(reftables);
        format!("{branch} {}", commit.unwrap_or_default().trim())
    }

    /// Whether the index has this file, or anything in this folder.
    pub fn tracks(&self, path: &Path) -> bool {
        let Some(index) = self.index.get_or_init(|| self.read_index()) else { return false };
        let Ok(relative) = path.strip_prefix(&self.top) else { return false };
        let parts: Vec<_> = relative.iter().map(|part| part.as_encoded_bytes()).collect();
        let mut name = parts.join(&b'/');
        if index.entry_index_by_path(name.as_slice().into()).is_ok() {
            return true;
        }
        name.push(b'/');
        index.prefixed_entries(name.as_slice().into()).is_some()
    }

    fn read_index(&self) -> Option<gix_index::File> {
        /// A header and a checksum.
        const SMALLEST_INDEX: u64 = 32;
        let path = self.git_folder.join("index");
        path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() >= SMALLEST_INDEX)?;
        let skip_checksum = false;
        gix_index::File::at(path, gix_hash::Kind::Sha1, skip_checksum, Default::default()).ok()
    }
}

/// `None` for anything but a readable file of a usual size.
pub fn read_text(path: &Path) -> Option<String> {
    let bytes = disk::read_file(&dunce::canonicalize(path).ok()?).ok()?;
    Some(files::without_bom(&String::from_utf8_lossy(&bytes)).to_owned())
}
