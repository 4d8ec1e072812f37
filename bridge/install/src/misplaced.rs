//! Clears the way where a folder stands in a file's place, or a file in a folder's. Nothing is deleted.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use dexly_base::machine::{Machine, files, layout::LOCK, version};

use super::{
    browsers::{Location, Target},
    panel,
};

/// Returns the new path of each file or folder that was moved.
pub fn move_aside(machine: &Machine, targets: &[Target]) -> Result<Vec<PathBuf>> {
    let layout = &machine.layout;
    let mut wanted_files = vec![layout.state(), layout.replaced(), layout.launcher(), layout.manifest(), layout.log()];
    wanted_files.extend([layout.binary(version::current()), layout.locks().join(LOCK), panel::firefox_zip(layout)]);
    wanted_files.extend(targets.iter().filter_map(|target| match &target.location {
        Location::File(path) => Some(path.clone()),
        Location::RegistryKey(_) => None,
    }));
    let mut folders = vec![
        layout.agents(),
        layout.cache(),
        layout.staging(),
        layout.undo(),
        layout.versions(),
        layout.web(),
        layout.work(),
    ];
    folders.extend(layout.panels());
    folders.extend(wanted_files.iter().filter_map(|file| file.parent()).map(PathBuf::from));

    let wrong_folders = folders.iter().filter(|folder| folder.is_file());
    let wrong_files = wanted_files.iter().filter(|file| file.is_dir() && !file.is_symlink());
    let mut moved = Vec::new();
    for path in wrong_folders.chain(wrong_files) {
        if path.is_dir() && files::entries(path).is_empty() {
            files::remove(path)?;
            continue;
        }
        let mut names = (1..).map(|number| path.with_added_extension(format!("misplaced-{number}")));
        let aside = names.find(|name| !name.exists()).expect("the numbers do not end");
        fs::rename(path, &aside).with_context(|| format!("{} is in the way. Move it", path.display()))?;
        moved.push(aside);
    }
    Ok(moved)
}
