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
        let node = suitable_node(machine)?;
        return Ok(Program {
            path: real,
            interpreter: Some(node.path),
            has_unasked_interpreter: node.has_unasked_better_one,
            variables: Vec::new(),
        });
    }
    // A package manager's launcher takes the first Node on PATH.
    let node = suitable_node(machine);
    let has_unasked_interpreter = match &node {
        Ok(node) => node.has_unasked_better_one,
        Err(error) => probe::was_not_asked(error),
    };
    let node_folder = node.ok().and_then(|node| node.path.parent().map(Path::to_owned));
    let mut machine = machine.clone();
    machine.prepend_to_search_path(node_folder);
    let path = machine.variable("PATH").unwrap_or_default().into();
    Ok(Program { variables: vec![("PATH", path)], has_unasked_interpreter, ..Program::direct(executable)? })
}

pub fn entry_script(package: &Path) -> Option<PathBuf> {
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(package.join("package.json")).ok()?).ok()?;
    // `bin` is a map of commands, or the one command's path.
    let relative = manifest["bin"][pin::EXECUTABLE].as_str().or(manifest["bin"].as_str())?;
    let script = package.join(relative);
    script.is_file().then_some(script)
}

pub struct SuitableNode {
    pub path: PathBuf,
    pub has_unasked_better_one: bool,
}

/// The first Node that is new enough. If there is none and one has given no answer, the error is a `NoAnswer`.
pub fn suitable_node(machine: &Machine) -> Result<SuitableNode> {
    let minimum = Version::parse(pin::MINIMUM_NODE_VERSION)?;
    let mut newest = None;
    let mut not_asked = None;
    let mut hung = None;
    for node in node::candidates(machine) {
        match probe::version(machine, &Program::direct(&node)?) {
            Ok(version) => {
                let Ok(version) = Version::parse(&version) else { continue };
                if version >= minimum {
                    return Ok(SuitableNode { path: node, has_unasked_better_one: not_asked.is_some() });
                }
                newest = newest.max(Some(version));
            }
            Err(error) if probe::was_not_asked(&error) => not_asked = Some(error),
            Err(error) if error.is::<NoAnswer>() => hung = Some(error),
            Err(_does_not_run) => {}
        }
    }
    if let Some(error) = not_asked.or(hung) {
        return Err(error);
    }
    let found = newest.map_or("none was found".to_owned(), |version| format!("the newest found is {version}"));
    anyhow::bail!(
        "DeepSeek Harness needs Node {minimum} or later, and {found}. Install one, then run `dexly install` in a terminal."
    )
}
