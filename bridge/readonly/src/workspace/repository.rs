//! Finds a git repository, also that of a worktree or a submodule.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::rule_files::RuleFiles;

pub struct Repository {
    /// The top of its working tree.
    pub top: PathBuf,
    pub git_folder: PathBuf,
    /// What all its worktrees share.
    pub common_folder: PathBuf,
    pub branch: Option<String>,
}

impl Repository {
    /// The nearest one at or above `folder`.
    pub fn around(folder: &Path, files: RuleFiles<'_>) -> Result<Option<Self>> {
        folder.ancestors().find_map(|top| Self::at(top, files).transpose()).transpose()
    }

    /// A `.git` with no HEAD is none: Codex's sandbox leaves empty ones behind.
    pub fn at(top: &Path, files: RuleFiles<'_>) -> Result<Option<Self>> {
        let pointer = files.read(&top.join(".git"))?;
        let named = pointer.as_deref().and_then(|text| text.strip_prefix("gitdir:"));
        let git_folder = top.join(named.unwrap_or(".git").trim());
        let Some(head) = files.read(&git_folder.join("HEAD"))? else { return Ok(None) };
        let common_folder = match files.read(&git_folder.join("commondir"))? {
            Some(named) => git_folder.join(named.trim()),
            None => git_folder.clone(),
        };
        Ok(Some(Self {
            top: top.to_owned(),
            git_folder: files.real_path(&git_folder),
            common_folder: files.real_path(&common_folder),
            branch: head.trim().strip_prefix("ref: refs/heads/").map(str::to_owned),
        }))
    }
}
