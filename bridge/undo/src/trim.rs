//! Keeps the store within its limit.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::Result;
use dexly_base::machine::files;

use super::{
    folder_store::{self, FolderStore},
    store::is_hex,
    watch::Watch,
};

/// One round drops this share of the records, since each round must go through all objects.
const SHARE_PER_ROUND: usize = 8;

/// The names of the folders' parts.
pub fn keys(store: &Path) -> Result<Vec<String>> {
    let entries = files::all_entries(store)?;
    let names = entries.iter().filter_map(|path| path.file_name()?.to_str());
    Ok(names.filter(|name| is_hex(name)).map(str::to_owned).collect())
}

/// Past `limit`, the oldest turns go until a quarter of it is free. The newest stays, and so does a part in use.
pub fn trim(store: &Path, limit: u64, watch: &Watch<'_>) -> Result<()> {
    let keys = keys(store)?;
    let usage = || keys.iter().map(|key| folder_store::usage(&store.join(key))).sum::<Result<u64>>();
    if usage()? <= limit {
        return Ok(());
    }
    let mut records: Vec<(&str, PathBuf)> = Vec::new();
    for key in &keys {
        watch.check("making room in the store")?;
        if let Some(part) = FolderStore::try_lock(store, key)? {
            part.collect_garbage()?;
            records.extend(folder_store::records(&store.join(key))?.into_iter().map(|record| (key.as_str(), record)));
        }
    }
    records.sort_by_cached_key(|(_, record)| record.metadata().and_then(|metadata| metadata.modified()).ok());
    records.pop();
    for oldest in records.chunks(records.len().div_ceil(SHARE_PER_ROUND).max(1)) {
        if usage()? <= limit - limit / 4 {
            break;
        }
        for key in oldest.iter().map(|(key, _)| *key).collect::<BTreeSet<_>>() {
            watch.check("making room in the store")?;
            let Some(part) = FolderStore::try_lock(store, key)? else { continue };
            for (_, record) in oldest.iter().filter(|(its_key, _)| *its_key == key) {
                files::remove(record)?;
            }
            part.collect_garbage()?;
        }
    }
    Ok(())
}
