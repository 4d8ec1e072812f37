//! Checks each piece that `install` writes.

use dexly_base::machine::{Machine, editor, files, os::Os, recording};

use super::report::{Check, REPAIR, Subject};
use crate::{
    browsers::{self, Family, Location},
    launcher,
    panel::{self, PanelStatus},
    registration::{GIVE_ACCESS, Manifest},
    state::State,
};

/// Returns the state, if there is one to read.
pub fn check(machine: &Machine, checks: &mut Vec<Check>) -> Option<State> {
    let layout = &machine.layout;
    let state = match State::read(layout) {
        Ok(Some(state)) => state,
        Ok(None) => {
            let message = format!("Not installed: there is no {}", layout.state().display());
            checks.push(Subject::State.problem(message, REPAIR));
            return None;
        }
        Err(error) => {
            checks.push(Subject::State.problem(format!("{error:#}"), REPAIR));
            return None;
        }
    };
    checks.push(Subject::State.ok(format!("dexly {} is installed in {}", state.active.version, layout.root.display())));
    if state.captured.tools.iter().any(|(name, tool)| name != editor::TOOL && !tool.exists()) {
        checks.push(Subject::State.note("The Node that `install` saw has gone; the newest one found is used", REPAIR));
    }
    if let Some(folder) = recording::folder(layout) {
        let message = format!("Ports are being recorded into {}", folder.display());
        checks.push(Subject::State.note(message, "Run `dexly record --stop`."));
    }
    checks.push(check_binary(machine, &state));
    checks.push(check_launcher(machine, &state));
    check_manifests(machine, &state, checks);
    checks.push(check_panel(machine, &state));
    if let Some(previous) = &state.previous
        && !launcher::is_intact(machine, previous)
    {
        let message = format!("The copy of {} for `dexly rollback` is damaged", previous.version);
        checks.push(Subject::Binary.note(message, REPAIR));
    }
    Some(state)
}

fn check_binary(machine: &Machine, state: &State) -> Check {
    let what = format!("Binary {}", state.active.binary(machine).display());
    if launcher::is_intact(machine, &state.active) {
        Subject::Binary.ok(what)
    } else {
        Subject::Binary.problem(format!("{what} is missing, changed or not executable"), REPAIR)
    }
}

fn check_launcher(machine: &Machine, state: &State) -> Check {
    let launcher = machine.layout.launcher();
    let starts_the_active_version = if machine.os == Os::Windows {
        files::sha256(&launcher).is_ok_and(|digest| digest == state.active.sha256)
    } else {
        let target = dunce::canonicalize(&launcher).ok();
        target.is_some() && target == dunce::canonicalize(state.active.binary(machine)).ok()
    };
    let what = format!("Launcher {}", launcher.display());
    if starts_the_active_version {
        Subject::Launcher.ok(what)
    } else {
        Subject::Launcher.problem(format!("{what} does not lead to the active version"), REPAIR)
    }
}

fn check_manifests(machine: &Machine, state: &State, checks: &mut Vec<Check>) {
    let mut locations: Vec<_> = state.registrations.iter().map(|registration| registration.location.clone()).collect();
    let mut lacks_firefox = false;
    for target in browsers::targets(machine) {
        if locations.contains(&target.location) {
            continue;
        }
        match target.location.family() {
            Family::Chromium => locations.push(target.location),
            Family::Firefox => lacks_firefox = true,
        }
    }
    // There the locations are registry keys, and each names its family's file.
    if machine.os == Os::Windows {
        for family in Family::ALL {
            if locations.iter().any(|key| key.family() == family) {
                locations.push(Location::File(family.manifest(&machine.layout)));
            }
        }
    }
    for location in locations {
        if location.is_refused() {
            let message = format!("Manifest {location} cannot be checked: the system refuses to show it");
            checks.push(Subject::Manifest.problem(message, format!("{GIVE_ACCESS}, and run `dexly install`.")));
            continue;
        }
        checks.push(match manifest_fault(machine, state, &location) {
            None => Subject::Manifest.ok(format!("Manifest {location}")),
            Some(fault) => Subject::Manifest.problem(format!("Manifest {location} {fault}"), REPAIR),
        });
    }
    // Only a note, since only the side panel runs in Firefox, and the host works without it.
    if lacks_firefox {
        checks.push(Subject::Panel.note("Firefox is not registered", REPAIR));
    }
}

fn check_panel(machine: &Machine, state: &State) -> Check {
    let what = format!("Side panel {}", machine.layout.chromium_panel().display());
    match panel::run_in_active_version(machine, state, panel::Task::Check) {
        PanelStatus::Current => Subject::Panel.ok(what),
        PanelStatus::Stale { .. } => Subject::Panel.note(format!("{what} is missing or changed"), REPAIR),
        PanelStatus::NotBuilt => Subject::Panel.note("This dexly has no side panel", panel::HOW_TO_GET),
    }
}

fn manifest_fault(machine: &Machine, state: &State, location: &Location) -> Option<String> {
    let Some(content) = location.read() else { return Some("is missing".into()) };
    if let Some(owner) = location.other_owner(machine, &content) {
        return Some(format!("names another program, {}", owner.display()));
    }
    let is_right = match location {
        Location::RegistryKey(_) => location.wanted(machine, state).is_ok_and(|wanted| wanted == content),
        Location::File(_) => {
            Manifest::parse(&content).is_ok_and(|found| found == Manifest::new(machine, state, location.family()))
        }
    };
    if is_right { None } else { Some("is damaged or has been changed".into()) }
}
