//! Finds secrets and e-mail addresses in text, by their shape or their label.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::bytes::{Regex, RegexBuilder};

use super::{names, random};

const ESCAPE: &str = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*|[ -/]*[0-~])?|[\x00-\x08\x0b\x0c\x0e-\x1f]";
/// No secret is shorter, with its label.
const SHORTEST: usize = 5;

/// In each, the secret is the first group that matches, or else the whole.
const SHAPES: [&str; 9] = [
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\z)",
    r"(?m)^(?:[A-Za-z0-9+/=]{1,80} ?\r?\n)+-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----",
    // As one, so that a URL's password and host are not taken for an e-mail address.
    r"://([^/\s:@]*:[^/\s]+@|[^/\s:@]+@)|[\w.%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}\b",
    r#"(?i)(?:authorization|cookie)\\?["']?[ \t]*[:=][ \t]*\\?["']?([^\n"']+)|\bbearer[ \t]+([\w.~+/=-]{8,})"#,
    r#" (?:-u|--user)[ =]["']?[^\s:]+:([^\s"']+)|\bmysql\w* [^\n]{0,200}? -p([^\s-]\S*)|\blogin \S+\s+password (\S+)"#,
    r"(?i)<(?:password|secret|token|api_?key)>([^<]+)",
    // Too short or too regular for the test of randomness.
    r"\b(?:sk-|[sr]k_live_|sk_test_|github_pat_|glpat-|xox[a-z]-|AIza)[\w-]{12,}",
    r"\b(?:key_|gsk_|gh[pousr]_|npm_|hf_|AKIA|ASIA)[A-Za-z0-9]{12,}",
    r"\beyJ[\w-]{8,}\.[\w.-]+",
];

struct Patterns {
    shapes: [Regex; SHAPES.len()],
    /// Terminal escapes, raw or spelled out, and what JSON and URLs write for white space.
    decoration: Regex,
    label: Regex,
    value: Regex,
    word: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let name = format!(r"[\w.-]*(?i:{})[\w-]*", names::HINT);
    Patterns {
        shapes: SHAPES.map(pattern),
        decoration: pattern(&format!(r"{ESCAPE}|\\(?:u001[bB]|x1[bB]|033|e)\[[0-9;]*[A-Za-z]|\\+[nrt]|%(?:20|0[aA])")),
        label: pattern(&format!(r#"{name}\\*["']?[ \t]*(?:=>|:=|[:=]|%3[dD])[ \t]*(?:Some\()?|--{name}[ \t]+"#)),
        value: pattern(r#"\A(?:\\*"[^"\n]*"|'[^'\n]*'|[^\s"',;&]+)"#),
        word: pattern(&format!("[A-Za-z0-9+/_-]{{{},}}=*", random::SHORTEST)),
    }
});

fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("the patterns are tested")
}

/// Where `text` has a secret, in no order. The ranges may overlap, and lie between characters.
pub fn find(text: &str) -> Vec<Range<usize>> {
    if text.len() < SHORTEST {
        return Vec::new();
    }
    let plain = undecorated(text.as_bytes());
    let mut found = Vec::new();
    for shape in PATTERNS.shapes.iter().filter(|shape| shape.is_match(&plain)) {
        let secrets = shape.captures_iter(&plain).filter_map(|groups| groups.iter().flatten().nth(1).or(groups.get(0)));
        found.extend(secrets.map(|secret| secret.range()));
    }
    // Each search starts after the last value, so that a chain of labels is not read again and again.
    let mut from = 0;
    while let Some(label) = PATTERNS.label.find_at(&plain, from) {
        from = label.end();
        if let Some(length) = labelled_value(label.as_bytes(), &plain[from..]) {
            found.push(from..from + length);
            from += length;
        }
    }
    for word in PATTERNS.word.find_iter(&plain) {
        let parts = random::parts(word.as_bytes()).into_iter();
        found.extend(parts.map(|part| word.start() + part.start..word.start() + part.end));
    }
    found
}

/// The length of the secret that `rest` starts with, if `label` announces one.
fn labelled_value(label: &[u8], rest: &[u8]) -> Option<usize> {
    let length = label.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"_.-".contains(byte))?;
    let name = str::from_utf8(&label[..length]).ok()?;
    let is_prose = names::is_also_a_word(name) && label[length..].starts_with(b": ");
    if is_prose || !names::is_secret(name) {
        return None;
    }
    let value = PATTERNS.value.find(rest)?.as_bytes();
    let is_flag = [&b"true"[..], b"false", b"null", b"None", b"{", b"["].contains(&value);
    (!is_flag).then_some(value.len())
}

/// With white space of the same length in place of each decoration, so that a secret behind one starts a word.
fn undecorated(text: &[u8]) -> Cow<'_, [u8]> {
    let mut plain = Cow::Borrowed(text);
    for decoration in PATTERNS.decoration.find_iter(text) {
        let blank = &mut plain.to_mut()[decoration.range()];
        let ends_a_line = blank.ends_with(br"\n");
        blank.fill(b' ');
        if ends_a_line && let Some(last) = blank.last_mut() {
            *last = b'\n';
        }
    }
    plain
}

/// Removes colour codes, window titles and control characters.
pub fn without_escapes(text: &str) -> String {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| pattern(ESCAPE));
    if !text.bytes().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) {
        return text.to_owned();
    }
    String::from_utf8_lossy(&ESCAPES.replace_all(text.as_bytes(), b"")).into_owned()
}
