//! `glob` and `grep`, on several threads and in linear time.

use std::{
    ops::ControlFlow,
    path::Path,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use anyhow::{Context, Result, anyhow};
use dexly_base::process::lock;
use globset::{GlobBuilder, GlobSetBuilder};
use regex::bytes::{Regex, RegexBuilder};

use super::{
    credentials,
    denials::Action,
    read,
    view::View,
    walk::{self, Skipped},
};

const RESULT_LIMIT: usize = 100;
/// Of each line that matches, so that all the results stay as small as a `read`.
const EXCERPT_LIMIT: usize = 300;
/// Bytes that are searched between two checks of `must_stop`.
const STRETCH: usize = 64 * 1024;
const NOTHING_FOUND: &str = "Nothing found. Credentials, node_modules, files with hard links, and what the user's \
                             ignore files and permissions hold back are not searched.";

pub struct Search<'a> {
    pub view: &'a View<'a>,
    pub start: &'a str,
    /// A pattern with no slash matches names at any depth.
    pub files: &'a str,
    pub must_stop: &'a (dyn Fn() -> bool + Sync),
}

/// Results sort by file, and then by line.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Hit {
    file: String,
    /// `None` for a result of `glob`.
    line: Option<MatchingLine>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MatchingLine {
    number: usize,
    excerpt: String,
}

type Found = Vec<Hit>;

impl Search<'_> {
    pub fn glob(&self) -> Result<String> {
        self.view.refuse_denied_action(Action::Glob { pattern: self.files })?;
        self.run(|file, _, found| {
            found.push(Hit { file: file.display().to_string(), line: None });
            true
        })
    }

    pub fn grep(&self, pattern: &str) -> Result<String> {
        self.view.refuse_denied_action(Action::Grep { pattern })?;
        let expression = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
        let expression = expression.map_err(|error| {
            anyhow!(
                "the pattern cannot be used: {error}\nChange it. A `\\` before a sign such as `(` matches that sign."
            )
        })?;
        // A copy for each thread, since it keeps its working memory in a shared pool.
        self.run(move |file, content, found| {
            let is_whole = read::load(file, content).unwrap_or(false);
            if is_whole && read::is_text(content) {
                self.find_lines(&expression, file, content, found);
            }
            is_whole || !read::is_text(content)
        })
    }

    fn find_lines(&self, expression: &Regex, file: &Path, content: &[u8], found: &mut Found) {
        let mut rest = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content);
        let mut number = 1;
        while !rest.is_empty() && found.len() <= RESULT_LIMIT && !(self.must_stop)() {
            let end = rest.get(STRETCH..).and_then(|tail| memchr::memchr(b'\n', tail)).map(|end| STRETCH + end + 1);
            let stretch = &rest[..end.unwrap_or(rest.len())];
            rest = &rest[stretch.len()..];
            if expression.is_match(stretch) {
                let lines = stretch.strip_suffix(b"\n").unwrap_or(stretch).split(|byte| *byte == b'\n');
                let lines = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)).zip(number..);
                // Even with the token covered, a line that matches would tell a part of it.
                let is_result = |line: &[u8]| expression.is_match(line) && !credentials::token_pattern().is_match(line);
                for (line, number) in lines.filter(|(line, _)| is_result(line)).take(RESULT_LIMIT + 1) {
                    let line = Some(MatchingLine { number, excerpt: excerpt(expression, line) });
                    found.push(Hit { file: file.display().to_string(), line });
                }
            }
            if !rest.is_empty() {
                number += memchr::memchr_iter(b'\n', stretch).count();
            }
        }
        // No count of these files is given, since it would tell what they match.
        let has_one_name = || read::link_count(file).is_ok_and(|count| count <= 1);
        if !found.is_empty() && (credentials::has_private_key(content) || !has_one_name()) {
            found.clear();
        }
    }

    /// `visit` gets a file and a buffer, adds its results, and returns false if it could not search the file.
    fn run(&self, visit: impl Fn(&Path, &mut Vec<u8>, &mut Found) -> bool + Clone + Send) -> Result<String> {
        // A denied folder may hold files that are allowed. If it has none to show, the refusal is the answer.
        let (start, refusal) = match self.view.resolve(self.start) {
            Ok(start) => (start, None),
            Err(refusal) => match self.view.locate(self.start) {
                Ok(start) => (start, Some(refusal)),
                Err(_) => return Err(refusal),
            },
        };
        let start_path = start.path.clone();
        let pattern = self.files.strip_prefix("./").unwrap_or(self.files);
        let glob = GlobBuilder::new(pattern).literal_separator(true).build().context("the glob cannot be used")?;
        // Unlike a single matcher, a set reports a glob that is too large and does not panic.
        let glob = GlobSetBuilder::new().add(glob).build().context("the glob cannot be used")?;
        let is_wanted = |file: &Path| {
            let name = if pattern.contains('/') {
                file.strip_prefix(&start_path).ok()
            } else {
                file.file_name().map(Path::new)
            };
            pattern.is_empty() || name.is_some_and(|name| glob.is_match(name)) || glob.is_match(file)
        };
        let all = &Mutex::new(Found::new());
        let unread = &AtomicUsize::new(0);
        let mut content = Vec::new();
        let skipped = walk::visit_files(self.view, start, self.must_stop, move |file| {
            let mut found = Found::new();
            if is_wanted(file) && !visit(file, &mut content, &mut found) {
                unread.fetch_add(1, Relaxed);
            }
            if found.is_empty() {
                return ControlFlow::Continue(());
            }
            let mut all = lock(all);
            all.append(&mut found);
            if all.len() > RESULT_LIMIT { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let mut all = lock(all);
        match refusal {
            Some(refusal) if all.is_empty() => Err(refusal),
            _ => Ok(self.report(&mut all, unread.load(Relaxed), &skipped)),
        }
    }

    fn report(&self, found: &mut Found, unread_files: usize, skipped: &Skipped) -> String {
        found.sort();
        let line = |Hit { file, line }: &Hit| match line {
            None => file.clone(),
            Some(MatchingLine { number, excerpt }) => format!("{file}:{number}: {excerpt}"),
        };
        let mut lines: Vec<_> = found.iter().take(RESULT_LIMIT).map(line).collect();
        if found.len() > RESULT_LIMIT || (self.must_stop)() {
            lines.push("(The search stopped early. Narrow the path or the pattern.)".into());
        } else if lines.is_empty() {
            lines.push(NOTHING_FOUND.into());
        }
        let unread = unread_files + skipped.count;
        if unread > 0 {
            lines.push(format!(
                "({unread} files or folders were not searched: too large, unreadable, or under unusable rules.)"
            ));
        }
        lines.extend(skipped.reasons.iter().map(|reason| format!("({reason})")));
        lines.join("\n")
    }
}

/// A long line from shortly before its match.
fn excerpt(expression: &Regex, line: &[u8]) -> String {
    if line.len() <= EXCERPT_LIMIT {
        return String::from_utf8_lossy(line).into_owned();
    }
    let start = expression.find(line).map_or(0, |found| found.start().saturating_sub(EXCERPT_LIMIT / 3));
    format!("…{}…", String::from_utf8_lossy(&line[start..line.len().min(start + EXCERPT_LIMIT)]))
}
