//! Diffs and merges by line. They work on bytes, so every encoding and line end stays as it is.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffOp, DiffTag};

/// After this a diff is still correct, though not the shortest.
const DIFF_TIME_LIMIT: Duration = Duration::from_millis(250);
const CONTEXT_LINES: usize = 3;
/// As far as git looks for a zero byte.
const BINARY_PROBE: usize = 8000;

pub struct Diff<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    operations: Vec<DiffOp>,
}

/// Replaces some lines of the old text.
#[derive(PartialEq)]
struct Edit<'a> {
    replaced: Range<usize>,
    lines: &'a [&'a [u8]],
}

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(BINARY_PROBE)].contains(&0)
}

impl<'a> Diff<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let lines = |text: &'a [u8]| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>();
        let old = lines(old);
        let new = lines(new);
        let deadline = Some(Instant::now() + DIFF_TIME_LIMIT);
        let operations = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        Self { old, new, operations: renumbered(operations) }
    }

    pub fn added(&self) -> u64 {
        self.edits().map(|edit| edit.lines.len() as u64).sum()
    }

    pub fn removed(&self) -> u64 {
        self.edits().map(|edit| edit.replaced.len() as u64).sum()
    }

    /// In the unified format.
    pub fn hunks(&self) -> impl Iterator<Item = String> {
        similar::group_diff_ops(self.operations.clone(), CONTEXT_LINES).into_iter().map(|group| {
            let mut hunk = format!("{}\n", header(&group));
            for operation in group {
                if operation.tag() == DiffTag::Equal {
                    push_lines(&mut hunk, ' ', &self.old[operation.old_range()]);
                } else {
                    push_lines(&mut hunk, '-', &self.old[operation.old_range()]);
                    push_lines(&mut hunk, '+', &self.new[operation.new_range()]);
                }
            }
            hunk
        })
    }

    fn edits(&self) -> impl Iterator<Item = Edit<'_>> {
        let changes = self.operations.iter().filter(|operation| operation.tag() != DiffTag::Equal);
        changes.map(|change| Edit { replaced: change.old_range(), lines: &self.new[change.new_range()] })
    }
}

/// similar 2.7 moves an insertion or a deletion without mending its place in the other text.
fn renumbered(operations: Vec<DiffOp>) -> Vec<DiffOp> {
    let mut renumbered = Vec::new();
    let mut old_index = 0;
    let mut new_index = 0;
    for operation in operations {
        let old_len = operation.old_range().len();
        let new_len = operation.new_range().len();
        renumbered.push(match operation.tag() {
            DiffTag::Equal => DiffOp::Equal { old_index, new_index, len: old_len },
            _ => DiffOp::Replace { old_index, old_len, new_index, new_len },
        });
        old_index += old_len;
        new_index += new_len;
    }
    renumbered
}

fn header(group: &[DiffOp]) -> String {
    let span = |range: fn(&DiffOp) -> Range<usize>| {
        let length: usize = group.iter().map(|operation| range(operation).len()).sum();
        let start = group.first().map_or(0, |first| range(first).start);
        format!("{},{length}", if length == 0 { start } else { start + 1 })
    };
    format!("@@ -{} +{} @@", span(DiffOp::old_range), span(DiffOp::new_range))
}

fn push_lines(hunk: &mut String, sign: char, lines: &[&[u8]]) {
    for line in lines {
        hunk.push(sign);
        hunk.push_str(&String::from_utf8_lossy(line));
        if !line.ends_with(b"\n") {
            hunk.push_str("\n\\ No newline at end of file\n");
        }
    }
}

/// `base` with the edits of both others. `None` if one is binary, or two different edits overlap or touch.
pub fn merge(base: &[u8], one: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    if [base, one, other].into_iter().any(is_binary) {
        return None;
    }
    let to_one = Diff::new(base, one);
    let to_other = Diff::new(base, other);
    let mut edits: Vec<_> = to_one.edits().chain(to_other.edits()).collect();
    edits.sort_by_key(|edit| edit.replaced.start);
    edits.dedup();
    if edits.windows(2).any(|pair| pair[0].replaced.end >= pair[1].replaced.start) {
        return None;
    }
    let mut lines: Vec<&[u8]> = Vec::new();
    let mut next = 0;
    for edit in edits {
        lines.extend(&to_one.old[next..edit.replaced.start]);
        lines.extend(edit.lines);
        next = edit.replaced.end;
    }
    lines.extend(&to_one.old[next..]);
    Some(lines.concat())
}
