//! Where Node and its global packages are, found without running anything.

use std::{
    cmp::Reverse,
    fs,
    path::{Path, PathBuf},
};

use semver::Version;

use super::{files, os::Os, system::Machine};

/// Where version managers keep each Node, under the user's home, and the executable's folder inside each.
const MANAGERS: &[(&str, &str)] = &[
    (".local/share/fnm/node-versions", "installation/bin"),
    ("Library/Application Support/fnm/node-versions", "installation/bin"),
    (".volta/tools/image/node", "bin"),
    (".asdf/installs/nodejs", "bin"),
    (".local/share/mise/installs/node", "bin"),
    ("AppData/Roaming/nvm", ""),
    ("AppData/Roaming/fnm/node-versions", "installation"),
    ("AppData/Local/Volta/tools/image/node", ""),
];

/// Every Node, best first: the captured one, those on PATH, then those of version managers.
pub fn candidates(machine: &Machine) -> impl Iterator<Item = PathBuf> {
    machine.tools.get("node").cloned().into_iter().chain(machine.programs("node")).chain(managed(machine))
}

/// The newest Node that has taken the place of one that is gone.
pub fn successor(machine: &Machine, gone: &Path) -> Option<PathBuf> {
    let versioned = gone.ancestors().find(|folder| version_of(folder).is_some());
    let sibling = versioned.and_then(|folder| newest_first(folder.parent()?, gone.strip_prefix(folder).ok()?).next());
    sibling.or_else(|| managed(machine).next())
}

/// The same for any folder of PATH, as when mise or asdf has upgraded a tool.
pub fn newer_folder(gone: &Path) -> Option<PathBuf> {
    let versioned = gone.ancestors().find(|folder| version_of(folder).is_some())?;
    let (inside, mut siblings) = (gone.strip_prefix(versioned).ok()?, files::entries(versioned.parent()?));
    siblings.sort_by_cached_key(|folder| Reverse(version_of(folder)));
    siblings.into_iter().map(|folder| folder.join(inside)).find(|folder| folder.is_dir())
}

pub fn managed(machine: &Machine) -> impl Iterator<Item = PathBuf> {
    let nvm = (machine.folder("NVM_DIR", ".nvm").join("versions/node"), "bin");
    let others = MANAGERS.iter().map(|(folder, inside)| (machine.in_home(folder), *inside));
    let node = machine.os.executable("node");
    [nvm]
        .into_iter()
        .chain(others)
        .flat_map(move |(folder, inside)| newest_first(&folder, &Path::new(inside).join(&node)))
}

fn newest_first(versions: &Path, inside: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut folders = files::entries(versions);
    folders.sort_by_cached_key(|folder| Reverse(version_of(folder)));
    let nodes: Vec<_> = folders.into_iter().map(|folder| folder.join(inside)).collect();
    nodes.into_iter().filter(|node| files::is_executable(node))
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
    let value = settings.rfind(|(name, _)| name.trim() == "prefix")?.1;
    let value = value.split([';', '#']).next()?.trim().trim_matches(['"', '\'']);
    let in_home = ["~/", "${HOME}/"].iter().find_map(|home| value.strip_prefix(home));
    Some(in_home.map_or_else(|| value.into(), |relative| machine.in_home(relative)))
}
