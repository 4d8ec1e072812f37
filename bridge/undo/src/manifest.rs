//! A folder at one moment. It is both a snapshot and the cache for the next one.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs::Metadata,
    time::{SystemTime, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize};

use super::objects::BlobId;

/// Nanoseconds since 1970, by the file system's clock.
pub type Time = i64;

const SECOND: Time = 1_000_000_000;
/// The longest tick of a file system that keeps fractions of a second.
const FINE_TICK: Time = SECOND / 20;
/// That of FAT.
const COARSE_TICK: Time = 2 * SECOND;

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    /// Just before the first file was looked at.
    pub taken: Time,
    /// By relative path, which is empty for the folder itself.
    pub listings: HashMap<OsString, Listing>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Listing {
    pub mode: u32,
    pub is_unreadable: bool,
    /// The branch and the commit, at the top of a repository.
    pub head: Option<String>,
    /// That of `.git`, at the top of a repository.
    pub repository: Option<Stamp>,
    /// Sorted by name.
    pub entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: OsString,
    pub stamp: Stamp,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// It has a listing of its own.
    Folder,
    Kept(Version),
    /// With [some of the paths](super::ignored::list) in it.
    IgnoredFolder(Vec<OsString>),
    IgnoredFile,
    Large,
    Unreadable,
    /// There was no time or no room to copy it.
    Unkept,
}

/// All that it takes to make a file again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Version {
    File { blob: BlobId, mode: u32 },
    Link { target: OsString },
}

/// What the system tells of a file without its being read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub mode: u32,
    #[serde(with = "postcard::fixint::le")]
    modified: Time,
    /// Unix's ctime, which no program can set back.
    #[serde(with = "postcard::fixint::le")]
    changed: Time,
    /// The same after a rename: the inode, or on Windows the time of creation.
    pub identity: u64,
    /// The time of the last edit, where the system keeps none of creation.
    #[serde(with = "postcard::fixint::le")]
    pub born: Time,
}

impl Manifest {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.listings.values().flat_map(|listing| &listing.entries)
    }
}

impl Listing {
    pub fn entry(&self, name: &OsStr) -> Option<&Entry> {
        let index = self.entries.binary_search_by(|entry| entry.name.as_os_str().cmp(name)).ok()?;
        Some(&self.entries[index])
    }
}

impl Content {
    pub fn version(&self) -> Option<&Version> {
        match self {
            Self::Kept(version) => Some(version),
            _ => None,
        }
    }
}

impl Version {
    pub fn blob(&self) -> Option<BlobId> {
        match self {
            Self::File { blob, .. } => Some(*blob),
            Self::Link { .. } => None,
        }
    }
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().map_or(0, time);
        let born = metadata.created().map_or(modified, time);
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let changed = metadata.ctime().saturating_mul(SECOND).saturating_add(metadata.ctime_nsec());
            let mode = metadata.mode() & 0o7777;
            Self { size: metadata.len(), mode, modified, changed, identity: metadata.ino(), born }
        }
        #[cfg(windows)]
        {
            let mode = if metadata.permissions().readonly() { 0o444 } else { 0o644 };
            Self { size: metadata.len(), mode, modified, changed: modified, identity: born.cast_unsigned(), born }
        }
    }

    /// Whether any edit after `taken` gives another stamp. One in the same tick of the clock need not.
    pub fn was_settled_at(&self, taken: Time) -> bool {
        let latest = self.modified.max(self.changed);
        let tick = if self.modified % SECOND == 0 { COARSE_TICK } else { FINE_TICK };
        latest.saturating_add(tick) < taken
    }
}

pub fn time(moment: SystemTime) -> Time {
    moment.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos().try_into().unwrap_or(Time::MAX))
}
