//! Reads and writes in the user's folder, and never through a link.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    fs::{self, File, Metadata},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use dexly_base::{
    machine::files::{self, DRAFT_PREFIX},
    process::random_token,
};

use super::{
    manifest::{Stamp, Version},
    objects::{BlobId, FILE_LIMIT, Objects},
};

/// The paths that its methods take are relative.
pub struct Disk<'a> {
    folder: &'a Path,
    names: HashMap<PathBuf, HashSet<OsString>>,
}

pub struct Current {
    pub version: Version,
    /// Empty for a link.
    pub bytes: Vec<u8>,
}

/// Reads a plain file. It follows no link at the path's end, and waits for no FIFO.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut options = File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags.bits().cast_signed());
    }
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), "it is not a plain file");
    let mut bytes = Vec::with_capacity(metadata.len().min(FILE_LIMIT) as usize + 1);
    file.take(FILE_LIMIT + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= FILE_LIMIT, "it has become too large to keep a copy of");
    Ok(bytes)
}

impl<'a> Disk<'a> {
    pub fn new(folder: &'a Path) -> Result<Self> {
        let is_in_place = files::real_path(folder) == folder && !folder.is_symlink();
        ensure!(is_in_place, "{} now leads to another place. Put the folder back first", folder.display());
        Ok(Self { folder, names: HashMap::new() })
    }

    /// `None` if nothing is there, or something on the way is not a real folder.
    fn metadata(&self, relative: &Path) -> Result<Option<Metadata>> {
        let look = |path: &Path| match path.symlink_metadata() {
            Err(error) if files::is_absent(&error) => Ok(None),
            metadata => metadata.map(Some),
        };
        let mut path = self.folder.to_owned();
        let mut metadata = look(&path)?;
        for part in relative {
            if !metadata.is_some_and(|metadata| metadata.is_dir()) {
                return Ok(None);
            }
            path.push(part);
            metadata = look(&path)?;
        }
        Ok(metadata)
    }

    /// `None` if no real folder is there.
    pub fn folder_mode(&self, relative: &Path) -> Option<u32> {
        let metadata = self.metadata(relative).ok().flatten().filter(Metadata::is_dir)?;
        Some(Stamp::of(&metadata).mode)
    }

    /// The file or link at this path. A folder counts as nothing.
    pub fn read(&self, relative: &Path) -> Result<Option<Current>> {
        let Some(metadata) = self.metadata(relative)?.filter(|metadata| !metadata.is_dir()) else { return Ok(None) };
        let path = self.folder.join(relative);
        if metadata.is_symlink() {
            let version = Version::Link { target: fs::read_link(path)?.into() };
            return Ok(Some(Current { version, bytes: Vec::new() }));
        }
        let bytes = read_file(&path)?;
        let version = Version::File { blob: BlobId::of(&bytes)?, mode: Stamp::of(&metadata).mode };
        Ok(Some(Current { version, bytes }))
    }

