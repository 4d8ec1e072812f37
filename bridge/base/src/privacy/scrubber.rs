//! Makes text safe to pass on: no secrets, and nothing that names the user or the machine.

use std::{borrow::Cow, collections::BTreeMap, ffi::OsString, ops::Range, path::PathBuf};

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
    /// What to replace, as a whole word or path, and with what.
    names: Vec<(String, String)>,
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
            let in_url = url::Url::from_file_path(path).ok().map(|url| url.path().to_owned());
            let spellings = [path.to_string_lossy().into_owned()].into_iter().chain(in_url);
            self.names.extend(spellings.map(|spelling| (spelling, home.to_owned())));
        }
        self.names.dedup();
        for (name, stand_in) in [(computer, "host"), (user, "user")] {
            let distinctive = name.filter(|name| name.len() >= SHORTEST_NAME && !COMMON_NAMES.contains(&name.as_str()));
            self.names.extend(distinctive.map(|name| (name, stand_in.to_owned())));
        }
        self
    }

    pub fn text(&self, text: &str) -> String {
        self.replace(text, |_| "[redacted]".to_owned()).into_owned()
    }

    /// `placeholder` gives the text that stands for a secret.
    pub(super) fn replace<'a>(&self, text: &'a str, mut placeholder: impl FnMut(&str) -> String) -> Cow<'a, str> {
        let mut found: Vec<(Range<usize>, Option<&str>)> =
            secrets::find(text).into_iter().map(|range| (range, None)).collect();
        for secret in &self.known_secrets {
            found.extend(places(text, secret).map(|range| (range, None)));
        }
        for (name, stand_in) in &self.names {
            let whole = places(text, name).filter(|range| {
                let continues_a_word =
                    name.starts_with(char::is_alphanumeric) && text[..range.start].ends_with(char::is_alphanumeric);
                !continues_a_word && !text[range.end..].starts_with(char::is_alphanumeric)
            });
            found.extend(whole.map(|range| (range, Some(stand_in.as_str()))));
        }
        if found.is_empty() {
            return text.into();
        }
        found.sort_by_key(|(range, _)| (range.start, usize::MAX - range.end));
        let (mut scrubbed, mut done, mut found) = (String::new(), 0, found.into_iter().peekable());
        while let Some((mut range, mut stand_in)) = found.next() {
            while let Some((overlap, _)) = found.next_if(|(next, _)| next.start < range.end) {
                stand_in = stand_in.filter(|_| overlap.end <= range.end);
                range.end = range.end.max(overlap.end);
            }
            scrubbed += &text[done..range.start];
            scrubbed += &stand_in.map_or_else(|| placeholder(&text[range.clone()]), str::to_owned);
            done = range.end;
        }
        (scrubbed + &text[done..]).into()
    }
}

fn places<'a>(text: &'a str, wanted: &'a str) -> impl Iterator<Item = Range<usize>> {
    let starts = (text.len() >= wanted.len()).then(|| memchr::memmem::find_iter(text.as_bytes(), wanted));
    starts.into_iter().flatten().map(|start| start..start + wanted.len())
}

/// A flag such as `1` or `enabled` would match everywhere.
fn is_distinctive(value: &str) -> bool {
    let is_mixed = value.contains(char::is_alphabetic) && !value.chars().all(char::is_alphabetic);
    (value.len() >= 8 || (value.len() >= 6 && is_mixed)) && !FLAGS.contains(&value)
}
