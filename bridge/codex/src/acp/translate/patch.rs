//! A change of files as a tool call: what happens to each, its diffs, and its lines.

use dexly_schema::{
    Meta,
    acp::{Diff, ToolCall, ToolCallContent, ToolCallLocation, ToolKind},
    codex::{FileUpdateChange, PatchChangeKind},
    extensions::{ChangedFile, DiffFacts, FileChange, ToolCallFacts},
};

use super::{content::short_path, hunks};
use crate::app_server::Overwritten;

pub fn call(id: String, changes: Vec<FileUpdateChange>, overwritten: &[Overwritten], cwd: &str) -> ToolCall {
    let under = |file: &ChangedFile| {
        let is_new_there = matches!(file.change, FileChange::Create | FileChange::Move);
        overwritten.iter().find(|earlier| is_new_there && earlier.path == file.path)
    };
    let mut files: Vec<_> = changes.iter().map(changed_file).collect();
    for file in &mut files {
        file.overwrites = under(file).map(|_| true);
    }
    let phrases: Vec<_> = files.iter().map(|file| phrase(file, cwd)).collect();
    let mut call = ToolCall { kind: Some(kind_of(&files)), ..ToolCall::new(phrases.join(", "), id.into()) };
    for (file, change) in files.iter().zip(changes) {
        let lost_text = under(file).and_then(|earlier| earlier.text.clone());
        add_diffs(&mut call, file, change.diff, lost_text);
    }
    call.meta = ToolCallFacts { files, ..Default::default() }.to_meta();
    call
}

fn changed_file(FileUpdateChange { path, kind, .. }: &FileUpdateChange) -> ChangedFile {
    let path = path.clone();
    match kind {
        PatchChangeKind::Add => ChangedFile::new(FileChange::Create, path),
        PatchChangeKind::Delete => ChangedFile::new(FileChange::Delete, path),
        PatchChangeKind::Update { move_path: Some(destination) } => {
            ChangedFile { from: Some(path), ..ChangedFile::new(FileChange::Move, destination.clone()) }
        }
        _ => ChangedFile::new(FileChange::Edit, path),
    }
}

/// A mix of changes is an edit.
fn kind_of(files: &[ChangedFile]) -> ToolKind {
    let are_all = |change| !files.is_empty() && files.iter().all(|file| file.change == change);
    if are_all(FileChange::Delete) {
        ToolKind::Delete
    } else if are_all(FileChange::Move) {
        ToolKind::Move
    } else {
        ToolKind::Edit
    }
}

fn phrase(file: &ChangedFile, cwd: &str) -> String {
    let path = short_path(&file.path, cwd);
    let from = short_path(file.from.as_deref().unwrap_or_default(), cwd);
    let overwrites = file.overwrites == Some(true);
    match file.change {
        FileChange::Create if overwrites => format!("Overwrite {path}"),
        FileChange::Create => format!("Create {path}"),
        FileChange::Delete => format!("Delete {path}"),
        FileChange::Edit => format!("Edit {path}"),
        FileChange::Move if overwrites => format!("Move {from} to {path}, and overwrite that"),
        FileChange::Move => format!("Move {from} to {path}"),
    }
}

/// Codex's `diff` is the whole text of an added or deleted file, and a unified diff of any other.
fn add_diffs(call: &mut ToolCall, file: &ChangedFile, diff: String, lost_text: Option<String>) {
    call.locations.extend(file.from.clone().map(ToolCallLocation::new));
    let whole = match file.change {
        FileChange::Create => Diff { old_text: lost_text, ..Diff::new(diff, file.path.clone()) },
        FileChange::Delete => removal(&file.path, diff),
        FileChange::Edit | FileChange::Move => {
            call.content.extend(lost_text.map(|text| ToolCallContent::Diff(removal(&file.path, text))));
            return add_hunks(call, &file.path, &diff);
        }
    };
    call.content.push(ToolCallContent::Diff(whole));
    call.locations.push(ToolCallLocation::new(file.path.clone()));
}

fn removal(path: &str, text: String) -> Diff {
    Diff { old_text: Some(text), ..Diff::new(String::new(), path.to_owned()) }
}

/// One diff and one location for each hunk.
fn add_hunks(call: &mut ToolCall, path: &str, diff: &str) {
    let location = ToolCallLocation::new(path.to_owned());
    let hunks = hunks::parse(diff);
    if hunks.is_empty() {
        call.locations.push(location.clone());
    }
    for hunk in hunks {
        call.locations.push(ToolCallLocation { line: Some(hunk.first_changed_line()), ..location.clone() });
        let facts = DiffFacts { old_line: Some(hunk.old.first_line), new_line: Some(hunk.new.first_line) };
        call.content.push(ToolCallContent::Diff(Diff {
            old_text: Some(hunk.old.text),
            meta: facts.to_meta(),
            ..Diff::new(hunk.new.text, path.to_owned())
        }));
    }
}
