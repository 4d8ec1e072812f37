//! One file in the syntax of `.gitignore`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};

/// Git knows these inside brackets, and the matcher does not.
const CLASSES: [(&str, &str); 8] = [
    ("[:alnum:]", "0-9A-Za-z"),
    ("[:alpha:]", "A-Za-z"),
    ("[:blank:]", " \t"),
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:space:]", " \t\n\r"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9A-Fa-f"),
];

pub struct IgnoreFile {
    pub path: PathBuf,
    matcher: Gitignore,
}

#[derive(Clone, Copy)]
pub struct Dialect {
    pub ignores_case: bool,
    /// `{a,b}` is a choice to ripgrep, and plain text to git.
    pub has_choices: bool,
    /// Lines such as `*` and `/*` are left out.
    pub skips_catch_alls: bool,
}

impl IgnoreFile {
    /// Its patterns start at `root`. No error quotes one, since it names what is held back.
    pub fn parse(path: &Path, text: &str, root: &Path, dialect: Dialect) -> Result<Self> {
        let mut builder = GitignoreBuilder::new(root);
        builder.case_insensitive(dialect.ignores_case)?;
        for (line, number) in text.lines().zip(1..) {
            let is_catch_all = line.trim_end().chars().all(|character| "*/".contains(character));
            if line.starts_with('#') || (is_catch_all && dialect.skips_catch_alls) {
                continue;
            }
            let unusable = || format!("line {number} of {} is no pattern that can be used", path.display());
            let Some(line) = without_open_escape(line) else { continue };
            let line = without_classes(&line).with_context(unusable)?;
            builder.add_line(None, &with_plain_braces(&line)).ok().with_context(unusable)?;
            if dialect.has_choices && line.contains('{') && line.contains(',') {
                builder.add_line(None, &line).ok().with_context(unusable)?;
            }
        }
        let matcher = builder.build().map_err(|_| anyhow!("{} has too many patterns", path.display()))?;
        Ok(Self { path: path.to_owned(), matcher })
    }

    pub fn verdict(&self, path: &Path, is_folder: bool) -> Match<()> {
        let verdict = self.matcher.matched(path, is_folder).map(drop);
        if !verdict.is_none() || path.as_os_str().is_ascii() {
            return verdict;
        }
        // macOS may store a letter and its accent apart, where people type one character.
        let relative = path.strip_prefix(self.matcher.path()).unwrap_or(path);
        self.matcher.matched(gix_utils::str::precompose_path(relative.into()), is_folder).map(drop)
    }
}

/// Git skips a line that ends in a backslash. We take `build\out\` for the folder that its writer meant, but only to hide it.
fn without_open_escape(line: &str) -> Option<String> {
    let closing_backslashes = line.chars().rev().take_while(|character| *character == '\\').count();
    if closing_backslashes % 2 == 0 {
        return Some(line.to_owned());
    }
    let folder = line.replace('\\', "/");
    (!folder.starts_with('!') && folder != "/").then_some(folder)
}

/// `None` if it has a class that we do not know.
fn without_classes(line: &str) -> Option<String> {
    let line = CLASSES.iter().fold(line.to_owned(), |line, (class, range)| line.replace(class, range));
    (!line.contains("[:") || !line.contains(":]")).then_some(line)
}

fn with_plain_braces(line: &str) -> String {
    let mut plain = String::new();
    let mut is_escaped = false;
    for character in line.chars() {
        if matches!(character, '{' | '}') && !is_escaped {
            plain.push('\\');
        }
        plain.push(character);
        is_escaped = character == '\\' && !is_escaped;
    }
    plain
}
