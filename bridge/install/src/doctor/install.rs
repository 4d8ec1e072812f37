//! Checks each piece that `install` writes.

use dexly_base::machine::{Machine, files, os::Os, recording};

use super::report::{Check, REPAIR, Subject};
use crate::{
    browsers::{self, Family, Location},
    launcher,
    panel::{self, Found},
    registration::Manifest,
    state::State,
};

/// Returns the state, if there is one to read.
pub fn check(machine: &Machine, checks: &mut Vec<Check>) -> Option<State> {
    let layout = &machine.layout;
    let state = State::read(layout).and_then(|state| {
        state.ok_or_else(|| anyhow::anyhow!("Not installed: there is no {}", layout.state().display()))
    });
    let state = state.map_err(|error| checks.push(Subject::State.problem(format!("{error:#}"), REPAIR))).ok()?;
    checks.push(Subject::State.ok(format!("dexly {} is installed in {}", state.active.version, layout.root.display())));
    if state.captured.tools.values().any(|tool| !tool.exists()) {
        checks.push(Subject::State.note("The Node that `install` saw has gone; the newest one found is used", REPAIR));
    }

    if let Some(folder) = recording::folder(layout) {
        checks.push(
            Subject::State
                .note(format!("Ports are being recorded into {}", folder.display()), "Run `dexly record --stop`."),
        );
    }

    let mut judge = |subject: Subject, is_good: bool, what: String, fault: &str| {
        checks.push(if is_good { subject.ok(what) } else { subject.problem(format!("{what} {fault}"), REPAIR) });
    };
    let binary = state.active.binary(machine);
    judge(
        Subject::Binary,
        launcher::is_intact(machine, &state.active),
        format!("Binary {}", binary.display()),
        "is missing, changed or not executable",
    );
    let starts_it = match machine.os {
        Os::Windows => files::sha256(&layout.launcher()).is_ok_and(|digest| digest == state.active.sha256),
        _ => dunce::canonicalize(layout.launcher())
            .is_ok_and(|target| dunce::canonicalize(&binary).is_ok_and(|binary| binary == target)),
    };
    judge(
        Subject::Launcher,
        starts_it,
        format!("Launcher {}", layout.launcher().display()),
        "does not lead to the active version",
    );

    let mut locations: Vec<_> = state.registrations.iter().map(|registration| registration.location.clone()).collect();
    let unregistered: Vec<_> =
        browsers::targets(machine).into_iter().filter(|target| !locations.contains(&target.location)).collect();
    // Only the side panel needs Firefox, and the host works without either.
    let (firefox, others): (Vec<_>, Vec<_>) = unregistered
        .into_iter()
        .map(|target| target.location)
        .partition(|location| location.family() == Family::Firefox);
    for location in others {
        if !locations.contains(&location) {
            locations.push(location);
        }
    }
    if machine.os == Os::Windows {
        let families: Vec<_> =
            Family::ALL.into_iter().filter(|family| locations.iter().any(|key| key.family() == *family)).collect();
        locations.extend(families.into_iter().map(|family| Location::File(family.manifest(layout))));
    }
    for location in locations {
        let fault = fault(machine, &state, &location);
        judge(Subject::Manifest, fault.is_none(), format!("Manifest {location}"), &fault.unwrap_or_default());
    }

    checks.extend(firefox.first().map(|_| Subject::Panel.note("Firefox is not registered", REPAIR)));
    let [folder, _] = layout.panels();
    checks.push(match panel::of_active(machine, &state, panel::Task::Check) {
        Found::Current => Subject::Panel.ok(format!("Side panel {}", folder.display())),
        Found::Stale => Subject::Panel.note(format!("Side panel {} is missing or changed", folder.display()), REPAIR),
        Found::NotBuilt => Subject::Panel.note("This dexly has no side panel", panel::HOW_TO_GET),
    });

    if let Some(previous) = state.previous.as_ref().filter(|previous| !launcher::is_intact(machine, previous)) {
        checks.push(
            Subject::Binary.note(format!("The copy of {} for `dexly rollback` is damaged", previous.version), REPAIR),
        );
    }
    Some(state)
}

fn fault(machine: &Machine, state: &State, location: &Location) -> Option<String> {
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
    (!is_right).then(|| "is damaged or has been changed".into())
}
