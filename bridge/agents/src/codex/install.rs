//! `npm install -g` for the pinned Codex.
//!
//! npm moves the old package away before it has the new one, so a killed npm leaves no Codex. It therefore installs
//! into a draft prefix inside the real one, and the proved package is swapped in.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use dexly_base::machine::{Machine, Progress, files, node, npm::Npm, os::Os, quarantine};
use dexly_schema::compatibility::codex as pin;

use super::package::{self, WRAPPER};
use crate::install::prove_version;

pub fn install(machine: &Machine, progress: Progress<'_>) -> Result<()> {
    let os = machine.os;
    let npm = Npm::find(machine)?;
    let prefix = PathBuf::from(npm.run(&[&"prefix", &"-g"])?);
    ensure!(prefix.is_absolute(), "`npm prefix -g` named no folder");
    let modules = node::global_modules(os, &prefix);
    let draft = create_draft(&modules).with_context(|| {
        format!(
            "npm's global folder {} is not writable (`npm config set prefix ~/.local` chooses one that is)",
            modules.display()
        )
    })?;

    let specifier = format!("{}@{}", pin::PACKAGE, pin::VERSION);
    progress(&format!("Downloading {specifier}"));
    // npm looks for its global settings under the prefix.
    let settings = npm.run(&[&"config", &"get", &"globalconfig"])?;
    npm.run(&[
        &"install",
        &"-g",
        &specifier,
        &"--include=optional",
        &"--prefix",
        &draft.path(),
        &"--globalconfig",
        &settings,
    ])?;

    progress("Checking the new Codex");
    let package = node::global_modules(os, draft.path()).join(pin::PACKAGE);
    ensure!(
        package.join(WRAPPER).is_file(),
        "npm reported success and installed no {}; check npm's settings",
        pin::PACKAGE
    );
    quarantine::clear(&package)?;
    prove_version(machine, &pin::FACTS, &package::program(machine, &package.join(WRAPPER))?)?;

    let mut added_commands = Vec::new();
    let mut swap_in = || {
        move_commands(os, draft.path(), &prefix, &mut added_commands)?;
        files::write(&machine.layout.codex_prefix(), prefix.to_string_lossy().as_bytes())?;
        // This comes last, since nothing undoes it.
        files::replace_folder(&package, &modules.join(pin::PACKAGE))
    };
    let outcome = swap_in();
    if outcome.is_err() {
        for command in added_commands {
            drop(files::remove(&command));
        }
    }
    outcome
}

/// Creates `modules` first, since `draft_folder` would make it private, and it is npm's.
fn create_draft(modules: &Path) -> Result<tempfile::TempDir> {
    fs::create_dir_all(modules)?;
    files::draft_folder(modules)
}

/// npm's links and shims are relative, so they work in the real prefix. One that is there already stays.
fn move_commands(os: Os, draft: &Path, prefix: &Path, added: &mut Vec<PathBuf>) -> Result<()> {
    let bin = if os == Os::Windows { "" } else { "bin" };
    fs::create_dir_all(prefix.join(bin))
        .with_context(|| format!("cannot create the folder {}", prefix.join(bin).display()))?;
    let mut commands = files::entries(&draft.join(bin));
    commands.retain(|path| path.file_stem() == Some(pin::EXECUTABLE.as_ref()));
    for command in commands {
        let place = prefix.join(command.strip_prefix(draft)?);
        if !place.exists() {
            fs::rename(command, &place).with_context(|| format!("cannot write {}", place.display()))?;
            added.push(place);
        }
    }
    Ok(())
}

/// Where the last install went. npm has more ways to set its prefix than the finder reads.
pub fn last_prefix(machine: &Machine) -> Option<PathBuf> {
    fs::read_to_string(machine.layout.codex_prefix()).ok().map(PathBuf::from)
}
