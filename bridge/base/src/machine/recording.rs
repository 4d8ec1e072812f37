//! The switch for recording ports. It is a file, because nobody can set a variable for a running browser.

use std::{
    fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{files, layout::Layout};

pub fn folder(layout: &Layout) -> Option<PathBuf> {
    fs::read_to_string(layout.recording_switch()).ok().map(PathBuf::from)
}

pub fn start(layout: &Layout, folder: &Path) -> Result<PathBuf> {
    let folder = path::absolute(folder)?;
    files::create_private_folder(&folder)?;
    let name = folder.to_str().context("choose a folder whose name is valid Unicode")?;
    files::write(&layout.recording_switch(), name.as_bytes())?;
    Ok(folder)
}

pub fn stop(layout: &Layout) -> Result<()> {
    files::remove(&layout.recording_switch())
}
