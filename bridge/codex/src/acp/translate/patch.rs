//! A change of files as a tool call: what happens to each, its diffs, and its lines.

use dexly_schema::{
    acp::{Diff, ToolCall, ToolCallContent, ToolCallLocation, ToolKind},
    codex::{FileUpdateChange, PatchChangeKind},
};
use serde_json::{Value, json};

use super::{content::short_path, meta::meta};

#[derive(Default)]
struct Hunk {
    /// The old text and the new.
    sides: [String; 2],
    /// The line that each starts on, from 1.
    starts: [u32; 2],
    /// Unchanged lines before its first change.
    lead: u32,
    has_change: bool,
}

pub fn call(id: String, changes: Vec<FileUpdateChange>, cwd: &str) -> ToolCall {
    let (kinds, phrases): (Vec<_>, Vec<_>) = changes.iter().map(|change| describe(change, cwd)).unzip();
    let kind = kinds.first().filter(|first| kinds.iter().all(|kind| kind == *first)).unwrap_or(&ToolKind::Edit);
    let files = meta(json!({ "files": changes.iter().map(file).collect::<Vec<_>>() }));
    let mut call = ToolCall { kind: Some(*kind), meta: files, ..ToolCall::new(phrases.join(", "), id.into()) };
    changes.into_iter().for_each(|change| add(&mut call, change));
    call
}

/// A diff alone does not tell a deleted file from an emptied one, or where a file has come from.
fn file(FileUpdateChange { path, kind, .. }: &FileUpdateChange) -> Value {
    match kind {
        PatchChangeKind::Add => json!({ "change": "create", "path": path }),
        PatchChangeKind::Delete => json!({ "change": "delete", "path": path }),
        PatchChangeKind::Update { move_path: Some(to) } => json!({ "change": "move", "from": path, "path": to }),
        _ => json!({ "change": "edit", "path": path }),
    }
}

fn describe(FileUpdateChange { path, kind, .. }: &FileUpdateChange, cwd: &str) -> (ToolKind, String) {
    let path = short_path(path, cwd);
    match kind {
        PatchChangeKind::Add => (ToolKind::Edit, format!("Create {path}")),
        PatchChangeKind::Delete => (ToolKind::Delete, format!("Delete {path}")),
        PatchChangeKind::Update { move_path: Some(to) } => {
            (ToolKind::Move, format!("Move {path} to {}", short_path(to, cwd)))
        }
        _ => (ToolKind::Edit, format!("Edit {path}")),
    }
}

/// Codex gives the whole text of an added or deleted file, and a unified diff of a changed one: one `Diff` for each hunk.
fn add(call: &mut ToolCall, FileUpdateChange { mut path, kind, diff }: FileUpdateChange) {
    let whole = match kind {
        PatchChangeKind::Add => Diff::new(diff, path.clone()),
        PatchChangeKind::Delete => Diff { old_text: Some(diff), ..Diff::new(String::new(), path.clone()) },
        kind => {
            if let PatchChangeKind::Update { move_path: Some(to) } = kind {
                call.locations.push(ToolCallLocation::new(std::mem::replace(&mut path, to)));
            }
            return add_hunks(call, &path, hunks(&diff));
        }
    };
    call.content.push(ToolCallContent::Diff(whole));
    call.locations.push(ToolCallLocation::new(path));
}

fn add_hunks(call: &mut ToolCall, path: &str, hunks: Vec<Hunk>) {
    let location = ToolCallLocation::new(path.to_owned());
    if hunks.is_empty() {
        call.locations.push(location.clone());
    }
    for Hunk { sides: [old, new], starts: [old_line, new_line], lead, .. } in hunks {
        call.locations.push(ToolCallLocation { line: Some(new_line.saturating_add(lead).max(1)), ..location.clone() });
        call.content.push(ToolCallContent::Diff(Diff {
            old_text: Some(old),
            meta: meta(json!({ "oldLine": old_line, "newLine": new_line })),
            ..Diff::new(new, path.to_owned())
        }));
    }
}

fn hunks(diff: &str) -> Vec<Hunk> {
    let (mut hunks, mut sides) = (Vec::<Hunk>::new(), 0..0);
    for line in diff.split_inclusive('\n') {
        let (mark, text) = line.split_at_checked(1).unwrap_or_default();
        if mark == "@" {
            let start = |sign| line.split_once(sign)?.1.split([',', ' ']).next()?.parse().ok();
            hunks.push(Hunk { starts: ['-', '+'].map(|sign| start(sign).unwrap_or(1)), ..Hunk::default() });
        }
        let Some(hunk) = hunks.last_mut() else { continue };
        if mark == "\\" {
            // "No newline at end of file", about the line before.
            hunk.sides[sides.clone()].iter_mut().for_each(|side| side.truncate(side.trim_end_matches('\n').len()));
            continue;
        }
        sides = match mark {
            " " => 0..2,
            "-" => 0..1,
            "+" => 1..2,
            _ => 0..0,
        };
        hunk.has_change |= sides.len() == 1;
        hunk.lead += u32::from(mark == " " && !hunk.has_change);
        hunk.sides[sides.clone()].iter_mut().for_each(|side| side.push_str(text));
    }
    hunks
}
