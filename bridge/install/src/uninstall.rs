//! Removes what we wrote, and nothing else.

use std::{fs, path::PathBuf};

use anyhow::Result;
use dexly_base::machine::{Machine, Progress, files, layout::LOCK};

use super::{
    browsers::{self, Location},
    owned,
    registration::Manifest,
    replaced,
    state::{NewerFormat, Registration, State},
};

#[derive(Default)]
pub struct Uninstalled {
    pub removed: Vec<Location>,
    /// Given back to the program that had them before.
    pub restored: Vec<Location>,
    /// A damaged state file that stays, since it may be the only record of a registration that we took over.
    pub kept_state: Option<PathBuf>,
    /// Our folder, if it holds something that is not ours or is in use.
    pub left: Option<PathBuf>,
}

/// Browsers are told first and the state goes last, so a run that is killed leaves no browser
/// with a broken host, and can be run again.
pub fn uninstall(machine: &Machine, progress: Progress<'_>) -> Result<Uninstalled> {
    let layout = &machine.layout;
    let lock = layout.root.exists().then(|| files::lock(layout, LOCK, progress)).transpose()?;
    let state = State::read(layout).or_else(|error| if error.is::<NewerFormat>() { Err(error) } else { Ok(None) })?;
    let is_damaged = state.is_none() && layout.state().exists();
    let (mut recorded, created) = state.map(|state| (state.registrations, state.created_folders)).unwrap_or_default();
    let is_recovered = replaced::recover(layout, &mut recorded);

    let mut outcome =
        Uninstalled { kept_state: (is_damaged && !is_recovered).then(|| layout.state()), ..Uninstalled::default() };
    let unrecorded = browsers::all_targets(machine)
        .into_iter()
        .map(|target| Registration { location: target.location, replaced: None });
    for (is_recorded, Registration { location, replaced }) in
        recorded.into_iter().map(|entry| (true, entry)).chain(unrecorded.map(|entry| (false, entry)))
    {
        if let Location::File(path) = &location {
            path.parent().into_iter().for_each(files::remove_drafts);
        }
        let Some(content) = location.read() else { continue };
        let is_readable = matches!(location, Location::RegistryKey(_)) || Manifest::parse(&content).is_ok();
        if location.other_owner(machine, &content).is_some() || !(is_recorded || is_readable) {
            continue;
        }
        match replaced {
            Some(earlier) => location.write(&earlier).map(|()| outcome.restored.push(location))?,
            None => location.remove().map(|()| outcome.removed.push(location))?,
        }
    }

    // `remove_dir` takes only an empty folder.
    let remove_created = || created.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    remove_created();
    #[cfg(windows)]
    leave(layout)?;
    for path in owned::all(layout).into_iter().filter(|path| Some(path) != outcome.kept_state.as_ref()) {
        // Windows cannot delete what another port still runs, which `left` then reports.
        files::remove(&path).or_else(|error| if cfg!(windows) { Ok(()) } else { Err(error) })?;
    }
    drop(lock);
    owned::folders(layout).iter().for_each(|folder| drop(fs::remove_dir(folder)));
    remove_created();
    outcome.left = layout.root.exists().then(|| layout.root.clone());
    Ok(outcome)
}

/// Windows deletes no running program, so ours moves out of the folder, and is deleted once it has ended.
#[cfg(windows)]
fn leave(layout: &dexly_base::machine::layout::Layout) -> Result<()> {
    let own = files::real_path(&std::env::current_exe()?);
    if owned::all(layout).iter().any(|path| own.starts_with(path)) {
        self_replace::self_delete_outside_path(&layout.root)?;
    }
    Ok(())
}
