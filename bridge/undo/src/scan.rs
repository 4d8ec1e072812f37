//! Lists a folder, and takes from an earlier manifest every file that has not changed. It opens none of them.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, FileType, Metadata},
    io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

use anyhow::{Context, Result, ensure};
use dexly_base::machine::files::{self, DRAFT_PREFIX};

use super::{
    ignored,
    manifest::{Content, Entry, Listing, Manifest, Stamp, Time, Version},
    objects::FILE_LIMIT,
    parallel,
    repository::Repository,
    rules::{IGNORE_FILE, Rules},
    watch::Watch,
};

/// Version control's own data, which is never kept and never written.
const HISTORIES: [&str; 5] = [".git", ".hg", ".jj", ".sl", ".svn"];
/// Entries between two looks at the limits.
const CHECK_INTERVAL: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    BeforeTurn,
    /// What was ignored before the turn still is, and what was covered still is, whatever the rules now say.
    AfterTurn,
}

pub struct Scanner<'a> {
    pub folder: &'a Path,
    pub moment: Moment,
    pub earlier: &'a Manifest,
    pub own_folder: &'a Path,
    pub global_excludes: Option<&'a Path>,
    pub entry_limit: usize,
    pub watch: &'a Watch<'a>,
}

/// A file that is `Unkept` until it is copied.
pub struct Wanted {
    pub folder: OsString,
    /// In that folder's listing.
    pub index: usize,
    pub size: u64,
    pub is_tracked: bool,
}

struct Subfolder {
    relative: PathBuf,
    mode: u32,
    rules: Rules,
}

#[derive(Default)]
struct Listed {
    relative: OsString,
    listing: Listing,
    subfolders: Vec<Subfolder>,
    wanted: Vec<Wanted>,
}

/// What a snapshot has looked at so far.
#[derive(Default)]
struct Counts {
    entries: AtomicUsize,
    ignored_names: AtomicUsize,
}

struct Found {
    name: OsString,
    /// `None` if the system will not tell.
    file_type: Option<FileType>,
    stamp: Stamp,
}

