mod compare;
pub mod drift;
pub mod pins;
pub mod refresh;
mod shape;
pub mod tables;
pub mod typed_lists;
pub mod typescript;

use std::{fs, path::Path};

use anyhow::{Context, Result};

/// Writes a derived file, or with `check` only says whether it is current.
fn update(path: &Path, text: &str, check: bool) -> Result<bool> {
    if fs::read_to_string(path).is_ok_and(|found| found.lines().eq(text.lines())) {
        return Ok(true);
    }
    if check {
        eprintln!("{} is out of date; run this again without --check", path.display());
        return Ok(false);
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(true)
}
