//! Makes text safe to pass on: no secrets, and nothing that names the user or the machine.

use std::{borrow::Cow, cmp::Reverse, collections::BTreeMap, ffi::OsString, ops::Range, path::PathBuf};

use super::{names, secrets};

/// A shorter name, or one of these, would match ordinary words.
const SHORTEST_NAME: usize = 4;
const COMMON_NAMES: [&str; 9] = ["root", "user", "admin", "host", "localhost", "agent", "client", "codex", "test"];
const FLAGS: [&str; 3] = ["disabled", "optional", "required"];

/// What says who and where the user is.
pub struct Identity {
    /// Each spelling of the home folder.
    pub homes: Vec<PathBuf>,
    pub user: Option<String>,
    pub computer: Option<String>,
}

pub struct Scrubber {
    known_secrets: Vec<String>,
    names: Vec<Name>,
}

/// A part of the user's identity. It is replaced only as a whole word or path.
#[derive(PartialEq)]
struct Name {
    text: String,
    stand_in: String,
}

impl Name {
    fn is_whole_at(&self, text: &str, range: &Range<usize>) -> bool {
        let continues_a_word =
            self.text.starts_with(char::is_alphanumeric) && text[..range.start].ends_with(char::is_alphanumeric);
        let is_continued = text[range.end..].starts_with(char::is_alphanumeric);
        !continues_a_word && !is_continued
    }
}

/// A part of a text that is to be replaced.
struct Match<'a> {
    range: Range<usize>,
    /// `None` for a secret, which gets a placeholder.
    stand_in: Option<&'a str>,
}

impl Scrubber {
    /// Removes what looks secret, and the values of the variables whose names say that they are.
    pub fn new(variables: &BTreeMap<OsString, OsString>) -> Self {
        let secret = variables.iter().filter(|(name, _)| names::is_secret(&name.to_string_lossy()));
        let values = secret.map(|(_, value)| value.to_string_lossy().trim().to_owned());
        Self { known_secrets: values.filter(|value| is_distinctive(value)).collect(), names: Vec::new() }
    }

    /// Also removes the identity. `home` stands for the home folder.
    pub fn hiding(mut self, Identity { homes, user, computer }: Identity, home: &str) -> Self {
        for path in homes.iter().filter(|path| path.parent().is_some()) {
            self.names.push(Name { text: path.to_string_lossy().into_owned(), stand_in: home.to_owned() });
            if let Ok(url) = url::Url::from_file_path(path) {
                self.names.push(Name { text: url.path().to_owned(), stand_in: home.to_owned() });
            }
        }
        self.names.dedup();
        self.hide_unless_common(computer, "host");
        self.hide_unless_common(user, "user");
        self
    }

    fn hide_unless_common(&mut self, name: Option<String>, stand_in: &str) {
        if let Some(text) = name
            && text.len() >= SHORTEST_NAME
            && !COMMON_NAMES.contains(&text.as_str())
        {
            self.names.push(Name { text, stand_in: stand_in.to_owned() });
        }
    }

    pub fn text(&self, text: &str) -> String {
        self.replace(text, |_| "[redacted]".to_owned()).into_owned()
    }

    /// `placeholder` gives the text that stands for a secret.
    pub(super) fn replace<'a>(&self, text: &'a str, mut placeholder: impl FnMut(&str) -> String) -> Cow<'a, str> {
        let matches = without_overlaps(self.matches(text));
        if matches.is_empty() {
            return text.into();
        }
        let mut scrubbed = String::new();
        let mut done = 0;
        for Match { range, stand_in } in matches {
            scrubbed += &text[done..range.start];
            done = range.end;
            match stand_in {
                Some(stand_in) => scrubbed += stand_in,
                None => scrubbed += &placeholder(&text[range]),
            }
        }
        scrubbed += &text[done..];
        scrubbed.into()
    }

    fn matches(&self, text: &str) -> Vec<Match<'_>> {
        let mut secrets = secrets::find(text);
        for secret in &self.known_secrets {
            secrets.extend(occurrences(text, secret));
        }
        let mut matches: Vec<_> = secrets.into_iter().map(|range| Match { range, stand_in: None }).collect();
        for name in &self.names {
            for range in occurrences(text, &name.text) {
                if name.is_whole_at(text, &range) {
                    matches.push(Match { range, stand_in: Some(&name.stand_in) });
                }
            }
        }
        matches
    }
}

/// Sorts the matches, and joins those that overlap. A name that another match reaches beyond is treated as a secret.
fn without_overlaps(mut matches: Vec<Match<'_>>) -> Vec<Match<'_>> {
    matches.sort_by_key(|found| (found.range.start, Reverse(found.range.end)));
    let mut joined: Vec<Match<'_>> = Vec::new();
    for next in matches {
        match joined.last_mut() {
            Some(last) if next.range.start < last.range.end => {
                if next.range.end > last.range.end {
                    last.range.end = next.range.end;
                    last.stand_in = None;
                }
            }
            _ => joined.push(next),
        }
    }
    joined
}

fn occurrences<'a>(text: &'a str, wanted: &'a str) -> impl Iterator<Item = Range<usize>> {
    // Most strings of a message are too short, and setting up a search for them would cost time.
    let starts = (text.len() >= wanted.len()).then(|| memchr::memmem::find_iter(text.as_bytes(), wanted));
    starts.into_iter().flatten().map(|start| start..start + wanted.len())
}

/// A flag such as `1` or `enabled` would match everywhere.
fn is_distinctive(value: &str) -> bool {
    let is_mixed = value.contains(char::is_alphabetic) && !value.chars().all(char::is_alphabetic);
    (value.len() >= 8 || (value.len() >= 6 && is_mixed)) && !FLAGS.contains(&value)
}
