//! Gives each definition a name that can stand in an address and in code.

use std::collections::{BTreeMap, BTreeSet};

/// The plain name of each definition whose published name is no identifier.
pub struct PlainNames(BTreeMap<String, String>);

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit()) && name.chars().all(is_word_letter)
}

fn is_word_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

impl PlainNames {
    pub fn new(published: &BTreeSet<&str>) -> Self {
        let mut renamed = BTreeMap::<String, String>::new();
        for name in published.iter().filter(|name| !is_identifier(name)) {
            let mut plain = name.replace(|letter| !is_word_letter(letter), "_");
            while !is_identifier(&plain) || published.contains(&*plain) || renamed.values().any(|it| *it == plain) {
                plain.insert(0, '_');
            }
            renamed.insert((*name).to_owned(), plain);
        }
        Self(renamed)
    }

    pub fn of(&self, published: &str) -> String {
        self.0.get(published).map_or(published, String::as_str).to_owned()
    }

    /// `segment` is the last one of a `$ref`, which has the escapes of an address and of a JSON pointer.
    pub fn of_segment(&self, segment: &str) -> String {
        self.of(&percent_decoded(segment).replace("~1", "/").replace("~0", "~"))
    }
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => {
                bytes.push(byte);
                bytes.extend(part[2..].bytes());
            }
            None => bytes.extend(format!("%{part}").bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
