//! Shrinks JSON of any size to its outer levels as it streams by, so that the ids of a
//! message that is too large to keep can still be read.

use std::io;

use serde::de::DeserializeOwned;

const STRING_LIMIT: usize = 4 * 1024;
const TOTAL_LIMIT: usize = 64 * 1024;

/// An object with its inner containers and long strings emptied.
pub fn outer_level(json: &str) -> String {
    let mut skeleton = Skeleton::new(1);
    skeleton.feed(json.as_bytes());
    skeleton.finish()
}

/// A field of an `outer_level` that is not JSON. Inside a string a quote is escaped, so only a key can match.
pub fn salvage<T: DeserializeOwned>(outer: &str, name: &str) -> Option<T> {
    let key = format!("\"{name}\":");
    let (at, _) = outer.match_indices(&key).find(|(at, _)| outer[..*at].ends_with(['{', ',']))?;
    T::deserialize(&mut serde_json::Deserializer::from_str(&outer[at + key.len()..])).ok()
}

/// Containers below `levels` come out empty, and so do long strings.
pub struct Skeleton {
    levels: usize,
    depth: usize,
    deepest: usize,
    string: Option<OpenString>,
    kept: Vec<u8>,
}

struct OpenString {
    /// Where its text starts in `kept`, for as long as it is being kept.
    start: Option<usize>,
    after_backslash: bool,
}

impl Skeleton {
    pub fn new(levels: usize) -> Self {
        Self { levels, depth: 0, deepest: 0, string: None, kept: Vec::new() }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let used = if self.string.is_some() { self.feed_string(bytes) } else { self.feed_structure(bytes[0]) };
            bytes = &bytes[used..];
        }
    }

    /// The deepest nesting seen.
    pub fn deepest(&self) -> usize {
        self.deepest
    }

    pub fn finish(self) -> String {
        String::from_utf8_lossy(&self.kept).into_owned()
    }

    fn feed_structure(&mut self, byte: u8) -> usize {
        if matches!(byte, b'}' | b']') {
            self.depth = self.depth.saturating_sub(1);
        }
        let is_kept = self.keep(byte);
        match byte {
            b'{' | b'[' => {
                self.depth += 1;
                self.deepest = self.deepest.max(self.depth);
            }
            b'"' => {
                self.string = Some(OpenString { start: is_kept.then_some(self.kept.len()), after_backslash: false })
            }
            _ => {}
        }
        1
    }

    fn feed_string(&mut self, bytes: &[u8]) -> usize {
        let Some(string) = &mut self.string else { return 0 };
        if bytes[0] == b'"' && !string.after_backslash {
            self.string = None;
            self.keep(b'"');
            return 1;
        }
        let length = if string.after_backslash || bytes[0] == b'\\' {
            string.after_backslash = !string.after_backslash;
            1
        } else {
            memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len())
        };
        match string.start {
            Some(start) if self.kept.len() - start + length > STRING_LIMIT => {
                self.kept.truncate(start);
                string.start = None;
            }
            Some(_) => self.kept.extend_from_slice(&bytes[..length]),
            None => {}
        }
        length
    }

    fn keep(&mut self, byte: u8) -> bool {
        let is_kept = self.depth <= self.levels && self.kept.len() < TOTAL_LIMIT && !byte.is_ascii_whitespace();
        if is_kept {
            self.kept.push(byte);
        }
        is_kept
    }
}

impl io::Write for Skeleton {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.feed(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
