//! `dexly install`, which is also the repair.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result};
use dexly_base::machine::{Machine, Progress, capture::Captured, files, layout::LOCK, version};
use dexly_schema::{bridge::HealthResult, host};

use super::{
    browsers::{self, Location},
    exchange, launcher, misplaced, owned, panel,
    registration::Manifest,
    replaced,
    state::{NewerFormat, Registration, Release, State},
};

pub struct Installed {
    pub state: State,
    /// An unreadable state file was set aside.
    pub was_damaged: bool,
    /// The second copy of the registrations that we took over was unreadable too.
    pub has_lost_replaced: bool,
    /// The browsers that the user has.
    pub browsers: Vec<String>,
    /// What stood in our way, by its new name.
    pub moved: Vec<PathBuf>,
    pub taken_over: Vec<Takeover>,
    /// Each location that could not be written, and why.
    pub failures: Vec<anyhow::Error>,
    /// What the installed host answered when started as a browser starts it.
    pub health: HealthResult,
    pub panel: panel::PanelStatus,
}

/// A registration that another program had.
#[derive(PartialEq)]
pub struct Takeover {
    pub location: Location,
    pub earlier_owner: PathBuf,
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
    for file in owned::cached_versions(layout) {
        files::remove(&file)?;
    }

    let release = choose_release(machine, earlier.as_ref().map(|state| &state.active))?;
    let mut state = earlier.unwrap_or_else(|| State::new(release.clone()));
    let is_recovered = replaced::recover(layout, &mut state.registrations);
    state.advance(release);
    state.previous = state.previous.filter(|previous| launcher::is_intact(machine, previous));
    state.captured = Captured::from(machine);
    state.extension_ids.extend(added_ids.iter().cloned());
    // An earlier release, after a rollback, knows them only from the state.
    state.extension_ids.extend(host::PANEL_IDS.iter().map(|id| id.to_string()));
    state.created_folders.extend(missing_parents.into_iter().filter(|folder| *folder != layout.root));

    // The state lists each change before it is made, so that an uninstall after a kill knows of it.
    let mut taken_over = Vec::new();
    for target in &targets {
        taken_over.extend(record_registration(machine, &mut state, &target.location));
    }
    taken_over.sort_by_key(|takeover| takeover.location.to_string());
    taken_over.dedup();
    state.extension_ids.retain(|id| !removed_ids.contains(id));
    launcher::activate(machine, &state)?;
    let mut failures = Vec::new();
    for registration in &state.registrations {
        if let Err(error) = register(machine, &state, &registration.location) {
            failures.push(error);
        }
    }

    progress("Asking the installed host for its health");
    let health = exchange::health(machine, &state.active.for_browsers(machine))?;
    let mut browsers: Vec<_> =
        targets.into_iter().filter(|target| target.is_present).map(|target| target.browser).collect();
    browsers.dedup();
    Ok(Installed {
        panel: panel::run_in_active_version(machine, &state, panel::Task::Write),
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
    launcher::store(machine, &source, &release)?;
    Ok(release)
}

/// A damaged state file is set aside, and what it held is recovered from the manifests.
fn readable_state(machine: &Machine) -> Result<Option<State>> {
    let layout = &machine.layout;
    match State::read(layout) {
        Err(error) if !error.is::<NewerFormat>() => {
            files::remove(&layout.damaged_state())?;
            fs::rename(layout.state(), layout.damaged_state()).with_context(|| format!("{error:#}"))?;
            Ok(None)
        }
        outcome => outcome,
    }
}

/// Notes in the state that `location` is about to be written, with what another program has there.
fn record_registration(machine: &Machine, state: &mut State, location: &Location) -> Option<Takeover> {
    let content = location.read();
    let other_owner = content.as_ref().and_then(|content| location.other_owner(machine, content));
    if let Location::File(path) = location
        && let Some(folder) = path.parent()
    {
        state.created_folders.extend(missing_folders(folder));
    }
    if state.registrations.iter().all(|registration| registration.location != *location) {
        if other_owner.is_none() {
            recover_extension_ids(machine, state, content.clone());
        }
        state.registrations.push(Registration { location: location.clone(), replaced: None });
    }
    let earlier_owner = other_owner?;
    let registration = state.registrations.iter_mut().find(|registration| registration.location == *location)?;
    registration.replaced = content;
    Some(Takeover { location: location.clone(), earlier_owner })
}

/// Keeps the ids in a manifest of ours that the state does not know of. `content` is what its location holds.
fn recover_extension_ids(machine: &Machine, state: &mut State, content: Option<String>) {
    // On Windows a location holds only the path of this file.
    let windows_manifest = machine.layout.manifest();
    let text = if windows_manifest.exists() { Location::File(windows_manifest).read() } else { content };
    if let Some(text) = text
        && let Ok(manifest) = Manifest::parse(&text)
    {
        state.extension_ids.extend(manifest.extension_ids());
    }
}

fn register(machine: &Machine, state: &State, location: &Location) -> Result<()> {
    location.remove_drafts();
    location.write(&location.wanted(machine, state)?)
}

fn missing_folders(folder: &std::path::Path) -> Vec<PathBuf> {
    folder.ancestors().take_while(|folder| !folder.exists()).map(PathBuf::from).collect()
}
