//! Undo and Redo.
//!
//! First all that will be replaced is copied into the store, and the plan is saved. Then the new versions are written
//! as drafts, which is where a full disk shows. Only then does each file change, in one step.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
};

use anyhow::{Context, Error, Result, anyhow, bail};
use dexly_schema::bridge::{LeftFile, UndoDirection};

use super::{
    disk::{Current, Disk},
    manifest::Version,
    objects::{Objects, size_on_disk},
    text,
    turn::{FileChange, FolderChange, PathChange, Pending, Transition, Turn},
    words::sentence,
};

const OWNER_RIGHTS: u32 = 0o700;

pub struct Restorer<'a> {
    disk: Disk<'a>,
    objects: &'a Objects,
    direction: UndoDirection,
    /// Bytes that merging has added to the store, at most.
    pub merged_size: u64,
    /// These two are by the index in the turn's files.
    merged: BTreeSet<usize>,
    left: BTreeMap<usize, Error>,
}

pub struct Restored {
    pub merged: Vec<String>,
    pub left: Vec<LeftFile>,
}

/// Finds how far a killed run got, and removes its drafts. Returns whether there was one.
pub fn recover(turn: &mut Turn, folder: &Path) -> Result<bool> {
    let mut paths = turn.files.iter_mut().flat_map(|file| &mut file.paths).filter(|path| path.pending.is_some());
    let Some(first) = paths.next() else { return Ok(false) };
    let mut disk = Disk::new(folder)?;
    for path in [first].into_iter().chain(paths) {
        let current = disk.read_exact_name(path.path.as_ref()).map(|current| current.map(|current| current.version));
        let is_done = |pending: &Pending| current.is_ok_and(|current| current == pending.transition.to);
        if path.pending.as_ref().is_some_and(is_done) {
            path.finish();
        }
        abandon(&disk, path);
    }
    Ok(true)
}

fn is_planned_to_stay(path: &PathChange) -> bool {
    path.pending.as_ref().is_some_and(|pending| pending.transition.from == pending.transition.to)
}

fn abandon(disk: &Disk<'_>, path: &mut PathChange) {
    if let Some(Pending { draft: Some(draft), .. }) = path.pending.take() {
        disk.remove_draft(draft.as_ref());
    }
}

impl<'a> Restorer<'a> {
    pub fn new(folder: &'a Path, objects: &'a Objects, direction: UndoDirection) -> Result<Self> {
        Ok(Self {
            disk: Disk::new(folder)?,
            objects,
            direction,
            merged_size: 0,
            merged: BTreeSet::new(),
            left: BTreeMap::new(),
        })
    }

    /// Fills in `pending` for the chosen files. It changes nothing in the folder.
    pub fn plan(&mut self, turn: &mut Turn, chosen: &[usize]) {
        for &index in chosen {
            let file = &mut turn.files[index];
            let planned = file.paths.iter_mut().try_for_each(|path| self.plan_path(index, path));
            if let Err(error) = planned {
                self.leave(index, file, error);
            } else if self.direction == UndoDirection::Undo && file.paths.iter().all(is_planned_to_stay) {
                // If it counted as undone, Redo would have nothing to bring, and a later Undo would pass it over.
                let reason = match file.before() {
                    None => "it is no longer there",
                    Some(_) => "the turn's change is no longer in it",
                };
                self.leave(index, file, anyhow!(reason));
            }
        }
    }

    /// Takes out of the plan the new files that may hold what the turn has made vanish.
    pub fn spare_only_copies(&mut self, turn: &mut Turn) {
        for index in 0..turn.files.len() {
            if turn.files[index].new_path().pending.is_some()
                && let Some(reason) = turn.reason_to_leave(&turn.files[index])
            {
                self.leave(index, &mut turn.files[index], anyhow!(reason));
            }
        }
    }

