//! An agent's own rules about reading, which the host keeps when it reads in the agent's place.

use std::{fmt::Debug, path::Path};

use anyhow::Result;

/// Where an agent keeps its rules. They are loaded for each call, so that an edit holds at once.
pub trait DenialSource: Debug + Send + Sync {
    /// Fails, with the fix, if the rules for `workspace` cannot be known. The caller has checked that it is a real path.
    fn load(&self, workspace: &Path) -> Result<Box<dyn Denials>>;
}

pub trait Denials: Sync {
    /// What the user knows these rules as.
    fn name(&self) -> &str;

    /// A denied folder may hold files that are not denied, so each path is asked for by itself.
    fn denies_path(&self, path: &Path) -> bool;

    fn denies_action(&self, _action: Action<'_>) -> bool {
        false
    }
}

/// What an agent may deny apart from a file.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    List { folder: &'a Path },
    Glob { pattern: &'a str },
    Grep { pattern: &'a str },
}
