//! What starts DeepSeek Harness: its script, and a Node that is new enough.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{Machine, node},
    process::Launch,
};
use dexly_schema::compatibility::deepseek as pin;
use semver::Version;

use crate::{
    probe::{self, NoAnswer},
    program::Program,
};

pub fn server(machine: &Machine, program: &Program, mode: &str) -> Launch {
    program.launch(machine).args(pin::ARGUMENTS).env("DSH_PERMISSION_MODE", mode)
}

pub fn program(machine: &Machine, executable: &Path) -> Result<Program> {
    let real = dunce::canonicalize(executable).with_context(|| format!("cannot read {}", executable.display()))?;
    if real.extension().is_some_and(|ending| ["js", "mjs", "cjs"].iter().any(|script| ending == *script)) {
        return Ok(Program { path: real, interpreter: Some(suitable_node(machine)?), variables: Vec::new() });
    }
    // A package manager's launcher takes the first Node on PATH.
    let mut machine = machine.clone();
    let folder = suitable_node(&machine).ok().and_then(|node| node.parent().map(Path::to_owned));
    machine.set_search_path(folder.into_iter().chain(machine.search_path()));
    Ok(Program {
        variables: vec![("PATH", machine.variable("PATH").unwrap_or_default().into())],
        ..Program::direct(executable)?
    })
}

pub fn entry_script(package: &Path) -> Option<PathBuf> {
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(package.join("package.json")).ok()?).ok()?;
    Some(package.join(manifest["bin"][pin::EXECUTABLE].as_str().or(manifest["bin"].as_str())?))
        .filter(|script| script.is_file())
}

pub fn suitable_node(machine: &Machine) -> Result<PathBuf> {
    let minimum = Version::parse(pin::MINIMUM_NODE_VERSION)?;
    let (mut newest, mut silent) = (None, None);
    for node in node::candidates(machine) {
        let version = match probe::version(machine, &Program::direct(&node)?) {
            Err(error) if error.is::<NoAnswer>() => {
                silent = Some(error);
                continue;
            }
            version => version.ok().and_then(|version| Version::parse(&version).ok()),
        };
        if version.as_ref().is_some_and(|version| *version >= minimum) {
            return Ok(node);
        }
        newest = newest.max(version);
    }
    if let Some(error) = silent {
        return Err(error);
    }
    let found = newest.map_or("none was found".to_owned(), |version| format!("the newest found is {version}"));
    anyhow::bail!(
        "DeepSeek Harness needs Node {minimum} or later, and {found}. Install one, then run `dexly install` in a terminal."
    )
}
