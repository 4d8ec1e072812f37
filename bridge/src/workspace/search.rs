//! `glob` and `grep`, on several threads and in linear time.

use std::{
    path::Path,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSetBuilder};
use ignore::WalkState;
use regex::bytes::{Regex, RegexBuilder};

use super::{paths, read};
use crate::{privacy::credentials, process::lock};

const RESULT_LIMIT: usize = 100;
/// Of each line that matches, so that all the results stay as small as a `read`.
const EXCERPT_LIMIT: usize = 300;
/// Searched between two looks at whether to stop.
const STRETCH: usize = 64 * 1024;

pub struct Search<'a> {
    pub workspace: &'a Path,
    pub start: &'a str,
    /// A pattern with no slash matches names at any depth.
    pub files: &'a str,
    pub must_stop: &'a (dyn Fn() -> bool + Sync),
}

/// By file and line.
type Found = Vec<(String, usize, String)>;

impl Search<'_> {
    pub fn glob(&self) -> Result<String> {
        self.run(|file, _, found| {
            found.push((file.display().to_string(), 0, String::new()));
            true
        })
    }

    pub fn grep(&self, pattern: &str) -> Result<String> {
        let expression = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
        let expression =
            expression.context("the pattern cannot be used; look-around and back-references are not supported")?;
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
        let (mut rest, mut number) = (content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content), 1);
        while !rest.is_empty() && found.len() <= RESULT_LIMIT && !(self.must_stop)() {
            let end = rest.get(STRETCH..).and_then(|tail| memchr::memchr(b'\n', tail)).map(|end| STRETCH + end + 1);
            let stretch;
            (stretch, rest) = rest.split_at(end.unwrap_or(rest.len()));
            if expression.is_match(stretch) {
                let lines = stretch.strip_suffix(b"\n").unwrap_or(stretch).split(|byte| *byte == b'\n');
                let lines = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)).zip(number..);
                for (line, number) in lines.filter(|(line, _)| expression.is_match(line)).take(RESULT_LIMIT + 1) {
                    found.push((file.display().to_string(), number, excerpt(expression, line)));
                }
            }
            if !rest.is_empty() {
                number += memchr::memchr_iter(b'\n', stretch).count();
            }
        }
        if !found.is_empty() && credentials::has_private_key(content) {
            found.clear();
        }
    }

    /// `visit` gets a file and a buffer, adds its results, and returns false if it could not search the file.
    fn run(&self, visit: impl Fn(&Path, &mut Vec<u8>, &mut Found) -> bool + Clone + Send) -> Result<String> {
        let start = paths::resolve(self.workspace, self.start)?;
        let pattern = self.files.strip_prefix("./").unwrap_or(self.files);
        let glob = GlobBuilder::new(pattern).literal_separator(true).build().context("the glob cannot be used")?;
        // Unlike a single matcher, a set reports a glob that is too large and does not panic.
        let glob = GlobSetBuilder::new().add(glob).build().context("the glob cannot be used")?;
        let is_wanted = |file: &Path| {
            let name =
                if pattern.contains('/') { file.strip_prefix(&start).ok() } else { file.file_name().map(Path::new) };
            pattern.is_empty() || name.is_some_and(|name| glob.is_match(name)) || glob.is_match(file)
        };
        let (all, unread) = (Mutex::new(Found::new()), AtomicUsize::new(0));
        paths::walker(self.workspace, &start)?.build_parallel().run(|| {
            let (visit, mut content, all, unread, is_wanted) = (visit.clone(), Vec::new(), &all, &unread, &is_wanted);
            Box::new(move |entry| {
                let mut found = Found::new();
                let was_read = match entry {
                    Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) && is_wanted(entry.path()) => {
                        visit(entry.path(), &mut content, &mut found)
                    }
                    entry => entry.is_ok(),
                };
                unread.fetch_add(usize::from(!was_read), Relaxed);
                let is_full = !found.is_empty() && {
                    let mut all = lock(all);
                    all.append(&mut found);
                    all.len() > RESULT_LIMIT
                };
                if is_full || (self.must_stop)() { WalkState::Quit } else { WalkState::Continue }
            })
        });
        Ok(self.report(&mut lock(&all), unread.into_inner()))
    }

    fn report(&self, found: &mut Found, unread: usize) -> String {
        found.sort();
        let line = |(file, number, text): &(String, usize, String)| match number {
            0 => file.clone(),
            _ => format!("{file}:{number}: {text}"),
        };
        let mut lines: Vec<_> = found.iter().take(RESULT_LIMIT).map(line).collect();
        if found.len() > RESULT_LIMIT || (self.must_stop)() {
            lines.push("(The search stopped early. Narrow the path or the pattern.)".into());
        } else if lines.is_empty() {
            lines.push("Nothing found. Credentials, node_modules and what git ignores are not searched.".into());
        }
        if unread > 0 {
            lines.push(format!("({unread} files or folders were too large or could not be read.)"));
        }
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
