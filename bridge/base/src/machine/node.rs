//! Where Node and its global packages are, found without running anything.

use std::{
    cmp::Reverse,
    fs, iter,
    path::{Path, PathBuf},
};

use semver::Version;

use super::{files, os::Os, system::Machine};

struct VersionManager {
    /// Has a folder for each Node. It is under the user's home.
    versions: &'static str,
    /// The executable's folder inside each.
    bin: &'static str,
}

/// All but nvm on Linux and macOS, whose folder a variable may move.
const MANAGERS: &[VersionManager] = &[
    VersionManager { versions: ".local/share/fnm/node-versions", bin: "installation/bin" },
    VersionManager { versions: "Library/Application Support/fnm/node-versions", bin: "installation/bin" },
    VersionManager { versions: ".volta/tools/image/node", bin: "bin" },
    VersionManager { versions: ".asdf/installs/nodejs", bin: "bin" },
    VersionManager { versions: ".local/share/mise/installs/node", bin: "bin" },
    VersionManager { versions: "AppData/Roaming/nvm", bin: "" },
    VersionManager { versions: "AppData/Roaming/fnm/node-versions", bin: "installation" },
    VersionManager { versions: "AppData/Local/Volta/tools/image/node", bin: "" },
];

/// Every Node, best first: the captured one, those on PATH, then those of version managers.
pub fn candidates(machine: &Machine) -> impl Iterator<Item = PathBuf> {
    machine.tools.get("node").cloned().into_iter().chain(machine.programs("node")).chain(managed(machine))
}

/// The newest Node that has taken the place of one that is gone.
pub fn successor(machine: &Machine, gone: &Path) -> Option<PathBuf> {
    let sibling = in_other_versions(gone).into_iter().find(|node| files::is_executable(node));
    sibling.or_else(|| managed(machine).next())
}

/// The newest folder that has taken the place of one on PATH, as when mise or asdf has upgraded a tool.
pub fn newer_folder(gone: &Path) -> Option<PathBuf> {
    in_other_versions(gone).into_iter().find(|folder| folder.is_dir())
}

/// For a path through a folder that is named for a version: the same path through each of its siblings, newest first.
fn in_other_versions(path: &Path) -> Vec<PathBuf> {
    let Some(versioned) = path.ancestors().find(|folder| version_of(folder).is_some()) else { return Vec::new() };
    let Some(versions) = versioned.parent() else { return Vec::new() };
    let Ok(inside) = path.strip_prefix(versioned) else { return Vec::new() };
    in_each_version(versions, inside)
}

/// The Nodes of version managers.
pub fn managed(machine: &Machine) -> impl Iterator<Item = PathBuf> {
    let nodes_in =
        |versions: PathBuf, bin: &str| in_each_version(&versions, &Path::new(bin).join(machine.os.executable("node")));
    let of_nvm = iter::once_with(move || nodes_in(machine.folder("NVM_DIR", ".nvm").join("versions/node"), "bin"));
    let of_others = MANAGERS.iter().map(move |manager| nodes_in(machine.in_home(manager.versions), manager.bin));
    of_nvm.chain(of_others).flatten().filter(|node| files::is_executable(node))
}

/// The path `inside` in each folder of `versions`, newest first. It may not exist.
fn in_each_version(versions: &Path, inside: &Path) -> Vec<PathBuf> {
    let mut folders = files::entries(versions);
    folders.sort_by_cached_key(|folder| Reverse(version_of(folder)));
    folders.into_iter().map(|folder| folder.join(inside)).collect()
}

fn version_of(folder: &Path) -> Option<Version> {
    folder.file_name()?.to_str()?.trim_start_matches('v').parse().ok()
}

/// The global prefix that npm uses with this Node when nothing is configured.
pub fn default_prefix(os: Os, node: &Path) -> Option<PathBuf> {
    prefix_of(os, dunce::canonicalize(node).ok()?.parent()?)
}

fn prefix_of(os: Os, bin: &Path) -> Option<PathBuf> {
    if os == Os::Windows { Some(bin.to_owned()) } else { bin.parent().map(Path::to_owned) }
}

pub fn global_modules(os: Os, prefix: &Path) -> PathBuf {
    prefix.join(if os == Os::Windows { "node_modules" } else { "lib/node_modules" })
}

/// Each folder that may be a global npm prefix, the configured ones first.
pub fn global_prefixes(machine: &Machine) -> Vec<PathBuf> {
    let mut prefixes: Vec<_> =
        ["npm_config_prefix", "NPM_CONFIG_PREFIX"].iter().filter_map(|name| machine.path_variable(name)).collect();
    prefixes.extend(configured_prefix(machine));
    prefixes.extend(machine.search_path().iter().filter_map(|folder| prefix_of(machine.os, folder)));
    prefixes.extend(candidates(machine).next().and_then(|node| default_prefix(machine.os, &node)));
    if machine.os == Os::Windows {
        prefixes.push(machine.folder("APPDATA", "AppData/Roaming").join("npm"));
    }
    prefixes
}

/// `prefix` in the user's `.npmrc`.
fn configured_prefix(machine: &Machine) -> Option<PathBuf> {
    let text = fs::read_to_string(machine.in_home(".npmrc")).ok()?;
    let mut settings = files::without_bom(&text).lines().filter_map(|line| line.split_once('='));
    let (_, with_comment) = settings.rfind(|(name, _)| name.trim() == "prefix")?;
    let value = with_comment.split([';', '#']).next()?.trim().trim_matches(['"', '\'']);
    match value.strip_prefix("~/").or_else(|| value.strip_prefix("${HOME}/")) {
        Some(relative) => Some(machine.in_home(relative)),
        None => Some(value.into()),
    }
}