    fn plan_path(&mut self, index: usize, path: &mut PathChange) -> Result<()> {
        let to_reverse = match (self.direction, &path.by_undo) {
            (UndoDirection::Undo, None) => &path.by_turn,
            (UndoDirection::Redo, Some(by_undo)) => by_undo,
            _ => return Ok(()),
        };
        let expected = &to_reverse.to;
        let wanted = &to_reverse.from;
        let current = self.disk.read_exact_name(path.path.as_ref())?;
        let from = current.as_ref().map(|current| current.version.clone());
        let to = if from == *expected || from == *wanted {
            wanted.clone()
        } else if expected == wanted {
            from.clone()
        } else {
            let merged = self.merge(expected.as_ref(), current.as_ref(), wanted.as_ref())?;
            self.merged.insert(index);
            Some(merged)
        };
        if let Some(Current { version: Version::File { .. }, bytes }) = &current {
            let blob = self.objects.write_checked(bytes)?;
            if self.merged.contains(&index) {
                self.objects.sync(blob)?;
                self.merged_size += 2 * size_on_disk(bytes.len() as u64);
            }
        }
        let draft = (to.is_some() && to != from).then(|| self.disk.draft_name(path.path.as_ref()).into());
        path.pending = Some(Pending { transition: Transition { from, to }, draft });
        Ok(())
    }

    fn merge(&self, base: Option<&Version>, current: Option<&Current>, wanted: Option<&Version>) -> Result<Version> {
        let Some(current) = current else { bail!("it has been deleted or moved since") };
        let Some(base) = base else { bail!("another file has taken its place since") };
        let (
            Version::File { blob: base_blob, mode: base_mode },
            Version::File { blob: current_blob, mode: current_mode },
            Some(Version::File { blob: wanted_blob, mode: wanted_mode }),
        ) = (base, &current.version, wanted)
        else {
            bail!("it has been changed since");
        };
        let blob = if current_blob == base_blob || current_blob == wanted_blob {
            *wanted_blob
        } else if wanted_blob == base_blob {
            *current_blob
        } else {
            let merged =
                text::merge(&self.objects.read(*base_blob)?, &current.bytes, &self.objects.read(*wanted_blob)?);
            self.objects.write_checked(&merged.context("it has been changed since, in a way that cannot be merged")?)?
        };
        let mode = if current_mode == base_mode { *wanted_mode } else { *current_mode };
        Ok(Version::File { blob, mode })
    }

    /// Carries out what is pending. `chosen` is all of the turn's files, or one.
    pub fn apply(mut self, turn: &mut Turn, chosen: &[usize]) -> Restored {
        let Turn { files, folders, .. } = turn;
        let folders = self.folders_of(folders, files, chosen);
        let modes: HashMap<_, _> =
            folders.iter().filter_map(|folder| Some((Path::new(&folder.path), self.wanted_mode(folder)?))).collect();

        self.for_pending(files, |this, index, path, pending| {
            if let (Some(draft), Some(version)) = (&pending.draft, &pending.transition.to) {
                this.create_folders(Path::new(""), &modes)?;
                this.disk.write_draft(draft.as_ref(), version, this.objects, this.merged.contains(&index))?;
            } else if pending.transition.from == pending.transition.to {
                path.finish();
            }
            Ok(())
        });
        // A renamed file gets its other name before it loses this one, unless the one is in the way of the other.
        self.for_pending(files, |this, _, path, pending| {
            let is_ready = pending.transition.from.is_some() || this.disk.is_free(path.path.as_ref());
            if pending.draft.is_some() && is_ready { this.change(path, pending, &modes) } else { Ok(()) }
        });
        self.leave_if_blocked_for_good(files);
        self.for_pending(files, |this, _, path, pending| match pending.draft {
            None => this.change(path, pending, &modes),
            Some(_) => Ok(()),
        });
        for folder in folders.iter().rev().filter(|folder| self.wanted_mode(folder).is_none()) {
            self.disk.remove_folder_if_empty(folder.path.as_ref());
        }
        self.for_pending(files, |this, _, path, pending| this.change(path, pending, &modes));
        for folder in folders {
            // A folder that cannot be made holds no file of the turn, or that file has been named.
            let _in_the_way = self.restore_folder(folder, &modes);
        }

        let left =
            self.left.iter().map(|(index, error)| LeftFile { path: files[*index].name(), reason: sentence(error) });
        Restored { merged: self.merged.iter().map(|index| files[*index].name()).collect(), left: left.collect() }
    }

