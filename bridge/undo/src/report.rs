//! What the panel is told of a turn. Every answer fits one frame.

use std::time::{Duration, Instant};

use anyhow::Result;
use dexly_schema::bridge::{ChangeDiffResult, ChangedFile, DiffNote, FileChangeKind, TurnChanges, UncoveredChange};
use serde::Serialize;

use super::{
    manifest::Version,
    objects::Objects,
    text::{self, Diff},
    turn::{FileChange, Summary, Turn, shown},
};

const LIST_LIMIT: usize = 500;
const UNCOVERED_LIMIT: usize = 100;
/// Of one list, as JSON. An answer has up to four.
const LIST_SIZE_LIMIT: usize = 200 * 1024;
/// JSON may need six bytes for one.
const PATCH_LIMIT: usize = 128 * 1024;
/// For counting the lines of all files.
const COUNT_TIME_LIMIT: Duration = Duration::from_secs(2);

pub fn count_lines(turn: &mut Turn, objects: &Objects) {
    let started = Instant::now();
    for file in turn.files.iter_mut().take(LIST_LIMIT).take_while(|_| started.elapsed() < COUNT_TIME_LIMIT) {
        let (Ok(before), Ok(after)) = (bytes(file.before(), objects), bytes(file.after(), objects)) else { continue };
        file.summary = if text::is_binary(&before) || text::is_binary(&after) {
            Summary::Binary
        } else {
            let diff = Diff::new(&before, &after);
            Summary::Lines { added: diff.added(), removed: diff.removed() }
        };
    }
}

pub fn changes(turn: &Turn) -> TurnChanges {
    let uncovered = turn.uncovered.iter().map(|uncovered| UncoveredChange {
        kind: uncovered.kind,
        path: (!uncovered.path.is_empty()).then(|| shown(uncovered.path.as_ref())),
        is_deleted: uncovered.is_deleted.then_some(true),
    });
    TurnChanges {
        files: bounded(turn.files.iter().map(changed_file)),
        file_count: turn.files.len() as u64,
        undone_count: turn.files.iter().filter(|file| file.is_undone()).count() as u64,
        uncovered: bounded(uncovered.take(UNCOVERED_LIMIT)),
    }
}

pub fn bounded<T: Serialize>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut size = 0;
    let fits = |item: &T| {
        size += serde_json::to_vec(item).expect("generated types serialise").len();
        size <= LIST_SIZE_LIMIT
    };
    items.into_iter().take(LIST_LIMIT).take_while(fits).collect()
}

fn changed_file(file: &FileChange) -> ChangedFile {
    let from = (file.paths.len() > 1).then(|| shown(file.old_path().path.as_ref()));
    let change = match (file.before(), file.after()) {
        (None, _) => FileChangeKind::Created,
        (_, None) => FileChangeKind::Deleted,
        _ if from.is_some() => FileChangeKind::Renamed,
        _ => FileChangeKind::Changed,
    };
    let (added, removed) = match file.summary {
        Summary::Lines { added, removed } => (Some(added), Some(removed)),
        Summary::Binary | Summary::Uncounted => (None, None),
    };
    let is_binary = matches!(file.summary, Summary::Binary).then_some(true);
    ChangedFile { path: file.name(), change, from, added, removed, is_binary, is_undone: file.is_undone() }
}

pub fn diff(file: &FileChange, objects: &Objects) -> Result<ChangeDiffResult> {
    let before = bytes(file.before(), objects)?;
    let after = bytes(file.after(), objects)?;
    if before != after && (text::is_binary(&before) || text::is_binary(&after)) {
        return Ok(ChangeDiffResult { patch: None, note: Some(DiffNote::Binary) });
    }
    let mut note = match (file.before(), file.after()) {
        (Some(Version::Link { .. }), _) | (_, Some(Version::Link { .. })) => Some(DiffNote::Link),
        (Some(Version::File { mode: old, .. }), Some(Version::File { mode: new, .. })) if old != new => {
            Some(DiffNote::Mode)
        }
        _ => None,
    };
    let mut patch = String::new();
    for hunk in Diff::new(&before, &after).hunks() {
        if patch.len() + hunk.len() > PATCH_LIMIT {
            note = Some(DiffNote::Large);
            break;
        }
        patch.push_str(&hunk);
    }
    Ok(ChangeDiffResult { patch: (!patch.is_empty()).then_some(patch), note })
}

/// A link is shown as a line with its target.
fn bytes(version: Option<&Version>, objects: &Objects) -> Result<Vec<u8>> {
    match version {
        None => Ok(Vec::new()),
        Some(Version::File { blob, .. }) => objects.read(*blob),
        Some(Version::Link { target }) => Ok([target.as_encoded_bytes(), b"\n"].concat()),
    }
}
