//! Copies the files that a scan wants, as far as time and room allow.

use std::{cmp::Reverse, path::Path, time::Duration};

use anyhow::Result;

use super::{
    disk,
    folder_store::FolderStore,
    manifest::{Content, Manifest, Version},
    objects::{BlobId, size_on_disk},
    parallel,
    scan::Wanted,
    watch::Watch,
};

/// Copying gets this long even after a slow listing, so that every snapshot gets further than the last.
const LEAST_TIME: Duration = Duration::from_secs(1);

pub struct Copier<'a> {
    pub folder: &'a Path,
    pub store: &'a FolderStore,
    /// For all the files of the manifest.
    pub room: u64,
    /// From the start of the request.
    pub time: Duration,
    pub watch: &'a Watch<'a>,
}

impl Copier<'_> {
    pub fn copy(&self, manifest: &mut Manifest, mut wanted: Vec<Wanted>) -> Result<()> {
        wanted.sort_by_cached_key(|file| (Reverse(file.is_tracked), Path::new(&file.folder).iter().count()));
        let kept = manifest.entries().filter(|entry| entry.content.version().is_some());
        let used: u64 = kept.map(|entry| size_on_disk(entry.stamp.size)).sum();
        let mut room = self.room.saturating_sub(used);
        wanted.retain(|file| {
            let Some(rest) = room.checked_sub(size_on_disk(file.size)) else { return false };
            room = rest;
            true
        });
        // Counted first, so that a kill leaves nothing uncounted.
        let usage_before = self.store.usage();
        self.store.add_usage(wanted.iter().map(|file| size_on_disk(file.size)).sum())?;

        let time = self.time.max(self.watch.elapsed() + LEAST_TIME.min(self.time));
        let copied = parallel::map(wanted, |file| {
            self.watch.check_cancelled()?;
            let content = if self.watch.elapsed() < time { self.copy_file(manifest, &file)? } else { Content::Unkept };
            Ok((file, content))
        })?;
        if copied.iter().any(|(_, content)| *content == Content::Unkept) {
            let kept = copied.iter().filter(|(_, content)| content.version().is_some());
            self.store.set_usage(usage_before + kept.map(|(file, _)| size_on_disk(file.size)).sum::<u64>())?;
        }
        for (file, content) in copied {
            let listing = manifest.listings.get_mut(&file.folder).expect("the scan has listed the folder");
            listing.entries[file.index].content = content;
        }
        Ok(())
    }

    fn copy_file(&self, manifest: &Manifest, file: &Wanted) -> Result<Content> {
        let entry = &manifest.listings[&file.folder].entries[file.index];
        let path = self.folder.join(&file.folder).join(&entry.name);
        let Ok(bytes) = disk::read_file(&path) else { return Ok(Content::Unreadable) };
        let Ok(blob) = BlobId::of(&bytes) else { return Ok(Content::Unreadable) };
        self.store.objects.write(blob, &bytes)?;
        Ok(Content::Kept(Version::File { blob, mode: entry.stamp.mode }))
    }
}
