//! The commands for the companion's own life cycle.

use std::{collections::BTreeSet, path::Path, process::ExitCode};

use anyhow::Result;
use dexly_base::machine::{Machine, files, layout::CODEX_ACP, recording, version};
use dexly_install::{
    doctor::{self, Check, Status},
    environment,
    repair::{self, Installed, Takeover},
    system_wide, uninstall,
    upgrade::{self, Switch, Target},
};
use dexly_schema::{bridge::HealthResult, host::AGENT_IDS};

use crate::{
    panel,
    terminal::{self, Mark},
};

pub fn install(added_ids: &[String], removed_ids: &[String]) -> Result<ExitCode> {
    let machine = Machine::from_process()?;
    let installed = terminal::with_progress(|progress| repair::install(&machine, added_ids, removed_ids, progress))?;
    show_changes(&installed, &machine);
    for check in doctor::obstacles(&machine) {
        show_check(&check);
    }
    show_health(&installed.health);
    for note in doctor::agents::notes(&machine, &environment::machine()?) {
        terminal::marked(Mark::Note, format_args!("{}. {}", note.message, note.fix));
    }
    if let Some(note) = doctor::agents::how_to_get_one(&installed.health.agents) {
        terminal::marked(Mark::Note, note.message);
        terminal::indented(note.fix);
    }
    // A `dexly` in npx's cache is on PATH only for this run.
    let is_on_path = machine.programs("dexly").any(|found| !found.ancestors().any(|folder| folder.ends_with("_npx")));
    if !is_on_path {
        let bin = machine.layout.bin();
        terminal::marked(Mark::Note, format_args!("For the `dexly` command, add {} to PATH.", bin.display()));
    }
    panel::report(&installed.panel, &machine.layout);
    let has_succeeded = installed.failures.is_empty() && !installed.panel.is_stale();
    Ok(if has_succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show_changes(installed: &Installed, machine: &Machine) {
    let version = &installed.state.active.version;
    let launcher = machine.layout.launcher();
    terminal::marked(Mark::Good, format_args!("Installed dexly {version} as {}", launcher.display()));
    let own = version::current();
    if version.to_string() != own {
        terminal::marked(Mark::Note, format_args!("It is newer than this {own}. `dexly upgrade {own}` goes back."));
    }
    if installed.was_damaged {
        let kept = machine.layout.damaged_state();
        let loss = if installed.has_lost_replaced {
            " `dexly uninstall` cannot give back a registration that it lists as replaced."
        } else {
            ""
        };
        terminal::marked(
            Mark::Note,
            format_args!("The install state was unreadable, and is now {}.{loss}", kept.display()),
        );
    }
    for Takeover { location, earlier_owner } in &installed.taken_over {
        terminal::marked(
            Mark::Note,
            format_args!("Took over {location} from {}. `dexly uninstall` gives it back.", earlier_owner.display()),
        );
    }
    for aside in &installed.moved {
        terminal::marked(Mark::Note, format_args!("What stood in the way is now {}", aside.display()));
    }
    for failure in &installed.failures {
        terminal::marked(Mark::Bad, format_args!("{failure:#}. Make it writable and run `dexly install` again."));
    }
    if installed.failures.is_empty() && !installed.browsers.is_empty() {
        terminal::marked(Mark::Good, format_args!("Registered with {}", installed.browsers.join(", ")));
    }
}

fn show_health(health: &HealthResult) {
    terminal::marked(
        Mark::Good,
        format_args!("host/health answered: hostVersion {}, ready {}", health.host_version, health.ready),
    );
    let mut shown_reasons = BTreeSet::new();
    for agent in &health.agents {
        // One agent is enough. With none, the ways to get one follow.
        if !agent.installed && AGENT_IDS.iter().chain(&[CODEX_ACP]).any(|id| *agent.id == *id) {
            continue;
        }
        let Some(reason) = &agent.reason else {
            let version = agent.version.as_deref().unwrap_or_default();
            terminal::marked(Mark::Good, format!("{} {version}", agent.label).trim_end());
            continue;
        };
        // `codex` and `codex-acp` are one program, and so have the same reason.
        if shown_reasons.insert(reason) {
            terminal::marked(Mark::Note, reason);
        }
    }
}

pub fn install_for_all(added_ids: &[String], removed_ids: &[String]) -> Result<()> {
    let binary = system_wide::install(&Machine::from_process()?, added_ids, removed_ids)?;
    terminal::marked(
        Mark::Good,
        format_args!("Installed {} for all users of Chrome, Chromium and Edge", binary.display()),
    );
    terminal::marked(Mark::Note, "Each user runs it once with `install`, so that it finds their agents.");
    Ok(())
}

pub fn uninstall_for_all() -> Result<()> {
    system_wide::uninstall(&Machine::from_process()?)?;
    terminal::marked(Mark::Good, "Removed the system-wide install");
    Ok(())
}

fn show_check(check: &Check) {
    let mark = match check.status {
        Status::Ok => Mark::Good,
        Status::Note => Mark::Note,
        Status::Problem => Mark::Bad,
    };
    terminal::marked(mark, &check.message);
    if let Some(fix) = &check.fix {
        terminal::indented(fix);
    }
}

pub fn doctor(as_json: bool) -> Result<ExitCode> {
    let machine = Machine::from_process()?;
    // With nothing installed, no agent is asked, and so no file is made.
    let notes = if machine.layout.state().exists() {
        doctor::agents::notes(&machine, &environment::machine()?)
    } else {
        Vec::new()
    };
    let report = if as_json {
        doctor::examine(&machine, notes, &|_| {})
    } else {
        terminal::with_progress(|progress| doctor::examine(&machine, notes, progress))
    };
    if as_json {
        terminal::line(serde_json::to_string_pretty(&report)?);
    } else {
        for check in &report.checks {
            show_check(check);
        }
    }
    Ok(if report.healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn upgrade(target: &Target) -> Result<()> {
    let machine = environment::machine()?;
    let switch = terminal::with_progress(|progress| upgrade::upgrade(&machine, target, progress))?;
    show_switch(switch, &machine);
    Ok(())
}

pub fn rollback() -> Result<()> {
    let machine = environment::machine()?;
    let switch = terminal::with_progress(|progress| upgrade::rollback(&machine, progress))?;
    show_switch(switch, &machine);
    Ok(())
}

fn show_switch(Switch { from, to, panel }: Switch, machine: &Machine) {
    if panel.is_stale() {
        panel::report(&panel, &machine.layout);
    }
    if from == to {
        terminal::marked(Mark::Good, format_args!("dexly {to} is already active"));
    } else {
        terminal::marked(
            Mark::Good,
            format_args!("Switched from {from} to {to}. Open ports keep {from} until they close."),
        );
    }
}

pub fn uninstall() -> Result<()> {
    let machine = Machine::from_process()?;
    let outcome = terminal::with_progress(|progress| uninstall::uninstall(&machine, progress))?;
    terminal::marked(Mark::Good, format_args!("Removed {} browser registrations", outcome.removed.len()));
    for location in &outcome.restored {
        terminal::marked(Mark::Good, format_args!("Restored the earlier {location}"));
    }
    if let Some(state) = outcome.kept_state {
        let advice = "If it lists a registration as `replaced`, install that program again";
        terminal::marked(Mark::Bad, format_args!("{} is unreadable, and stays. {advice}.", state.display()));
    }
    match outcome.left {
        Some(folder) if files::entries(&folder) == [machine.layout.added_agents()] => terminal::marked(
            Mark::Note,
            format_args!("{} stays, since it lists your own agents", machine.layout.added_agents().display()),
        ),
        Some(folder) => terminal::marked(
            Mark::Note,
            format_args!(
                "{} stays: what is left in it is not ours, or is in use. Close your browsers, and run this again or delete it",
                folder.display()
            ),
        ),
        None => terminal::marked(Mark::Good, format_args!("Removed {}", machine.layout.root.display())),
    }
    Ok(())
}

/// Starts recording into `folder`, or stops.
pub fn record(folder: Option<&Path>) -> Result<()> {
    let layout = Machine::from_process()?.layout;
    let Some(folder) = folder else {
        recording::stop(&layout)?;
        terminal::marked(Mark::Good, "New ports are not recorded");
        return Ok(());
    };
    let folder = recording::start(&layout, folder)?;
    terminal::marked(
        Mark::Good,
        format_args!("Each new port is recorded into {}, until `dexly record --stop`", folder.display()),
    );
    terminal::marked(Mark::Note, "A recording holds your prompts and files. Read it before you share it.");
    Ok(())
}
