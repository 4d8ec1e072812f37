//! Writes the files that follow from the schemas: all of them, or none.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use dexly_codegen::interrupt;
use signal_hook::consts::TERM_SIGNALS;

pub struct DerivedFile {
    pub path: PathBuf,
    pub text: String,
}

impl DerivedFile {
    pub fn new(path: impl Into<PathBuf>, text: String) -> Self {
        Self { path: path.into(), text }
    }

    fn is_current(&self) -> bool {
        fs::read_to_string(&self.path).is_ok_and(|found| found.lines().eq(self.text.lines()))
    }

    /// Where the new text waits until all are written.
    fn draft(&self) -> PathBuf {
        self.path.with_added_extension("new")
    }

    fn write_draft(&self) -> Result<()> {
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let cannot_write = || format!("cannot write {}", self.path.display());
        fs::write(self.draft(), &self.text).with_context(cannot_write)?;
        if let Ok(earlier) = fs::metadata(&self.path) {
            fs::set_permissions(self.draft(), earlier.permissions()).with_context(cannot_write)?;
        }
        Ok(())
    }
}

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Says which files are out of date, and whether none is.
pub fn check(files: &[DerivedFile]) -> bool {
    let stale: Vec<_> = files.iter().filter(|file| !file.is_current()).collect();
    for file in &stale {
        eprintln!("{} is out of date; run this again without --check", file.path.display());
    }
    stale.is_empty()
}

/// Returns the paths of the files that have changed. From here on Ctrl-C does nothing, since it would leave only some.
pub fn replace(files: &[DerivedFile]) -> Result<Vec<&Path>> {
    interrupt::check()?;
    for signal in TERM_SIGNALS {
        signal_hook::flag::register(*signal, Arc::default())?;
    }
    let stale: Vec<_> = files.iter().filter(|file| !file.is_current()).collect();
    let folders = stale.iter().flat_map(|file| file.path.ancestors().skip(1));
    let new_folders: BTreeSet<_> = folders.filter(|folder| !folder.exists()).collect();
    let outcome = stale.iter().try_for_each(|file| file.write_draft()).and_then(|()| move_drafts(&stale));
    if outcome.is_err() {
        for file in &stale {
            let _ = fs::remove_file(file.draft());
        }
        for folder in new_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
    outcome?;
    Ok(stale.iter().map(|file| file.path.as_path()).collect())
}

fn move_drafts(files: &[&DerivedFile]) -> Result<()> {
    let mut replaced = Vec::new();
    for file in files {
        let earlier = fs::read(&file.path).ok();
        if let Err(error) = fs::rename(file.draft(), &file.path) {
            for (path, earlier) in replaced {
                restore(path, earlier)?;
            }
            return Err(error).with_context(|| format!("cannot replace {}", file.path.display()));
        }
        replaced.push((file.path.as_path(), earlier));
    }
    Ok(())
}

fn restore(path: &Path, earlier: Option<Vec<u8>>) -> Result<()> {
    let restored = match earlier {
        Some(bytes) => fs::write(path, bytes),
        None => fs::remove_file(path),
    };
    restored.with_context(|| format!("a file could not be replaced, and {} cannot be put back", path.display()))
}

/// Replaces them, or with `only_check` only says whether they are current.
pub fn update(files: &[DerivedFile], only_check: bool) -> Result<bool> {
    if only_check {
        return Ok(check(files));
    }
    for path in replace(files)? {
        println!("wrote {}", path.display());
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_file_that_cannot_be_replaced_leaves_all_as_they_were() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        fs::write(path("a"), "old").unwrap();
        fs::create_dir_all(path("c/in the way")).unwrap();

        let files = ["a", "b", "new/folder/b", "c"].map(|name| DerivedFile::new(path(name), "new".into()));
        assert!(replace(&files).unwrap_err().to_string().starts_with("cannot replace"));

        assert_eq!(fs::read_to_string(path("a")).unwrap(), "old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "b, a new folder or a draft is left");
    }

    #[cfg(unix)]
    #[test]
    fn a_replaced_file_keeps_its_mode() {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();

        replace(&[DerivedFile::new(&path, "new".into())]).unwrap();

        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o750);
    }
}
