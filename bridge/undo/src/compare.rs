//! Finds what has changed between two manifests.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    ffi::OsString,
    path::{Path, PathBuf},
};

use dexly_schema::bridge::UncoveredKind;

use super::{
    ignored,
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
    /// These two are of what is not covered.
    appeared: Vec<Unpaired>,
    vanished: Vec<Unpaired>,
}

/// It is at this path on only one side of the turn, so it may have been moved.
struct Unpaired {
    /// For a repository, that of its `.git`.
    path: PathBuf,
    kind: UncoveredKind,
    stamp: Stamp,
    is_generated: bool,
}

impl Unpaired {
    fn entry(path: &Path, kind: UncoveredKind, entry: &Entry) -> Self {
        let is_generated = is_folder(entry) && ignored::is_generated(path);
        Self { path: path.into(), kind, stamp: entry.stamp, is_generated }
    }

    fn repository(top: &Path, stamp: Stamp) -> Self {
        Self { path: top.join(".git"), kind: UncoveredKind::Commit, stamp, is_generated: false }
    }

    /// A repository goes by the name of its top folder.
    fn named_path(&self) -> &Path {
        self.path.parent().filter(|_| self.kind == UncoveredKind::Commit).unwrap_or(&self.path)
    }
}

pub fn compare(before: &Manifest, after: &Manifest) -> Turn {
    let mut comparison = Comparison {
        before,
        after,
        kept_identities: OnceCell::new(),
        turn: Turn::default(),
        created: Vec::new(),
        deleted: Vec::new(),
        appeared: Vec::new(),
        vanished: Vec::new(),
    };
    comparison.compare_folder(Path::new(""));
    comparison.pair_renames();
    comparison.pair_uncovered();
    let mut turn = comparison.turn;
    turn.files.sort_by_cached_key(FileChange::name);
    // The list is cut short, and a commit matters most.
    turn.uncovered.sort_by(|one, other| one.path.cmp(&other.path));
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
        self.compare_repository(path, before, after);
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

    fn compare_repository(&mut self, path: &Path, before: Option<&Listing>, after: Option<&Listing>) {
        let head = |listing: Option<&Listing>| listing.and_then(|listing| listing.head.clone());
        match (before.and_then(|listing| listing.repository), after.and_then(|listing| listing.repository)) {
            (Some(stamp), None) => self.vanished.push(Unpaired::repository(path, stamp)),
            (None, Some(stamp)) => self.appeared.push(Unpaired::repository(path, stamp)),
            _ if head(before) != head(after) => self.add_uncovered(path, UncoveredKind::Commit),
            _ => {}
        }
    }

    fn compare_uncovered(&mut self, path: &Path, kind: UncoveredKind, old: Option<&Entry>, new: Option<&Entry>) {
        match (old, new) {
            (Some(old), Some(new)) if is_folder(old) == is_folder(new) => match (&old.content, &new.content) {
                (Content::IgnoredFolder(names), Content::IgnoredFolder(remaining)) => {
                    self.compare_ignored_names(path, names, remaining);
                }
                _ if old.stamp != new.stamp => self.add_uncovered(path, kind),
                _ => {}
            },
            (Some(old), _) => self.vanished.push(Unpaired::entry(path, kind, old)),
            (None, Some(new)) => self.appeared.push(Unpaired::entry(path, kind, new)),
            (None, None) => {}
        }
    }

    fn compare_ignored_names(&mut self, folder: &Path, names: &[OsString], remaining: &[OsString]) {
        let gone: Vec<&Path> = names.iter().filter(|name| !remaining.contains(name)).map(Path::new).collect();
        for name in gone.iter().filter(|name| name.parent().is_none_or(|parent| !gone.contains(&parent))) {
            let path = folder.join(name);
            self.add_deleted(&path, UncoveredKind::Ignored);
            self.turn.lost.get_or_insert(path.into());
        }
    }

    /// What has vanished from one place and is whole in another is not lost, but Undo leaves it there.
    fn pair_uncovered(&mut self) {
        let key = |unpaired: &Unpaired| (unpaired.stamp.identity, unpaired.stamp.born, unpaired.stamp.size);
        let vanished = std::mem::take(&mut self.vanished);
        let vanished_keys: HashSet<_> = vanished.iter().map(key).collect();
        let mut moved_keys = HashSet::new();
        for new in std::mem::take(&mut self.appeared) {
            if new.stamp.born < self.before.taken && vanished_keys.contains(&key(&new)) {
                moved_keys.insert(key(&new));
                self.add_uncovered(&new.path, UncoveredKind::Stranded);
            } else if new.kind != UncoveredKind::Ignored {
                // Builds make ignored files all the time, and nothing is lost by them.
                self.add_uncovered(new.named_path(), new.kind);
            }
        }
        for old in vanished.iter().filter(|old| !moved_keys.contains(&key(old))) {
            self.add_deleted(old.named_path(), old.kind);
            if !old.is_generated {
                self.turn.lost.get_or_insert_with(|| old.path.clone().into());
            }
        }
    }

    fn compare_entry(&mut self, path: &Path, old: Option<&Entry>, new: Option<&Entry>) {
        if let Some(kind) = old.and_then(why_uncovered).or(new.and_then(why_uncovered)) {
            return self.compare_uncovered(path, kind, old, new);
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
        self.turn.uncovered.push(Uncovered { path: path.into(), kind, is_deleted: false });
    }

    fn add_deleted(&mut self, path: &Path, kind: UncoveredKind) {
        self.turn.uncovered.push(Uncovered { path: path.into(), kind, is_deleted: true });
    }
}

fn is_folder(entry: &Entry) -> bool {
    matches!(entry.content, Content::Folder | Content::IgnoredFolder(_))
}

fn why_uncovered(entry: &Entry) -> Option<UncoveredKind> {
    match entry.content {
        Content::Folder | Content::Kept(_) => None,
        Content::IgnoredFolder(_) | Content::IgnoredFile => Some(UncoveredKind::Ignored),
        Content::Large => Some(UncoveredKind::Large),
        Content::Unreadable => Some(UncoveredKind::Unreadable),
        Content::Unkept => Some(UncoveredKind::Unkept),
    }
}
