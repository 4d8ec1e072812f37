//! The files that a patch would overwrite. Codex reports a new or a moved file in the same way whether or not one is there.

use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

use dexly_base::wire::MIB;
use dexly_schema::codex::{FileUpdateChange, PatchChangeKind};

/// A larger file is named with its size, and not shown.
const TEXT_LIMIT: u64 = MIB as u64;
/// By how much the time of a file may lag behind the clock.
const FILE_TIME_LAG: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, PartialEq)]
pub struct Overwritten {
    pub path: String,
    pub size: u64,
    /// `None` if it is too large, is not text, or cannot be read.
    pub text: Option<String>,
}

/// Reads the disk. A patch that needs no approval is being applied meanwhile, so its own work must not count.
pub fn find(changes: &[FileUpdateChange], started: SystemTime) -> Vec<Overwritten> {
    changes.iter().filter_map(|change| overwritten_by(change, started)).collect()
}

fn overwritten_by(change: &FileUpdateChange, started: SystemTime) -> Option<Overwritten> {
    match &change.kind {
        PatchChangeKind::Add => {
            let file = read(&change.path)?;
            let is_own_text = match &file.text {
                Some(text) if text.is_empty() => !is_older(&change.path, started),
                Some(text) => change.diff.starts_with(text),
                None => file.size > TEXT_LIMIT && file.size == change.diff.len() as u64,
            };
            (!is_own_text).then_some(file)
        }
        PatchChangeKind::Update { move_path: Some(destination) } if *destination != change.path => {
            let file = read(destination)?;
            let has_moved = !Path::new(&change.path).exists();
            (!has_moved).then_some(file)
        }
        _ => None,
    }
}

fn is_older(path: &str, time: SystemTime) -> bool {
    fs::metadata(path).and_then(|found| found.modified()).is_ok_and(|modified| modified + FILE_TIME_LAG < time)
}

/// `None` if there is no such file. It follows a link, as Codex does when it writes.
fn read(path: &str) -> Option<Overwritten> {
    let size = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len();
    let text = if size <= TEXT_LIMIT { fs::read_to_string(path).ok() } else { None };
    Some(Overwritten { path: path.to_owned(), size, text })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is lost by `change`, in a folder that has `files`. Its paths are names in that folder.
    fn lost(files: &[(&str, &[u8])], name: &str, move_to: Option<&str>) -> Vec<Option<String>> {
        let started = SystemTime::now();
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name).to_string_lossy().into_owned();
        for (name, bytes) in files {
            fs::write(path(name), bytes).unwrap();
        }
        let kind = match move_to {
            Some(destination) => PatchChangeKind::Update { move_path: Some(path(destination)) },
            None => PatchChangeKind::Add,
        };
        let change = FileUpdateChange { path: path(name), kind, diff: "new text\n".into() };
        find(&[change], started).into_iter().map(|file| file.text).collect()
    }

    #[test]
    fn an_added_file_overwrites_one_with_other_content() {
        assert_eq!(lost(&[("a", b"old\n")], "a", None), [Some("old\n".into())]);
        assert_eq!(lost(&[("a", b"\xff\xfe")], "a", None), [None]);
        assert_eq!(lost(&[], "a", None), []);
    }

    #[test]
    fn a_move_overwrites_its_destination() {
        assert_eq!(lost(&[("a", b"moved"), ("b", b"old")], "a", Some("b")), [Some("old".into())]);
        assert_eq!(lost(&[("a", b"moved")], "a", Some("b")), []);
        assert_eq!(lost(&[("a", b"moved")], "a", Some("a")), []);
    }

    #[test]
    fn what_the_patch_has_written_already_is_not_lost() {
        assert_eq!(lost(&[("a", b"new text\n")], "a", None), []);
        assert_eq!(lost(&[("a", b"new")], "a", None), []);
        assert_eq!(lost(&[("a", b"")], "a", None), []);
        assert_eq!(lost(&[("b", b"moved")], "a", Some("b")), []);
    }
}
