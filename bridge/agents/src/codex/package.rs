//! Where Codex is: its home, and the native binary inside its npm package.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{
        Machine, files,
        layout::FIRST_START_LOCK,
        node,
        os::{NODE_ARCH, Os},
        shim,
    },
    process::{self, Launch},
};
use dexly_schema::compatibility::codex as pin;

use crate::program::Program;

pub const WRAPPER: &str = "bin/codex.js";
/// For Codex to set up a new home and exit.
const FIRST_START_LIMIT: Duration = Duration::from_secs(20);

pub fn home(machine: &Machine) -> PathBuf {
    machine.folder("CODEX_HOME", ".codex")
}

/// When 0.147.0 or 0.149.1 starts twice on a new home, one dies in its database set-up. So the first runs alone, with
/// no input. Whatever goes wrong here shows again in the real start.
pub fn set_up_home(machine: &Machine, home: &Path, server: &Launch) {
    let _lock = files::lock(&machine.layout, FIRST_START_LOCK, &|_| {});
    let is_database = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "sqlite");
    if !files::entries(home).iter().any(is_database) {
        drop(process::run(server, FIRST_START_LIMIT));
    }
}

pub fn install_command() -> String {
    format!("npm install -g {}@{}", pin::PACKAGE, pin::VERSION)
}

/// The native binary takes the place of npm's wrapper, which costs a Node process and hides how Codex ended.
pub fn program(machine: &Machine, executable: &Path) -> Result<Program> {
    let Some(package) = package_behind(executable) else { return Program::direct(executable) };
    let missing = || format!("{} has no binary for this system. Run `{}`.", package.display(), install_command());
    Program::direct(&native_binary(machine.os, &package).with_context(missing)?)
}

/// The npm package, if `executable` is its wrapper, or a link or a shim to that.
fn package_behind(executable: &Path) -> Option<PathBuf> {
    let real = shim::target(executable).or_else(|| dunce::canonicalize(executable).ok())?;
    if real.ends_with(WRAPPER) {
        return Some(real.parent()?.parent()?.to_owned());
    }
    let beside = node::global_modules(Os::Windows, real.parent()?).join(pin::PACKAGE);
    let is_shell_script = Program::direct(&real).is_err();
    (is_shell_script && beside.is_dir()).then_some(beside)
}

/// Platform packages are nested in the package or hoisted beside it. Their names and the folders
/// in them have changed between releases, so they are listed from the disk.
fn native_binary(os: Os, package: &Path) -> Option<PathBuf> {
    let scope = Path::new(pin::PACKAGE).parent()?;
    let is_for_this_system =
        |folder: &PathBuf| folder.file_name().is_some_and(|name| name.to_string_lossy().contains(os.node_name()));
    let mut platforms = files::entries(&package.join("node_modules").join(scope));
    platforms.extend(files::entries(package.parent()?));
    platforms.retain(is_for_this_system);
    // Those for this processor come first.
    platforms.sort_by_key(|folder| !folder.to_string_lossy().ends_with(NODE_ARCH));
    let targets = platforms.iter().flat_map(|platform| files::entries(&platform.join("vendor")));
    let name = os.executable(pin::EXECUTABLE);
    targets
        .flat_map(|target| files::entries(&target))
        .map(|folder| folder.join(&name))
        .find(|binary| files::is_executable(binary))
}
