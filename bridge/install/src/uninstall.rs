//! Removes what we wrote, and nothing else.

use std::{collections::BTreeSet, fs, path::PathBuf};

use anyhow::{Result, ensure};
use dexly_base::machine::{Machine, Progress, files, layout::LOCK};

use super::{
    browsers::{self, Location, Target},
    owned,
    registration::{GIVE_ACCESS, Manifest},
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
    // Taking the lock would create our folder.
    let lock = if layout.root.exists() { Some(files::lock(layout, LOCK, progress)?) } else { None };
    let state = match State::read(layout) {
        Ok(state) => state,
        Err(error) if error.is::<NewerFormat>() => return Err(error),
        Err(_damaged) => None,
    };
    let is_damaged = state.is_none() && layout.state().exists();
    let mut recorded = Vec::new();
    let mut created_folders = BTreeSet::new();
    if let Some(state) = state {
        recorded = state.registrations;
        created_folders = state.created_folders;
    }
    let is_recovered = replaced::recover(layout, &mut recorded);

    let mut outcome = Uninstalled::default();
    if is_damaged && !is_recovered {
        outcome.kept_state = Some(layout.state());
    }
    unregister(machine, recorded, &mut outcome)?;
    remove_if_empty(created_folders.iter().rev());

    #[cfg(windows)]
    move_own_program_out(layout)?;
    for path in owned::all(layout) {
        if Some(&path) == outcome.kept_state.as_ref() {
            continue;
        }
        let removal = files::remove(&path);
        // Windows cannot delete what another port still runs, which `left` then reports.
        if !cfg!(windows) {
            removal?;
        }
    }
    drop(lock);
    remove_if_empty(&owned::folders(layout));
    // Some of them held our folder until now.
    remove_if_empty(created_folders.iter().rev());
    outcome.left = layout.root.exists().then(|| layout.root.clone());
    Ok(outcome)
}

fn unregister(machine: &Machine, recorded: Vec<Registration>, outcome: &mut Uninstalled) -> Result<()> {
    let targets = browsers::all_targets(machine);
    let mut refused = Vec::new();
    for Registration { location, replaced } in recorded {
        if location.is_refused() {
            refused.push(location.to_string());
            continue;
        }
        location.remove_drafts();
        if content_unless_foreign(machine, &location).is_none() {
            continue;
        }
        match replaced {
            Some(earlier) => {
                location.write(&earlier)?;
                outcome.restored.push(location);
            }
            None => {
                location.remove()?;
                outcome.removed.push(location);
            }
        }
    }
    // With no record, only a registration that can be read is known to be ours.
    for Target { location, .. } in targets {
        location.remove_drafts();
        let Some(content) = content_unless_foreign(machine, &location) else { continue };
        if matches!(location, Location::RegistryKey(_)) || Manifest::parse(&content).is_ok() {
            location.remove()?;
            outcome.removed.push(location);
        }
    }
    ensure!(
        refused.is_empty(),
        "the system refuses to show {}, where the host may still be registered. {GIVE_ACCESS}, and run `dexly uninstall` again",
        refused.join(", ")
    );
    Ok(())
}

/// `None` if nothing is there, or what is there names another program.
fn content_unless_foreign(machine: &Machine, location: &Location) -> Option<String> {
    location.read().filter(|content| location.other_owner(machine, content).is_none())
}

fn remove_if_empty<'a>(folders: impl IntoIterator<Item = &'a PathBuf>) {
    for folder in folders {
        drop(fs::remove_dir(folder));
    }
}

/// Windows deletes no running program, so ours moves out of the folder, and is deleted once it has ended.
#[cfg(windows)]
fn move_own_program_out(layout: &dexly_base::machine::layout::Layout) -> Result<()> {
    let own = files::real_path(&std::env::current_exe()?);
    if owned::all(layout).iter().any(|path| own.starts_with(path)) {
        self_replace::self_delete_outside_path(&layout.root)?;
    }
    Ok(())
}
