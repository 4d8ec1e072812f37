//! The stable path that starts the active version.
//!
//! On Linux and macOS it is a symbolic link, switched in one step. On Windows a running `.exe` cannot be replaced
//! in one step, so there the manifest names the version's own binary, and the launcher is a copy for terminals.

use std::{fs, path::Path};

use anyhow::{Context, Result};

use super::{
    owned, replaced,
    state::{Release, State},
};
use crate::machine::{Machine, files, quarantine};

/// Whether the release's binary is as it was when it was proved.
pub fn is_intact(machine: &Machine, release: &Release) -> bool {
    let binary = release.binary(machine);
    files::is_executable(&binary) && files::sha256(&binary).is_ok_and(|digest| digest == release.sha256)
}

/// Copies `source` into the release's own folder, unless it is there: Windows cannot replace a copy that is running.
pub fn store(machine: &Machine, source: &Path, release: &Release) -> Result<()> {
    if is_intact(machine, release) {
        return Ok(());
    }
    let binary = release.binary(machine);
    files::copy_executable(source, &binary)?;
    quarantine::clear(&binary)
}

/// Records `state`, switches to its active version, and removes versions that it no longer names.
/// The launcher works after each of those steps.
pub fn activate(machine: &Machine, state: &State) -> Result<()> {
    let layout = &machine.layout;
    replaced::write(layout, &state.registrations)?;
    state.write(layout)?;
    files::create_private_folder(&layout.bin())?;
    [&layout.root, &layout.bin()].into_iter().for_each(|folder| files::remove_drafts(folder));
    switch(machine, state).with_context(|| format!("cannot write {}", layout.launcher().display()))?;
    let kept: Vec<_> =
        [&state.active].into_iter().chain(&state.previous).map(|release| release.binary(machine)).collect();
    for folder in owned::versions(layout) {
        if kept.iter().any(|binary| binary.starts_with(&folder)) {
            files::remove_drafts(&folder);
        } else {
            // Windows keeps a running binary; the next switch removes it.
            drop(files::remove(&folder));
        }
    }
    Ok(())
}

#[cfg(unix)]
fn switch(machine: &Machine, state: &State) -> Result<()> {
    let (launcher, draft) = (machine.layout.launcher(), machine.layout.bin().join(files::DRAFT_PREFIX));
    std::os::unix::fs::symlink(state.active.binary(machine), &draft)?;
    if launcher.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        files::remove(&launcher)?;
    }
    Ok(fs::rename(draft, launcher)?)
}

#[cfg(windows)]
fn switch(machine: &Machine, state: &State) -> Result<()> {
    for family in super::browsers::Family::ALL {
        let manifest = super::registration::Manifest::new(machine, state, family);
        files::write(&family.manifest(&machine.layout), manifest.text()?.as_bytes())?;
    }
    let (binary, launcher) = (state.active.binary(machine), machine.layout.launcher());
    files::copy_executable(&binary, &launcher).or_else(|_| {
        // A running executable can be renamed, though not replaced.
        let aside = format!("{}{}", files::DRAFT_PREFIX, crate::process::random_token());
        fs::rename(&launcher, machine.layout.bin().join(aside))?;
        files::copy_executable(&binary, &launcher)
    })
}