impl Scanner<'_> {
    pub fn scan(&self, taken: Time) -> Result<(Manifest, Vec<Wanted>)> {
        let mut manifest = Manifest { taken, ..Manifest::default() };
        let mut wanted = Vec::new();
        let unreadable = || format!("cannot list {}", self.folder.display());
        let metadata = match self.folder.symlink_metadata() {
            Err(error) if files::is_absent(&error) => return Ok((manifest, wanted)),
            metadata => metadata.with_context(unreadable)?,
        };
        ensure!(metadata.is_dir(), "{} is no longer a folder", self.folder.display());
        fs::read_dir(self.folder).with_context(unreadable)?;

        let rules = Rules::around(self.folder, self.global_excludes);
        let mut level = vec![Subfolder { relative: PathBuf::new(), mode: Stamp::of(&metadata).mode, rules }];
        let counts = Counts::default();
        while !level.is_empty() {
            let mut next_level = Vec::new();
            for listed in parallel::map(level, |subfolder| self.list(subfolder, &counts))? {
                manifest.listings.insert(listed.relative, listed.listing);
                next_level.extend(listed.subfolders);
                wanted.extend(listed.wanted);
            }
            level = next_level;
        }
        Ok((manifest, wanted))
    }

    fn list(&self, Subfolder { relative, mode, mut rules }: Subfolder, counts: &Counts) -> Result<Listed> {
        let mut path = self.folder.to_owned();
        path.extend(&relative);
        let mut listed = Listed { relative: relative.clone().into(), ..Listed::default() };
        listed.listing.mode = mode;
        let Some(found) = self.read_folder(&path, &counts.entries)? else {
            listed.listing.is_unreadable = true;
            return Ok(listed);
        };

        let has = |name: &str| found.binary_search_by(|entry| entry.name.as_os_str().cmp(name.as_ref())).is_ok();
        let repository = if has(".git") { Repository::at(&path) } else { None };
        let has_head = repository.is_some() || listed.relative.is_empty();
        if let Some(repository) = repository {
            listed.listing.repository = found.iter().find(|entry| entry.name == ".git").map(|entry| entry.stamp);
            rules = Rules::of_repository(repository, self.global_excludes);
        }
        if has_head {
            listed.listing.head = rules.repository.as_deref().map(Repository::head);
        }
        if has(IGNORE_FILE) {
            rules.add_file(&path.join(IGNORE_FILE), &path);
        }

        let earlier_listing = self.earlier.listings.get(&listed.relative);
        listed.listing.entries.reserve(found.len());
        for entry in found.into_iter().filter(|entry| !is_left_out(&entry.name)) {
            let path = path.join(&entry.name);
            let earlier = earlier_listing.and_then(|listing| listing.entry(&entry.name));
            let content = self.content(&path, &entry, earlier, &rules, counts);
            if content == Content::Folder {
                if path == self.own_folder {
                    continue;
                }
                let relative = relative.join(&entry.name);
                listed.subfolders.push(Subfolder { relative, mode: entry.stamp.mode, rules: rules.inside(&path) });
            }
            if content == Content::Unkept && !self.can_wait(&entry, earlier) {
                listed.wanted.push(Wanted {
                    folder: listed.relative.clone(),
                    index: listed.listing.entries.len(),
                    size: entry.stamp.size,
                    // Only a file that is new to us costs a look at the index.
                    is_tracked: earlier.is_some_and(|earlier| earlier.content.version().is_some())
                        || rules.tracks(&path),
                });
            }
            listed.listing.entries.push(Entry { name: entry.name, stamp: entry.stamp, content });
        }
        Ok(listed)
    }

    /// Sorted by name. `None` if it cannot be listed.
    fn read_folder(&self, path: &Path, count: &AtomicUsize) -> Result<Option<Vec<Found>>> {
        let Ok(entries) = fs::read_dir(path) else { return Ok(None) };
        let mut found = Vec::new();
        for entry in entries {
            let Ok(entry) = entry else { return Ok(None) };
            found.extend(Found::new(entry.file_name(), entry.metadata()));
            if found.len() % CHECK_INTERVAL == 0 {
                self.check_limits(count.load(Ordering::Relaxed) + found.len())?;
            }
        }
        self.check_limits(count.fetch_add(found.len(), Ordering::Relaxed) + found.len())?;
        found.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        Ok(Some(found))
    }

    fn check_limits(&self, count: usize) -> Result<()> {
        ensure!(
            count <= self.entry_limit,
            "the folder has more than {} files. Name generated folders in .gitignore, or choose a smaller folder",
            self.entry_limit
        );
        self.watch.check("listing the folder")
    }

    fn content(&self, path: &Path, entry: &Found, earlier: Option<&Entry>, rules: &Rules, counts: &Counts) -> Content {
        let Some(file_type) = entry.file_type else { return Content::Unreadable };
        let is_folder = file_type.is_dir();
        let is_ignored = match earlier.filter(|_| self.moment == Moment::AfterTurn).map(|earlier| &earlier.content) {
            Some(Content::IgnoredFolder(names)) if is_folder => {
                return Content::IgnoredFolder(ignored::remaining(path, names));
            }
            Some(Content::IgnoredFile) if !is_folder => true,
            None | Some(Content::IgnoredFolder(_) | Content::IgnoredFile) => rules.ignores(path, is_folder),
            Some(_) => false,
        };
        if is_ignored {
            return if is_folder {
                Content::IgnoredFolder(ignored::list(path, &counts.ignored_names))
            } else {
                Content::IgnoredFile
            };
        }
        if is_folder {
            return Content::Folder;
        }
        if let Some(earlier) = earlier
            && earlier.content.version().is_some()
            && earlier.stamp == entry.stamp
            && earlier.stamp.was_settled_at(self.earlier.taken)
        {
            return earlier.content.clone();
        }
        if file_type.is_symlink() {
            let link = |target: PathBuf| Content::Kept(Version::Link { target: target.into() });
            return fs::read_link(path).map_or(Content::Unreadable, link);
        }
        if !file_type.is_file() {
            return Content::Unreadable;
        }
        if entry.stamp.size > FILE_LIMIT { Content::Large } else { Content::Unkept }
    }

    /// After a turn, the time goes to the files that it has changed.
    fn can_wait(&self, entry: &Found, earlier: Option<&Entry>) -> bool {
        self.moment == Moment::AfterTurn
            && earlier.is_some_and(|earlier| earlier.content == Content::Unkept && earlier.stamp == entry.stamp)
    }
}

impl Found {
    /// `None` for a file that has gone since it was listed.
    fn new(name: OsString, metadata: io::Result<Metadata>) -> Option<Self> {
        match metadata {
            Ok(metadata) => Some(Self { name, file_type: Some(metadata.file_type()), stamp: Stamp::of(&metadata) }),
            Err(error) if files::is_absent(&error) => None,
            Err(_) => Some(Self { name, file_type: None, stamp: Stamp::default() }),
        }
    }
}

fn is_left_out(name: &OsStr) -> bool {
    HISTORIES.iter().any(|history| name.eq_ignore_ascii_case(history))
        || name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes())
}