    /// A file that waits for its place is left, with its other name, unless all that is in the way is about to go.
    fn leave_if_blocked_for_good(&mut self, files: &mut [FileChange]) {
        let paths = files.iter().flat_map(|file| &file.paths);
        let going = paths.filter(|path| path.pending.as_ref().is_some_and(|pending| pending.draft.is_none()));
        let going: BTreeSet<_> = going.map(|path| path.path.clone().into()).collect();
        self.for_pending(files, |this, _, path, pending| {
            if pending.draft.is_some() && !this.disk.is_free_without(path.path.as_ref(), &going)? {
                bail!("something else has taken its place, or that of its folder");
            }
            Ok(())
        });
    }

    /// A file whose step fails is left from then on.
    fn for_pending(
        &mut self,
        files: &mut [FileChange],
        step: impl Fn(&Self, usize, &mut PathChange, &Pending) -> Result<()>,
    ) {
        for (index, file) in files.iter_mut().enumerate() {
            let outcome = file.paths.iter_mut().try_for_each(|path| match path.pending.clone() {
                Some(pending) => step(self, index, path, &pending),
                None => Ok(()),
            });
            if let Err(error) = outcome {
                self.leave(index, file, error);
            }
        }
    }

    fn change(&self, path: &mut PathChange, pending: &Pending, modes: &HashMap<&Path, u32>) -> Result<()> {
        let relative = Path::new(&path.path);
        if let (Some(parent), Some(_)) = (relative.parent(), &pending.draft) {
            self.create_folders(parent, modes)?;
        }
        self.disk.replace(relative, pending.transition.from.as_ref(), pending.draft.as_ref().map(Path::new))?;
        path.finish();
        Ok(())
    }

    fn leave(&mut self, index: usize, file: &mut FileChange, error: Error) {
        for path in &mut file.paths {
            abandon(&self.disk, path);
        }
        self.merged.remove(&index);
        self.left.insert(index, error);
    }

    /// The changed folders that this run is about: all for the whole turn, else those on the way to the file.
    fn folders_of<'t>(&self, all: &'t [FolderChange], files: &[FileChange], chosen: &[usize]) -> Vec<&'t FolderChange> {
        let leads_to_chosen = |folder: &FolderChange| {
            let mut paths = chosen.iter().flat_map(|index| &files[*index].paths);
            paths.any(|path| Path::new(&path.path).starts_with(&folder.path))
        };
        all.iter().filter(|folder| chosen.len() == files.len() || leads_to_chosen(folder)).collect()
    }

    fn wanted_mode(&self, folder: &FolderChange) -> Option<u32> {
        match self.direction {
            UndoDirection::Undo => folder.before,
            UndoDirection::Redo => folder.after,
        }
    }

    /// A new folder stays writable until `restore_folder`, and is never more open to others than it was.
    fn create_folders(&self, relative: &Path, modes: &HashMap<&Path, u32>) -> Result<()> {
        for folder in relative.ancestors().collect::<Vec<_>>().into_iter().rev() {
            if self.disk.create_folder(folder)?
                && let Some(mode) = modes.get(folder)
            {
                self.disk.set_folder_mode(folder, mode | OWNER_RIGHTS)?;
            }
        }
        Ok(())
    }

    fn restore_folder(&self, folder: &FolderChange, modes: &HashMap<&Path, u32>) -> Result<()> {
        let Some(wanted) = self.wanted_mode(folder) else { return Ok(()) };
        let path = Path::new(&folder.path);
        self.create_folders(path, modes)?;
        // Any other mode is one that the user has set since.
        if [folder.before, folder.after, Some(wanted | OWNER_RIGHTS)].contains(&self.disk.folder_mode(path)) {
            self.disk.set_folder_mode(path, wanted)?;
        }
        Ok(())
    }
}
