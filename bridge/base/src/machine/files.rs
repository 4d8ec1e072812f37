//! File operations that leave the old or the new state, wherever they are interrupted.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::{layout::Layout, progress::Progress};
use crate::process::random_token;

/// For another program to let go of a file, on Windows.
const HELD_LIMIT: Duration = Duration::from_secs(3);
const HELD_POLL: Duration = Duration::from_millis(50);
const READ_SIZE: usize = 64 * 1024;

pub fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Options for a file that only the user can read.
pub fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true);
    options
}

/// Replaces `path` in one step with a private file.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, |file| file.write_all(bytes))
}

/// Replaces `to` in one step with an executable copy of `from`.
pub fn copy_executable(from: &Path, to: &Path) -> Result<()> {
    write_executable(to, File::open(from).with_context(|| format!("cannot read {}", from.display()))?)
}

pub fn write_executable(path: &Path, mut source: impl io::Read) -> Result<()> {
    replace(path, |file| {
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        io::copy(&mut source, file)?;
        Ok(())
    })
}

fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let folder = path.parent().context("a file needs a folder")?;
    create_private_folder(folder)?;
    let write = || {
        let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder)?;
        fill(draft.as_file_mut())?;
        draft.as_file().sync_all()?;
        // Windows would keep the file marked as temporary.
        let (_, kept) = draft.keep()?;
        let draft = tempfile::TempPath::try_from_path(kept)?;
        retry_while_held(|| fs::rename(&draft, path))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// On Windows a virus scanner or an indexer holds a file for a moment, and then nobody can replace it.
fn retry_while_held<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    const SHARING_VIOLATION: i32 = 32;
    let is_held = |error: &io::Error| {
        error.kind() == io::ErrorKind::PermissionDenied || error.raw_os_error() == Some(SHARING_VIOLATION)
    };
    let deadline = Instant::now() + HELD_LIMIT;
    loop {
        match attempt() {
            Err(error) if cfg!(windows) && is_held(&error) && Instant::now() < deadline => thread::sleep(HELD_POLL),
            outcome => return outcome,
        }
    }
}

/// Like `copy_executable`, also while `to` runs. Windows lets that be renamed, though not replaced.
pub fn copy_over_running(from: &Path, to: &Path) -> Result<()> {
    if !(cfg!(windows) && to.exists()) {
        return copy_executable(from, to);
    }
    let draft_name = || to.with_file_name(format!("{DRAFT_PREFIX}{}", random_token()));
    let new = draft_name();
    copy_executable(from, &new)?;
    swap_in(&new, to, &draft_name()).with_context(|| format!("cannot replace {}", to.display()))
}

/// Moves what is at `path` to `aside`, and `new` to `path`. If the second move fails, the first is undone.
fn swap_in(new: &Path, path: &Path, aside: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        retry_while_held(|| fs::rename(path, aside))?;
    }
    let outcome = retry_while_held(|| fs::rename(new, path));
    if outcome.is_err() {
        drop(fs::rename(aside, path));
    }
    outcome
}

/// Starts the name of everything that is written beside its final place.
pub const DRAFT_PREFIX: &str = ".dexly-draft-";

/// A new folder inside `parent`, removed when dropped. The caller holds the lock that covers `parent`.
pub fn draft_folder(parent: &Path) -> Result<tempfile::TempDir> {
    create_private_folder(parent)?;
    remove_drafts(parent);
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(parent);
    draft.with_context(|| format!("cannot write in {}", parent.display()))
}

/// Moves the folder `new`, which lies inside a draft folder, to `path`. What was there is left in the draft.
pub fn replace_folder(new: &Path, path: &Path) -> Result<()> {
    #[cfg(unix)]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, new, CWD, path, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    let move_in = || {
        if let Some(parent) = path.parent() {
            fs::create_dir_all(parent)?;
        }
        swap_in(new, path, &new.with_extension("replaced"))
    };
    move_in().with_context(|| format!("cannot replace {}; close programs that use it", path.display()))
}

/// Removes what a killed run left in `folder`. The caller holds the lock that covers it.
pub fn remove_drafts(folder: &Path) {
    for path in entries(folder) {
        if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT_PREFIX)) {
            drop(remove(&path));
        }
    }
}

