//! The contents of files, as git's loose objects.

use std::{
    collections::HashSet,
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use dexly_base::machine::files;
use gix_hash::ObjectId;
use gix_object::{Kind, Write};
use gix_odb::loose;
use serde::{Deserialize, Serialize};

/// A larger file is not kept.
pub const FILE_LIMIT: u64 = 16 * 1024 * 1024;
const BLOCK_SIZE: u64 = 4096;
const HASH: gix_hash::Kind = gix_hash::Kind::Sha1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlobId([u8; 20]);

impl BlobId {
    pub fn of(bytes: &[u8]) -> Result<Self> {
        let id = gix_object::compute_hash(HASH, Kind::Blob, bytes).map_err(|error| anyhow!("{error}"))?;
        Ok(Self(id.as_bytes().try_into()?))
    }

    fn object_id(self) -> ObjectId {
        ObjectId::from_bytes_or_panic(&self.0)
    }
}

pub struct Objects {
    store: loose::Store,
}

impl Objects {
    pub fn at(folder: PathBuf) -> Self {
        let options = loose::Options { alloc_limit_bytes: Some(2 * FILE_LIMIT as usize), ..Default::default() };
        Self { store: loose::Store::at_opts(folder, HASH, options) }
    }

    pub fn folder(&self) -> &Path {
        self.store.path()
    }

    pub fn write(&self, id: BlobId, bytes: &[u8]) -> Result<()> {
        if !self.store.contains(&id.object_id()) {
            let written = self.store.write_buf_with_known_id(Kind::Blob, bytes, id.object_id());
            written
                .map_err(|_| anyhow!("cannot write in {}. Check that the disk has room", self.folder().display()))?;
        }
        Ok(())
    }

    /// For bytes that are about to exist nowhere else. It mends an object that a power cut has damaged.
    pub fn write_checked(&self, bytes: &[u8]) -> Result<BlobId> {
        let id = BlobId::of(bytes)?;
        if self.read(id).is_err() {
            files::remove(&self.path(id))?;
            self.write(id, bytes)?;
        }
        Ok(id)
    }

    pub fn sync(&self, id: BlobId) -> Result<()> {
        // Windows syncs only what is open for writing.
        let file = File::options().read(true).write(cfg!(windows)).open(self.path(id));
        file.and_then(|file| file.sync_all()).context("our copy cannot be saved")
    }

    pub fn read(&self, id: BlobId) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        match self.store.try_find(&id.object_id(), &mut buffer) {
            Ok(Some(object)) if BlobId::of(object.data)? == id => Ok(object.data.to_vec()),
            _ => bail!("our copy of it is missing or damaged"),
        }
    }

    /// Removes all else, with what a killed run has left. Returns the room that the rest takes.
    pub fn keep_only(&self, needed: &HashSet<BlobId>) -> Result<u64> {
        let needed: HashSet<PathBuf> = needed.iter().map(|id| self.path(*id)).collect();
        let mut size = 0;
        for group in files::all_entries(self.folder())? {
            if !group.is_dir() {
                files::remove(&group)?;
                continue;
            }
            for object in files::all_entries(&group)? {
                if needed.contains(&object) {
                    size += size_on_disk(object.metadata()?.len());
                } else {
                    files::remove(&object)?;
                }
            }
        }
        Ok(size)
    }

    fn path(&self, id: BlobId) -> PathBuf {
        self.store.object_path(&id.object_id())
    }
}

pub fn size_on_disk(length: u64) -> u64 {
    length.max(1).next_multiple_of(BLOCK_SIZE)
}
