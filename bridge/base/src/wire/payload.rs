//! Turns a payload from the extension into one line that every agent can read.

use super::skeleton::Skeleton;

/// Codex skips a more deeply nested line without answering it.
pub const CODEX_DEPTH_LIMIT: usize = 127;

pub fn depth(json: &str) -> usize {
    let mut skeleton = Skeleton::new(0);
    skeleton.feed(json.as_bytes());
    skeleton.deepest()
}

/// The same JSON, ending in its only newline. One thing changes meaning: half a surrogate pair
/// becomes U+FFFD, because Codex never answers a message that holds one.
pub fn to_line(json: &str) -> Vec<u8> {
    let mut line = Vec::with_capacity(json.len() + 1);
    let mut rest = json.as_bytes();
    while let Some(index) = rest.iter().position(|byte| matches!(byte, b'\\' | b'\n' | b'\r' | 0xe2)) {
        line.extend_from_slice(&rest[..index]);
        rest = &rest[index..];
        let (used, replacement): (usize, &[u8]) = match rest {
            // Valid JSON has these only as white space.
            [b'\n' | b'\r', ..] => (1, b" "),
            // Node's readline ends a line at U+2028 and U+2029.
            [0xe2, 0x80, 0xa8, ..] => (3, br"\u2028"),
            [0xe2, 0x80, 0xa9, ..] => (3, br"\u2029"),
            [b'\\', _, ..] => match escaped_unit(rest) {
                Some(0xd800..=0xdbff) if matches!(escaped_unit(&rest[6..]), Some(0xdc00..=0xdfff)) => (12, &rest[..12]),
                Some(0xd800..=0xdfff) => (6, br"\ufffd"),
                _ => (2, &rest[..2]),
            },
            _ => (1, &rest[..1]),
        };
        line.extend_from_slice(replacement);
        rest = &rest[used..];
    }
    line.extend_from_slice(rest);
    line.push(b'\n');
    line
}

fn escaped_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(br"\u")?.get(..4)?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
