//! Where a command may be that the captured PATH no longer leads to.

use std::path::PathBuf;

use super::{files, node, os::Os, shim, system::Machine};

/// Where installers and package managers put commands, under the user's home.
const USUAL: [&str; 10] = [
    ".local/bin",
    ".bun/bin",
    ".local/share/pnpm",
    ".local/share/pnpm/bin",
    ".local/share/mise/shims",
    ".asdf/shims",
    ".volta/bin",
    "Library/pnpm",
    "AppData/Local/pnpm",
    "AppData/Roaming/npm",
];
const HOMEBREW: [&str; 2] = ["/opt/homebrew/bin", "/usr/local/bin"];

/// Each command of this name: those on PATH, in order, then those in the usual places. On Windows that is an `.exe`,
/// or a package manager's `.cmd`.
pub fn commands(machine: &Machine, name: &str) -> Vec<PathBuf> {
    let mut folders = machine.search_path();
    folders.extend(USUAL.map(|folder| machine.in_home(folder)));
    folders.extend(node::managed(machine).filter_map(|node| node.parent().map(PathBuf::from)));
    if machine.os == Os::MacOs {
        folders.extend(HOMEBREW.map(PathBuf::from));
    }
    let mut commands = Vec::new();
    for folder in folders {
        let program = folder.join(machine.os.executable(name));
        let script = folder.join(format!("{name}.cmd"));
        if files::is_executable(&program) {
            commands.push(program);
        } else if machine.os == Os::Windows && shim::target(&script).is_some() {
            commands.push(script);
        }
    }
    commands
}

/// Volta's commands are all one program. Each package has a prefix of its own.
pub fn volta_package(machine: &Machine, name: &str) -> PathBuf {
    let home = machine.folder("VOLTA_HOME", if machine.os == Os::Windows { "AppData/Local/Volta" } else { ".volta" });
    node::global_modules(machine.os, &home.join("tools/image/packages").join(name)).join(name)
}
