//! The part of the store for one folder, which all its chats share.
//!
//! | Entry | Holds |
//! |---|---|
//! | `path` | Which folder it is |
//! | `objects/` | The contents of files |
//! | `latest` | The latest manifest, as the cache for the next |
//! | `usage` | At least the room that the objects take |
//! | `chats/CHAT/ID.*` | A `Record` |

use std::{
    collections::HashSet,
    ffi::OsString,
    fs::{self, File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use dexly_base::machine::files::{self, DRAFT_PREFIX};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    manifest::{self, Content, Manifest, Time, Version},
    objects::{Objects, size_on_disk},
    turn::Turn,
    watch::Watch,
};

const LOCK_POLL: Duration = Duration::from_millis(10);

/// The extensions of a turn's file.
pub struct Record;

impl Record {
    /// A `Manifest`, while the turn runs.
    pub const BEFORE: &str = "before";
    /// A `Turn`.
    pub const TURN: &str = "turn";
    /// An empty file, for a turn that changed nothing. It goes at the chat's next snapshot.
    pub const UNCHANGED: &str = "unchanged";
}

/// Whoever has one has the lock.
pub struct FolderStore {
    root: PathBuf,
    pub objects: Objects,
    _lock: File,
}

impl FolderStore {
    pub fn lock(store: &Path, key: &str, watch: &Watch<'_>) -> Result<Self> {
        loop {
            if let Some(locked) = Self::try_lock(store, key)? {
                return Ok(locked);
            }
            watch.check("waiting for another chat's work on this folder")?;
            thread::sleep(LOCK_POLL);
        }
    }

    pub fn try_lock(store: &Path, key: &str) -> Result<Option<Self>> {
        // A lock's file must outlive what it covers, so the folders share a fixed number of them.
        let locks = store.join("locks");
        files::create_private_folder(&locks)?;
        let path = locks.join(&key[..2]);
        let failed = || format!("cannot lock {}", path.display());
        let lock = files::private_file().write(true).open(&path).with_context(failed)?;
        match lock.try_lock() {
            Ok(()) => {
                let root = store.join(key);
                Ok(Some(Self { objects: Objects::at(root.join("objects")), root, _lock: lock }))
            }
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(failed),
        }
    }

    pub fn create(&self, folder: &Path, chat: &str) -> Result<()> {
        files::create_private_folder(&self.chat(chat))?;
        files::create_private_folder(self.objects.folder())?;
        if self.folder().is_err() {
            save(&self.root.join("path"), folder.as_os_str())?;
        }
        Ok(())
    }

    pub fn folder(&self) -> Result<PathBuf> {
        Ok(load::<OsString>(&self.root.join("path"))?.into())
    }

    pub fn chat(&self, chat: &str) -> PathBuf {
        chat_folder(&self.root, chat)
    }

    /// By the clock that stamps files, which lags the system's.
    pub fn now(&self) -> Result<Time> {
        let now = || tempfile::tempfile_in(&self.root)?.metadata()?.modified();
        Ok(manifest::time(now().with_context(|| format!("cannot write in {}", self.root.display()))?))
    }

    /// Empty if there is none that can be used.
    pub fn latest(&self) -> Manifest {
        load(&self.root.join("latest")).unwrap_or_default()
    }

    /// It is not synced, which would cost more than the scan. A manifest that a power cut has damaged does not load.
    pub fn save_latest(&self, manifest: &Manifest, also_as: Option<&Path>) -> Result<()> {
        let bytes = postcard::to_stdvec(manifest)?;
        let latest = self.root.join("latest");
        let draft = self.root.join(format!("{DRAFT_PREFIX}latest"));
        files::remove(&draft)?;
        let written = files::private_file().write(true).open(&draft).and_then(|mut file| file.write_all(&bytes));
        written.with_context(|| format!("cannot write {}", latest.display()))?;
        // A rename over a file makes ext4 sync.
        files::remove(&latest)?;
        fs::rename(&draft, &latest)?;
        if let Some(path) = also_as
            && fs::hard_link(&latest, path).is_err()
        {
            files::write(path, &bytes)?;
        }
        Ok(())
    }

    /// Of the objects.
    pub fn usage(&self) -> u64 {
        objects_usage(&self.root)
    }

    pub fn add_usage(&self, size: u64) -> Result<()> {
        if size == 0 { Ok(()) } else { self.set_usage(self.usage() + size) }
    }

    /// Written in place, so that it needs no sync and no room.
    pub fn set_usage(&self, size: u64) -> Result<()> {
        let path = self.root.join("usage");
        let written =
            files::private_file().write(true).open(&path).and_then(|mut file| file.write_all(&size.to_le_bytes()));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    /// Removes a chat's records, and the objects that only they needed.
    pub fn forget(&self, chat: &str) -> Result<()> {
        let mut its_blobs = HashSet::new();
        for record in files::all_entries(&self.chat(chat))? {
            if is_kind(&record, Record::TURN) {
                its_blobs.extend(load::<Turn>(&record).iter().flat_map(Turn::blobs));
            }
            files::remove(&record)?;
        }
        if !records(&self.root)?.is_empty() {
            // What the chat wrote may be gone from the folder, and then the cache must not hold on to it.
            let mut latest = self.latest();
            for entry in latest.listings.values_mut().flat_map(|listing| &mut listing.entries) {
                if entry.content.version().and_then(Version::blob).is_some_and(|blob| its_blobs.contains(&blob)) {
                    entry.content = Content::Unkept;
                }
            }
            if self.save_latest(&latest, None).is_err() {
                files::remove(&self.root.join("latest"))?;
            }
        }
        self.collect_garbage()?;
        // Last, so that a run that is killed can be repeated.
        files::remove(&self.chat(chat))
    }

    /// With no record left, all goes.
    pub fn collect_garbage(&self) -> Result<()> {
        let records = records(&self.root)?;
        if records.is_empty() {
            // The cache goes before the objects that it names.
            files::remove(&self.root.join("latest"))?;
            files::remove(self.objects.folder())?;
            return files::remove(&self.root);
        }
        let mut needed = HashSet::new();
        let mut manifests = vec![self.root.join("latest")];
        for record in records {
            if is_kind(&record, Record::BEFORE) {
                manifests.push(record);
            } else if is_kind(&record, Record::TURN) {
                needed.extend(load_unless_damaged::<Turn>(&record)?.blobs());
            }
        }
        for path in manifests {
            let manifest = load_unless_damaged::<Manifest>(&path)?;
            needed.extend(manifest.entries().filter_map(|entry| entry.content.version()?.blob()));
        }
        self.set_usage(self.objects.keep_only(&needed)?)
    }
}

pub fn chat_folder(root: &Path, chat: &str) -> PathBuf {
    root.join("chats").join(chat)
}

pub fn records(root: &Path) -> Result<Vec<PathBuf>> {
    let mut records = Vec::new();
    for chat in files::all_entries(&root.join("chats"))? {
        records.extend(files::all_entries(&chat)?);
    }
    Ok(records)
}

/// At least the room that this folder's part takes. It needs no lock.
pub fn usage(root: &Path) -> Result<u64> {
    let mut paths = records(root)?;
    paths.push(root.join("latest"));
    let sizes = paths.iter().filter_map(|path| path.metadata().ok()).map(|metadata| size_on_disk(metadata.len()));
    Ok(objects_usage(root) + sizes.sum::<u64>())
}

fn objects_usage(root: &Path) -> u64 {
    fs::read(root.join("usage")).ok().and_then(|bytes| bytes.try_into().ok()).map_or(0, u64::from_le_bytes)
}

pub fn is_kind(record: &Path, kind: &str) -> bool {
    record.extension().is_some_and(|extension| extension == kind)
}

pub fn save(path: &Path, value: &(impl Serialize + ?Sized)) -> Result<()> {
    files::write(path, &postcard::to_stdvec(value)?)
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    postcard::from_bytes(&bytes).with_context(|| format!("{} is damaged", path.display()))
}

/// A damaged file needs no objects. One that only cannot be read just now may.
fn load_unless_damaged<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    match load(path) {
        Err(error) if error.downcast_ref().is_none_or(files::is_absent) => Ok(T::default()),
        loaded => loaded,
    }
}
