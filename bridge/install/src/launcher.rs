//! The stable path that starts the active version.
//!
//! On Linux and macOS it is a symbolic link, switched in one step. On Windows a running `.exe` cannot be replaced
//! in one step, so there the manifest names the version's own binary, and the launcher is a copy for terminals.

use std::path::Path;

use anyhow::{Context, Result, bail};
use dexly_base::machine::{Machine, files, quarantine};

use super::{
    owned, replaced,
    state::{Release, State},
};

/// Whether the release's binary is as it was when it was proved.
pub fn is_intact(machine: &Machine, release: &Release) -> bool {
    let binary = release.binary(machine);
    files::is_executable(&binary) && files::sha256(&binary).is_ok_and(|digest| digest == release.sha256)
}

/// Copies `source` into the release's own folder, unless it is there.
pub fn store(machine: &Machine, source: &Path, release: &Release) -> Result<()> {
    if is_intact(machine, release) {
        return Ok(());
    }
    let binary = release.binary(machine);
    files::copy_over_running(source, &binary)?;
    quarantine::clear(&binary)
}

/// Records `state`, switches to its active version, and removes versions that it no longer names.
/// The launcher works after each of those steps.
pub fn activate(machine: &Machine, state: &State) -> Result<()> {
    let layout = &machine.layout;
    let earlier = State::read(layout).ok().flatten();
    replaced::write(layout, &state.registrations)?;
    state.write(layout)?;
    files::create_private_folder(&layout.bin())?;
    files::remove_drafts(&layout.root);
    files::remove_drafts(&layout.bin());
    if let Err(error) = switch(machine, state) {
        let Some(earlier) = earlier else { return Err(error) };
        let undone = earlier.write(layout).and_then(|()| switch(machine, &earlier));
        undone.with_context(|| format!("{error:#}. Run `dexly install`"))?;
        bail!(
            "{error:#}. Close the program that holds it, and try again. dexly {} stays active.",
            earlier.active.version
        );
    }
    let mut kept = vec![state.active.binary(machine)];
    if let Some(previous) = &state.previous {
        kept.push(previous.binary(machine));
    }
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
    let launcher = machine.layout.launcher();
    let draft = machine.layout.bin().join(files::DRAFT_PREFIX);
    std::os::unix::fs::symlink(state.active.binary(machine), &draft)?;
    if launcher.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        files::remove(&launcher)?;
    }
    std::fs::rename(draft, &launcher).with_context(|| format!("cannot write {}", launcher.display()))
}

#[cfg(windows)]
fn switch(machine: &Machine, state: &State) -> Result<()> {
    for family in super::browsers::Family::ALL {
        let path = family.manifest(&machine.layout);
        let text = super::registration::Manifest::new(machine, state, family).text()?;
        // A manifest that is right is not written again: it may be the very file that another program holds.
        if std::fs::read_to_string(&path).ok().as_ref() != Some(&text) {
            files::write(&path, text.as_bytes())?;
        }
    }
    let launcher = machine.layout.launcher();
    if files::sha256(&launcher).is_ok_and(|digest| digest == state.active.sha256) {
        return Ok(());
    }
    files::copy_over_running(&state.active.binary(machine), &launcher)
}
