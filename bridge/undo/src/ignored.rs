//! The names in an ignored folder. Nothing there is copied, but they show when a turn has made a file vanish.

use std::{
    collections::VecDeque,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

use dexly_base::machine::files;

/// For one ignored folder, and for all of a snapshot.
const FOLDER_NAME_LIMIT: usize = 200;
const TOTAL_NAME_LIMIT: usize = 1000;

/// Tools fill and empty these all the time, and can make them again.
const GENERATED: [&str; 24] = [
    ".cache",
    ".dart_tool",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".output",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".tox",
    ".turbo",
    ".venv",
    "__pycache__",
    "_build",
    "build",
    "coverage",
    "dist",
    "node_modules",
    "obj",
    "out",
    "target",
    "venv",
];

pub fn is_generated(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| GENERATED.iter().any(|generated| name == *generated))
}

/// Relative paths, the nearest first, as far as the limits allow. `total` counts those of the whole snapshot.
pub fn list(folder: &Path, total: &AtomicUsize) -> Vec<OsString> {
    let mut names = Vec::new();
    if is_generated(folder) {
        return names;
    }
    let mut subfolders = VecDeque::from([PathBuf::new()]);
    while let Some(subfolder) = subfolders.pop_front() {
        let Ok(entries) = fs::read_dir(folder.join(&subfolder)) else { continue };
        for entry in entries.flatten() {
            if names.len() == FOLDER_NAME_LIMIT || total.fetch_add(1, Ordering::Relaxed) >= TOTAL_NAME_LIMIT {
                return names;
            }
            let relative = subfolder.join(entry.file_name());
            if entry.file_type().is_ok_and(|file_type| file_type.is_dir()) {
                if is_generated(&relative) {
                    continue;
                }
                subfolders.push_back(relative.clone());
            }
            names.push(relative.into());
        }
    }
    names
}

/// Each is looked up, since a second listing might be cut short at another place.
pub fn remaining(folder: &Path, names: &[OsString]) -> Vec<OsString> {
    let is_gone = |name: &OsString| folder.join(name).symlink_metadata().is_err_and(|error| files::is_absent(&error));
    names.iter().filter(|name| !is_gone(name)).cloned().collect()
}
