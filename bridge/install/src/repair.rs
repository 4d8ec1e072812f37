//! `dexly install`, which is also the repair.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result};
use dexly_base::machine::{Machine, Progress, capture::Captured, files, layout::LOCK, version};
use dexly_schema::{bridge::HealthResult, host};

use super::{
    browsers::{self, Location, Target},
    exchange, launcher, misplaced, owned, panel,
    registration::Manifest,
    replaced,
    state::{NewerFormat, Registration, Release, State},
};

pub struct Installed {
    pub state: State,
    /// An unreadable state file was set aside.
    pub was_damaged: bool,
    /// Only that file had the registrations that we took over.
    pub has_lost_replaced: bool,
    /// Those that the user has.
    pub browsers: Vec<String>,
    /// What stood in our way, by its new name.
    pub moved: Vec<PathBuf>,
    /// Each location that another program had, and that program.
    pub taken_over: Vec<(Location, PathBuf)>,
    /// Each location that could not be written, and why.
    pub failures: Vec<anyhow::Error>,
    /// What the installed host answered when started as a browser starts it.
    pub health: HealthResult,
    pub panel: panel::Found,
}

pub fn install(
    machine: &Machine,
    added_ids: &[String],
    removed_ids: &[String],
    progress: Progress<'_>,
) -> Result<Installed> {
    let layout = &machine.layout;
    let targets = browsers::targets(machine);
    let moved = misplaced::move_aside(machine, &targets)?;
    let missing_parents = missing_folders(&layout.root);
    let _lock = files::lock(layout, LOCK, progress)?;
    let had_state = layout.state().exists();
    let earlier = readable_state(machine)?;
    let was_damaged = had_state && earlier.is_none();

    // The repair also covers a version that was remembered wrongly.
    owned::cached_versions(layout).iter().try_for_each(|file| files::remove(file))?;

    let release = choose_release(machine, earlier.as_ref().map(|state| &state.active))?;
    let mut state = earlier.unwrap_or_else(|| State::new(release.clone()));
    let is_recovered = replaced::recover(layout, &mut state.registrations);
    state.advance(release);
    state.previous.take_if(|previous| !launcher::is_intact(machine, previous));
    state.captured = Captured::from(machine);
    state.extension_ids.extend(added_ids.iter().cloned().chain([host::PANEL_ID.to_owned()]));
    state.created_folders.extend(missing_parents.into_iter().filter(|folder| *folder != layout.root));

    // The state lists each change before it is made, so that an uninstall after a kill knows of it.
    let mut taken_over: Vec<_> = targets.iter().filter_map(|target| plan(machine, &mut state, target)).collect();
    taken_over.sort_by_key(|(location, _)| location.to_string());
    taken_over.dedup();
    state.extension_ids.retain(|id| !removed_ids.contains(id));
    launcher::activate(machine, &state)?;
    let failures = state
        .registrations
        .iter()
        .filter_map(|registration| register(machine, &state, &registration.location).err())
        .collect();

    progress("Asking the installed host for its health");
    let health = exchange::health(machine, &state.active.for_browsers(machine))?;
    let mut browsers: Vec<_> =
        targets.into_iter().filter(|target| target.is_present).map(|target| target.browser).collect();
    browsers.dedup();
    Ok(Installed {
        panel: panel::of_active(machine, &state, panel::Task::Write),
        state,
        was_damaged,
        has_lost_replaced: was_damaged && !is_recovered,
        browsers,
        moved,
        taken_over,
        failures,
        health,
    })
}

/// This binary, unless a newer one is active and works. A repair must not undo an upgrade.
fn choose_release(machine: &Machine, active: Option<&Release>) -> Result<Release> {
    let version = version::current().parse()?;
    if let Some(newer) = active.filter(|active| active.version > version)
        && launcher::is_intact(machine, newer)
        && exchange::health(machine, &newer.binary(machine)).is_ok()
    {
        return Ok(newer.clone());
    }
    let source = env::current_exe().context("cannot find this program's own file")?;
    let release = Release { version, sha256: files::sha256(&source)? };
    launcher::store(machine, &source, &release).map(|()| release)
}

/// A damaged state file is set aside, and what it held is recovered from the manifests.
fn readable_state(machine: &Machine) -> Result<Option<State>> {
    State::read(&machine.layout).or_else(|error| {
        if error.is::<NewerFormat>() {
            return Err(error);
        }
        files::remove(&machine.layout.damaged_state())?;
        fs::rename(machine.layout.state(), machine.layout.damaged_state()).with_context(|| format!("{error:#}"))?;
        Ok(None)
    })
}

/// Notes `target` in the state. Returns it with its owner if that is another program.
fn plan(machine: &Machine, state: &mut State, target: &Target) -> Option<(Location, PathBuf)> {
    let location = &target.location;
    let content = location.read();
    let owner = content.as_ref().and_then(|content| location.other_owner(machine, content));
    if let Location::File(path) = location {
        state.created_folders.extend(path.parent().map(missing_folders).unwrap_or_default());
    }
    let index =
        state.registrations.iter().position(|registration| registration.location == *location).unwrap_or_else(|| {
            let ours = if machine.layout.manifest().exists() {
                Location::File(machine.layout.manifest()).read()
            } else {
                content.clone()
            };
            let manifest = ours.filter(|_| owner.is_none()).and_then(|text| Manifest::parse(&text).ok());
            state.extension_ids.extend(manifest.iter().flat_map(Manifest::extension_ids));
            state.registrations.push(Registration { location: location.clone(), replaced: None });
            state.registrations.len() - 1
        });
    let owner = owner?;
    state.registrations[index].replaced = content;
    Some((location.clone(), owner))
}

fn register(machine: &Machine, state: &State, location: &Location) -> Result<()> {
    if let Location::File(path) = location {
        path.parent().into_iter().for_each(files::remove_drafts);
    }
    location.write(&location.wanted(machine, state)?)
}

fn missing_folders(folder: &std::path::Path) -> Vec<PathBuf> {
    folder.ancestors().take_while(|folder| !folder.exists()).map(PathBuf::from).collect()
}