    /// Like `read`, but `a` is not taken for `A` where the system ignores case. Each folder is listed only once.
    pub fn read_exact_name(&mut self, relative: &Path) -> Result<Option<Current>> {
        let Some(current) = self.read(relative)? else { return Ok(None) };
        let mut folder = self.folder.to_owned();
        for part in relative {
            if !self.names.contains_key(&folder) {
                let names = fs::read_dir(&folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?;
                self.names.insert(folder.clone(), names);
            }
            if !self.names[&folder].contains(part) {
                return Ok(None);
            }
            folder.push(part);
        }
        Ok(Some(current))
    }

    /// A new name in the nearest folder on the way to `relative`.
    pub fn draft_name(&self, relative: &Path) -> PathBuf {
        let nearest = relative.ancestors().skip(1).find(|folder| self.folder_mode(folder).is_some());
        nearest.unwrap_or(Path::new("")).join(format!("{DRAFT_PREFIX}{}", random_token()))
    }

    pub fn write_draft(&self, draft: &Path, version: &Version, objects: &Objects, must_sync: bool) -> Result<()> {
        ensure!(draft.parent().and_then(|parent| self.folder_mode(parent)).is_some(), "its folder has gone");
        let path = self.folder.join(draft);
        match version {
            Version::Link { target } => make_link(target.as_ref(), &path)?,
            Version::File { blob, mode } => {
                let bytes = objects.read(*blob)?;
                let mut file = files::private_file().write(true).create_new(true).open(&path)?;
                file.write_all(&bytes)?;
                if must_sync {
                    file.sync_all()?;
                }
                set_mode(&path, *mode)?;
            }
        }
        Ok(())
    }

    /// Whether a file can be made here without something else's going first.
    pub fn is_free(&self, relative: &Path) -> bool {
        let is_passable = |folder: &Path| self.metadata(folder).is_ok_and(|found| found.is_none_or(|it| it.is_dir()));
        matches!(self.metadata(relative), Ok(None)) && relative.ancestors().skip(1).all(is_passable)
    }

    /// Whether `is_free` will hold once the files in `going` and the folders that they leave empty are gone.
    pub fn is_free_without(&self, relative: &Path, going: &BTreeSet<PathBuf>) -> Result<bool> {
        if self.folder_mode(relative).is_none() {
            // What is at the path itself can only be the same file, under a name in another case.
            let has_other_case = self.metadata(relative)?.is_some();
            return Ok(has_other_case || relative.ancestors().any(|step| going.contains(step)));
        }
        let mut folders = vec![relative.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.folder.join(&folder))? {
                let entry = entry?;
                let path = folder.join(entry.file_name());
                if entry.file_type()?.is_dir() {
                    folders.push(path);
                } else if !going.contains(&path) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Moves the draft into place, or with no draft removes the file. It does neither unless `expected` is there.
    pub fn replace(&self, relative: &Path, expected: Option<&Version>, draft: Option<&Path>) -> Result<()> {
        let current = self.read(relative)?.map(|current| current.version);
        ensure!(current.as_ref() == expected, "it was changed just now");
        ensure!(expected.is_some() || self.is_free(relative), "a folder has taken its place");
        let path = self.folder.join(relative);
        // Windows neither replaces nor removes a read-only file.
        if cfg!(windows) && matches!(current, Some(Version::File { .. })) {
            set_mode(&path, 0o644)?;
        }
        let outcome = match draft {
            Some(draft) => fs::rename(self.folder.join(draft), &path),
            None => remove_file_or_link(&path),
        };
        if let (Err(_), Some(Version::File { mode, .. }), true) = (&outcome, current, cfg!(windows)) {
            set_mode(&path, mode)?;
        }
        Ok(outcome?)
    }

    pub fn remove_draft(&self, draft: &Path) {
        if matches!(self.metadata(draft), Ok(Some(_))) {
            let _left_for_the_user = remove_file_or_link(&self.folder.join(draft));
        }
    }

    /// Its parent must be a real folder. Returns whether it had to be made.
    pub fn create_folder(&self, relative: &Path) -> Result<bool> {
        match self.metadata(relative)? {
            Some(metadata) if metadata.is_dir() => return Ok(false),
            None if relative.parent().is_none_or(|parent| self.folder_mode(parent).is_some()) => {}
            _ => bail!("a file or a link has taken the place of its folder"),
        }
        fs::create_dir(self.folder.join(relative))?;
        Ok(true)
    }

    pub fn set_folder_mode(&self, relative: &Path, mode: u32) -> Result<()> {
        if self.folder_mode(relative).is_some_and(|current| current != mode) {
            set_mode(&self.folder.join(relative), mode)?;
        }
        Ok(())
    }

    pub fn remove_folder_if_empty(&self, relative: &Path) {
        if self.folder_mode(relative).is_some() {
            let _not_empty = fs::remove_dir(self.folder.join(relative));
        }
    }
}

#[cfg(unix)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(windows)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

#[cfg(unix)]
fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    let leads_to_folder = link.parent().is_some_and(|parent| parent.join(target).is_dir());
    if leads_to_folder { symlink_dir(target, link) } else { symlink_file(target, link) }
}

/// On Windows a link to a folder is removed as a folder.
fn remove_file_or_link(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(_) if cfg!(windows) && path.is_symlink() => fs::remove_dir(path),
        outcome => outcome,
    }
}
