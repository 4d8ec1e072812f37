//! The machine with the environment that `install` captured.

use anyhow::Result;
use dexly_base::machine::Machine;

use super::state::State;

/// As the host sees it. A missing or damaged state file leaves the process's own environment.
pub fn machine() -> Result<Machine> {
    let mut machine = Machine::from_process()?;
    if let Ok(Some(state)) = State::read(&machine.layout) {
        state.captured.apply(&mut machine);
    }
    Ok(machine)
}

/// The same for a server that an editor or harness starts. The caller's PATH may hold a project's tools, and stays in front.
pub fn machine_for_caller() -> Result<Machine> {
    let callers_path = Machine::from_process()?.search_path();
    let mut machine = machine()?;
    machine.prepend_to_search_path(callers_path);
    Ok(machine)
}
