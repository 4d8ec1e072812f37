//! Whether the user has told Codex to trust a folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    /// The user has not been asked.
    Undecided,
    Trusted,
    Untrusted,
}

impl Trust {
    /// What the config's `projects` say of the folder, or else of its repository.
    pub fn of(cwd: &Path, projects: &Map<String, Value>) -> Self {
        let real_cwd = dunce::canonicalize(cwd).unwrap_or_else(|_| cwd.to_owned());
        let level = trust_level(cwd, projects)
            .or_else(|| trust_level(&real_cwd, projects))
            .or_else(|| trust_level(&main_checkout(&real_cwd)?, projects));
        match level {
            None => Self::Undecided,
            Some("untrusted") => Self::Untrusted,
            Some(_) => Self::Trusted,
        }
    }
}

fn trust_level<'a>(folder: &Path, projects: &'a Map<String, Value>) -> Option<&'a str> {
    // Codex writes Windows paths in lower case.
    let names_folder =
        |key: &str| Path::new(key) == folder || (cfg!(windows) && folder.as_os_str().eq_ignore_ascii_case(key));
    let (_, project) = projects.iter().find(|(key, _)| names_folder(key))?;
    project["trust_level"].as_str()
}

/// Of the repository that holds `folder`. A work tree shares the trust of its main checkout.
fn main_checkout(folder: &Path) -> Option<PathBuf> {
    let root = folder.ancestors().find(|folder| folder.join(".git").exists())?;
    // Only in a work tree is it a file.
    let link = fs::read_to_string(root.join(".git")).unwrap_or_default();
    let git_folder = link.trim().strip_prefix("gitdir: ").unwrap_or_default();
    match git_folder.split_once("/.git/worktrees/") {
        Some((main, _)) => Some(root.join(main)),
        None => Some(root.to_owned()),
    }
}
