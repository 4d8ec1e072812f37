//! The machine with the environment that `install` captured.

use anyhow::Result;
use dexly_base::machine::Machine;

use super::state::State;

/// Debian's Chromium exports these, with its own values.
const CHROMIUMS_KEYS: [&str; 3] = ["GOOGLE_API_KEY", "GOOGLE_DEFAULT_CLIENT_ID", "GOOGLE_DEFAULT_CLIENT_SECRET"];

/// As the host sees it. A missing or damaged state file leaves the process's own environment.
pub fn machine() -> Result<Machine> {
    let mut machine = Machine::from_process()?;
    forget_chromiums_keys(&mut machine);
    if let Ok(Some(state)) = State::read(&machine.layout) {
        state.captured.apply(&mut machine);
    }
    Ok(machine)
}

/// An agent would take Chromium's key for the user's key to Gemini, and could send a page there.
fn forget_chromiums_keys(machine: &mut Machine) {
    if machine.variable("GOOGLE_DEFAULT_CLIENT_ID").is_some() {
        machine.variables.retain(|name, _| !CHROMIUMS_KEYS.iter().any(|key| name == key));
    }
}

/// The same for a server that an editor or harness starts. The caller's PATH may hold a project's tools, and stays in front.
pub fn machine_for_caller() -> Result<Machine> {
    let callers_path = Machine::from_process()?.search_path();
    let mut machine = machine()?;
    machine.prepend_to_search_path(callers_path);
    Ok(machine)
}

#[cfg(test)]
mod tests {
    use dexly_base::machine::os::Os;

    use super::*;

    fn keeps_key(variables: &[(&str, &str)]) -> bool {
        let mut machine = Machine::new(Os::CURRENT, "/nowhere".into(), variables.iter().copied());
        forget_chromiums_keys(&mut machine);
        machine.variable("GOOGLE_API_KEY").is_some()
    }

    #[test]
    fn a_google_key_is_dropped_only_if_it_is_chromiums() {
        assert!(keeps_key(&[("GOOGLE_API_KEY", "mine")]));
        assert!(!keeps_key(&[("GOOGLE_API_KEY", "theirs"), ("GOOGLE_DEFAULT_CLIENT_ID", "theirs")]));
    }
}
