//! The side panel, which each binary carries and writes into our folder.
//!
//! An upgrade is run by the earlier binary, so the active one is always asked to do the writing.

use std::{fs, path::Path, time::Duration};

use anyhow::{Result, ensure};
use dexly_base::{
    machine::{HOME_VARIABLE, Machine, files, layout::Layout},
    process,
};

use super::state::State;

/// The hidden subcommand that calls `write` or `is_current`.
pub const COMMAND: &str = "panel";
/// Its exit code when the folders are not as they should be.
pub const STALE: u8 = 3;
pub const HOW_TO_GET: &str = "With Node installed, run `node release/extension/setup.mjs` in the checkout.";
/// In every panel of ours, and so in no folder that only has its name.
const MARK: &str = "DEXLY-NOTICES.txt";
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// A build's files by their paths, for each of `Layout::panels`.
pub type Builds = [&'static [(&'static str, &'static [u8])]; 2];

pub enum Task {
    Write,
    Check,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    Current,
    Stale,
    NotBuilt,
}

pub fn of_active(machine: &Machine, state: &State, task: Task) -> Found {
    let launch = machine.launch(&state.active.binary(machine)).env(HOME_VARIABLE, &machine.layout.root).args([COMMAND]);
    let launch = launch.args(matches!(task, Task::Check).then_some("--check"));
    match process::run(&launch, TIME_LIMIT).map(|output| output.status.code()) {
        Ok(Some(0)) => Found::Current,
        Ok(Some(code)) if code != i32::from(STALE) => Found::NotBuilt,
        _ => Found::Stale,
    }
}

pub fn is_current(layout: &Layout, builds: Builds) -> bool {
    layout.panels().iter().zip(builds).all(|(folder, build)| holds(folder, build))
}

/// Each folder changes in one step, since a browser may be reading it.
pub fn write(layout: &Layout, builds: Builds) -> Result<()> {
    for (folder, build) in layout.panels().iter().zip(builds).filter(|(folder, build)| !holds(folder, build)) {
        ensure!(is_ours(folder) || files::entries(folder).is_empty(), "{} is not ours", folder.display());
        let draft = files::draft_folder(&layout.staging())?;
        let new = draft.path().join("panel");
        build.iter().try_for_each(|(name, bytes)| files::write(&new.join(name), bytes))?;
        files::replace_folder(&new, folder)?;
    }
    Ok(())
}

pub fn is_ours(folder: &Path) -> bool {
    folder.join(MARK).is_file()
}

fn holds(folder: &Path, build: &[(&str, &[u8])]) -> bool {
    build.iter().all(|(name, bytes)| fs::read(folder.join(name)).is_ok_and(|found| found == *bytes))
}
