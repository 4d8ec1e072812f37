//! Finds what has changed between two manifests.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    path::Path,
};

use dexly_schema::bridge::UncoveredKind;

use super::{
    manifest::{Content, Entry, Listing, Manifest, Stamp, Version},
    turn::{FileChange, FolderChange, PathChange, Summary, Transition, Turn, Uncovered},
};

struct Comparison<'a> {
    before: &'a Manifest,
    after: &'a Manifest,
    kept_identities: OnceCell<HashSet<u64>>,
    turn: Turn,
    created: Vec<(PathChange, Stamp)>,
    deleted: Vec<(PathChange, Stamp)>,
}

pub fn compare(before: &Manifest, after: &Manifest) -> Turn {
    let mut comparison = Comparison {
        before,
        after,
        kept_identities: OnceCell::new(),
        turn: Turn::default(),
        created: Vec::new(),
        deleted: Vec::new(),
    };
    comparison.compare_folder(Path::new(""));
    comparison.pair_renames();
    let mut turn = comparison.turn;
    turn.files.sort_by_cached_key(FileChange::name);
    // The list is cut short, and a commit matters most.
    turn.uncovered.sort_by_key(|uncovered| uncovered.kind != UncoveredKind::Commit);
    turn
}

impl Comparison<'_> {
    fn compare_folder(&mut self, path: &Path) {
        let before = self.before.listings.get(path.as_os_str());
        let after = self.after.listings.get(path.as_os_str());
        let is_unreadable = |listing: Option<&Listing>| listing.is_some_and(|listing| listing.is_unreadable);
        if is_unreadable(before) != is_unreadable(after) {
            return self.add_uncovered(path, UncoveredKind::Unreadable);
        }
        if before.and_then(|listing| listing.head.as_ref()) != after.and_then(|listing| listing.head.as_ref()) {
            self.add_uncovered(path, UncoveredKind::Commit);
        }
        let mode_before = before.map(|listing| listing.mode);
        let mode_after = after.map(|listing| listing.mode);
        if mode_before != mode_after {
            self.turn.folders.push(FolderChange { path: path.into(), before: mode_before, after: mode_after });
        }

        let empty = Listing::default();
        let before = before.unwrap_or(&empty);
        let after = after.unwrap_or(&empty);
        for old in &before.entries {
            let new = after.entry(&old.name);
            let is_same_file = |new: &Entry| old.content.version().is_some() && old.content == new.content;
            if !new.is_some_and(is_same_file) {
                self.compare_entry(&path.join(&old.name), Some(old), new);
            }
        }
        for new in after.entries.iter().filter(|new| before.entry(&new.name).is_none()) {
            self.compare_entry(&path.join(&new.name), None, Some(new));
        }
    }

    fn compare_entry(&mut self, path: &Path, old: Option<&Entry>, new: Option<&Entry>) {
        if let Some(kind) = old.and_then(why_uncovered).or(new.and_then(why_uncovered)) {
            let is_news = match (old, new) {
                (Some(old), Some(new)) if old.content == Content::IgnoredFolder => old.content != new.content,
                (Some(old), Some(new)) => old.stamp != new.stamp,
                // Builds make these all the time, and nothing is lost by them.
                (None, _) => kind != UncoveredKind::Ignored,
                (Some(_), None) => true,
            };
            if is_news {
                self.add_uncovered(path, kind);
            }
            return;
        }
        if old.iter().chain(&new).any(|entry| entry.content == Content::Folder) {
            self.compare_folder(path);
        }
        let old = old.filter(|entry| entry.content != Content::Folder);
        let new = new.filter(|entry| entry.content != Content::Folder);
        if new.is_some_and(|new| self.is_moved_in(new)) {
            return self.add_uncovered(path, UncoveredKind::Moved);
        }
        let version = |entry: Option<&Entry>| entry.and_then(|entry| entry.content.version().cloned());
        let change = PathChange::new(path.into(), Transition { from: version(old), to: version(new) });
        match (old, new) {
            (Some(_), Some(_)) => self.add_file(vec![change]),
            (Some(old), None) => self.deleted.push((change, old.stamp)),
            (None, Some(new)) => self.created.push((change, new.stamp)),
            (None, None) => {}
        }
    }

    /// The file is older than the turn, and was somewhere that we do not cover. Undo would delete its only copy.
    fn is_moved_in(&self, entry: &Entry) -> bool {
        let identities = || {
            let kept = self.before.entries().filter(|entry| entry.content.version().is_some());
            kept.map(|entry| entry.stamp.identity).collect()
        };
        entry.stamp.born < self.before.taken
            && !self.kept_identities.get_or_init(identities).contains(&entry.stamp.identity)
    }

    /// A rename is the same file under another name, or the same content.
    fn pair_renames(&mut self) {
        let mut by_identity = HashMap::new();
        let mut by_content: HashMap<Option<Version>, Vec<usize>> = HashMap::new();
        let mut deleted = Vec::new();
        for (index, (change, stamp)) in std::mem::take(&mut self.deleted).into_iter().enumerate() {
            // On Windows all files that were made in one tick share an identity.
            if cfg!(unix) {
                by_identity.insert((stamp.identity, stamp.born), index);
            }
            if stamp.size > 0 {
                by_content.entry(change.by_turn.from.clone()).or_default().push(index);
            }
            deleted.push(Some(change));
        }
        for (change, stamp) in std::mem::take(&mut self.created) {
            let same_file = by_identity.get(&(stamp.identity, stamp.born)).filter(|_| stamp.born < self.before.taken);
            let mut origin = same_file.and_then(|index| deleted[*index].take());
            while origin.is_none()
                && let Some(index) = by_content.get_mut(&change.by_turn.to).and_then(Vec::pop)
            {
                origin = deleted[index].take();
            }
            self.add_file(origin.into_iter().chain([change]).collect());
        }
        for change in deleted.into_iter().flatten() {
            self.add_file(vec![change]);
        }
    }

    fn add_file(&mut self, paths: Vec<PathChange>) {
        self.turn.files.push(FileChange { paths, summary: Summary::Uncounted });
    }

    fn add_uncovered(&mut self, path: &Path, kind: UncoveredKind) {
        self.turn.uncovered.push(Uncovered { path: path.into(), kind });
    }
}

fn why_uncovered(entry: &Entry) -> Option<UncoveredKind> {
    match entry.content {
        Content::Folder | Content::Kept(_) => None,
        Content::IgnoredFolder | Content::IgnoredFile => Some(UncoveredKind::Ignored),
        Content::Large => Some(UncoveredKind::Large),
        Content::Unreadable => Some(UncoveredKind::Unreadable),
        Content::Unkept => Some(UncoveredKind::Unkept),
    }
}