/// Removes a file, link or folder. One that is absent is no error.
pub fn remove(path: &Path) -> Result<()> {
    let removal = path
        .symlink_metadata()
        .and_then(|metadata| if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) });
    match removal {
        Err(error) if is_absent(&error) => Ok(()),
        removal => removal.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Whether the error says that nothing is at the path. After any other, something may be.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Makes `link` a symbolic link to `file`, which on Windows needs a privilege. If there is no `file`, there is no `link`.
pub fn share(file: &Path, link: &Path) -> Result<()> {
    if !file.exists() {
        return remove(link);
    }
    if fs::read_link(link).is_ok_and(|target| target == file) {
        return Ok(());
    }
    #[cfg(unix)]
    let make = |draft: &Path| std::os::unix::fs::symlink(file, draft);
    #[cfg(windows)]
    let make = |draft: &Path| std::os::windows::fs::symlink_file(file, draft);
    // In one step, since another host may be doing the same.
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(link.parent().unwrap_or(link), make);
    let linked = draft.and_then(|draft| fs::rename(draft.path(), link));
    linked.with_context(|| format!("cannot link {} to {}", link.display(), file.display()))
}

/// A private file that is removed when this is dropped. Windows also removes it if we are killed.
pub struct Transient {
    #[cfg(unix)]
    _path: tempfile::TempPath,
    #[cfg(windows)]
    _file: File,
}

impl Transient {
    /// Nothing may be at `path`.
    pub fn write(path: &Path, bytes: &[u8]) -> Result<Self> {
        create_private_folder(path.parent().context("a file needs a folder")?)?;
        let mut options = private_file();
        options.write(true).create_new(true);
        #[cfg(windows)]
        {
            const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;
            std::os::windows::fs::OpenOptionsExt::custom_flags(&mut options, FILE_FLAG_DELETE_ON_CLOSE);
        }
        let write = || -> io::Result<_> {
            let mut file = retry_while_held(|| options.open(path))?;
            #[cfg(unix)]
            let path = tempfile::TempPath::try_from_path(path)?;
            file.write_all(bytes)?;
            Ok(Self {
                #[cfg(unix)]
                _path: path,
                #[cfg(windows)]
                _file: file,
            })
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

/// `folder` and its entries. A right to the folder alone misses an entry that links out of it, as a dotfile manager's do.
pub fn with_entries(folder: &Path) -> Vec<PathBuf> {
    [vec![folder.to_owned()], entries(folder)].concat()
}

/// Sorted, and empty for a folder that cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

/// Like `entries`, for a caller that must miss none. It is empty if there is no such folder, and fails for any other cause.
pub fn all_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>();
    let mut entries = match list() {
        Err(error) if is_absent(&error) => Vec::new(),
        listed => listed.with_context(|| format!("cannot list {}", folder.display()))?,
    };
    entries.sort();
    Ok(entries)
}

/// `path` with the links in its existing part resolved, so that one place has one spelling.
pub fn real_path(path: &Path) -> PathBuf {
    let resolve = |existing: &Path| {
        let mut real = dunce::canonicalize(existing).ok()?;
        real.extend(path.strip_prefix(existing).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}

pub fn is_executable(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    #[cfg(unix)]
    return metadata.is_file() && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 != 0;
    #[cfg(windows)]
    metadata.is_file()
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_str(without_bom(&text)).with_context(|| format!("cannot use {}", path.display()))
}

pub fn sha256(path: &Path) -> Result<String> {
    let digest = || -> io::Result<_> {
        let mut file = File::open(path)?;
        let mut hasher = Sha256::new();
        let mut buffer = vec![0; READ_SIZE];
        loop {
            match io::Read::read(&mut file, &mut buffer)? {
                0 => return Ok(hasher.finalize()),
                length => hasher.update(&buffer[..length]),
            }
        }
    };
    let digest = digest().with_context(|| format!("cannot read {}", path.display()))?;
    Ok(hex(&digest))
}

/// A name for a file that stands for `bytes`.
pub fn short_digest(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes)[..8])
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Waits for other processes that hold the lock of this name. The system releases it when a process dies.
pub fn lock(layout: &Layout, name: &str, progress: Progress<'_>) -> Result<File> {
    loop {
        if let Some(lock) = try_lock(layout, name)? {
            return Ok(lock);
        }
        progress("Waiting for another dexly to finish");
        // Wait, then open it anew: an uninstall removes the file.
        open_lock(layout, name)?
            .lock()
            .with_context(|| format!("cannot lock {}", layout.locks().join(name).display()))?;
    }
}

/// `None` while another has the lock.
pub fn try_lock(layout: &Layout, name: &str) -> Result<Option<File>> {
    let file = open_lock(layout, name)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => {
            Err(error).with_context(|| format!("cannot lock {}", layout.locks().join(name).display()))
        }
    }
}

fn open_lock(layout: &Layout, name: &str) -> Result<File> {
    let path = layout.locks().join(name);
    create_private_folder(&layout.locks())?;
    private_file().write(true).open(&path).with_context(|| format!("cannot open {}", path.display()))
}
