//! The files of a folder. No link is followed or listed.

use std::{
    ops::ControlFlow,
    path::{MAIN_SEPARATOR, Path},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::Result;
use dexly_base::{machine::Machine, process::lock};
use dexly_readonly::workspace::visit_readable_files;
use ignore::WalkBuilder;

use super::ranking::File;

const FILE_LIMIT: usize = 500_000;
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Left out even where no ignore file says so.
const SKIPPED_NAMES: [&str; 5] = [".git", ".hg", ".jj", ".svn", "node_modules"];

#[derive(Default)]
pub struct Listing {
    pub files: Vec<File>,
    pub is_partial: bool,
}

impl Listing {
    /// What the agent's model may read in `web-readonly`.
    pub fn readable(machine: &Machine, agent_id: &str, folder: &Path) -> Result<Self> {
        let deadline = Instant::now() + TIME_LIMIT;
        let is_late = || Instant::now() > deadline;
        let listing = Mutex::new(Self::default());
        let skipped =
            visit_readable_files(machine, agent_id, folder, &is_late, |file| lock(&listing).add(folder, file))?;
        let mut listing = listing.into_inner().unwrap_or_else(PoisonError::into_inner);
        listing.is_partial |= skipped > 0 || is_late();
        Ok(listing)
    }

    pub fn not_ignored(folder: &Path) -> Self {
        let deadline = Instant::now() + TIME_LIMIT;
        // With no repository, the folder's own ignore files count, and none above it.
        let is_in_repository = folder.ancestors().any(|above| above.join(".git").exists());
        let walk = WalkBuilder::new(folder)
            .hidden(false)
            .require_git(is_in_repository)
            .parents(is_in_repository)
            .filter_entry(|entry| !SKIPPED_NAMES.iter().any(|name| entry.file_name() == *name))
            .build();
        let mut listing = Self::default();
        for entry in walk {
            if Instant::now() > deadline {
                listing.is_partial = true;
                break;
            }
            let Ok(entry) = entry else {
                listing.is_partial = true;
                continue;
            };
            let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
            if is_file && listing.add(folder, entry.path()).is_break() {
                break;
            }
        }
        listing
    }

    fn add(&mut self, folder: &Path, file: &Path) -> ControlFlow<()> {
        if self.files.len() == FILE_LIMIT {
            self.is_partial = true;
            return ControlFlow::Break(());
        }
        match file.strip_prefix(folder).ok().and_then(Path::to_str) {
            Some(path) => self.files.push(File::new(path.replace(MAIN_SEPARATOR, "/"))),
            // A prompt cannot hold a name that is not Unicode.
            None => self.is_partial = true,
        }
        ControlFlow::Continue(())
    }
}
