//! Reads a unified diff as the old and the new text of each hunk.

pub struct Hunk {
    pub old: Side,
    pub new: Side,
    /// Unchanged lines before its first change.
    leading_lines: u32,
    has_change: bool,
}

pub struct Side {
    pub text: String,
    /// From 1. An empty file has 0.
    pub first_line: u32,
}

#[derive(Clone, Copy)]
enum Line {
    Unchanged,
    Removed,
    Added,
    /// A header, or Codex's note on a move.
    Other,
}

pub fn parse(diff: &str) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    let mut previous = Line::Other;
    for line in diff.split_inclusive('\n') {
        let (mark, text) = line.split_at_checked(1).unwrap_or_default();
        if mark == "@" {
            hunks.push(Hunk::after_header(line));
        }
        let Some(hunk) = hunks.last_mut() else { continue };
        if mark == "\\" {
            // "No newline at end of file" is about the line before.
            hunk.remove_line_break(previous);
            continue;
        }
        previous = match mark {
            " " => Line::Unchanged,
            "-" => Line::Removed,
            "+" => Line::Added,
            _ => Line::Other,
        };
        hunk.add(previous, text);
    }
    hunks
}

impl Hunk {
    /// The header is like `@@ -9,2 +9,3 @@`.
    fn after_header(header: &str) -> Self {
        let side = |sign| Side { text: String::new(), first_line: number_after(sign, header).unwrap_or(1) };
        Self { old: side('-'), new: side('+'), leading_lines: 0, has_change: false }
    }

    /// In the new file.
    pub fn first_changed_line(&self) -> u32 {
        self.new.first_line.saturating_add(self.leading_lines).max(1)
    }

    fn add(&mut self, line: Line, text: &str) {
        match line {
            Line::Unchanged if !self.has_change => self.leading_lines += 1,
            Line::Removed | Line::Added => self.has_change = true,
            _ => {}
        }
        for side in self.sides_with(line) {
            side.text.push_str(text);
        }
    }

    fn remove_line_break(&mut self, line: Line) {
        for side in self.sides_with(line) {
            side.text.truncate(side.text.trim_end_matches('\n').len());
        }
    }

    fn sides_with(&mut self, line: Line) -> impl Iterator<Item = &mut Side> {
        let old = matches!(line, Line::Unchanged | Line::Removed).then_some(&mut self.old);
        let new = matches!(line, Line::Unchanged | Line::Added).then_some(&mut self.new);
        old.into_iter().chain(new)
    }
}

fn number_after(sign: char, header: &str) -> Option<u32> {
    let (_, rest) = header.split_once(sign)?;
    rest.split([',', ' ']).next()?.parse().ok()
}
