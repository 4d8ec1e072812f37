//! Gives the harness the user's keys, without letting it rewrite their file.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Result, ensure};
use dexly_agents::{deepseek::keys::KeyFile, probe, program::Program};
use dexly_base::machine::Machine;
use semver::Version;

/// A variable whose name starts so would configure the harness, Node or the loader.
const RESERVED_PREFIXES: [&str; 4] = ["DSH_", "NODE_", "LD_", "DYLD_"];

/// The keys of a file that the harness would rewrite or could not read. It takes each from the variable of its name
/// too, so no copy is written. `None` if it may read the file itself.
pub fn keys_as_variables(
    machine: &Machine,
    program: &Program,
    file: &Path,
) -> Result<Option<BTreeMap<String, String>>> {
    let KeyFile { mut keys, is_versioned } = KeyFile::read(file)?;
    let reads_only_flat_files = || {
        let version = probe::version_or_none(machine, program).and_then(|version| Version::parse(&version).ok());
        version.is_some_and(|version| version <= Version::new(0, 1, 0))
    };
    if keys.is_empty() || is_versioned && !reads_only_flat_files() {
        return Ok(None);
    }
    for name in keys.keys() {
        ensure!(
            !RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)),
            "{name} in {} is the name of a setting. Give that key another name",
            file.display()
        );
    }
    // As in the harness, a variable wins over the file.
    keys.retain(|name, _| machine.variable(name).is_none());
    Ok(Some(keys))
}
