//! Removes secrets, e-mail addresses and terminal escapes from text that people may pass on.

use std::{collections::BTreeMap, ffi::OsString, sync::LazyLock};

use regex_lite::Regex;

pub const REDACTED: &str = "[redacted]";
/// A shorter value is a flag such as `1`, and would match everywhere.
const SHORTEST_SECRET: usize = 8;
const SECRET_NAMES: &str = "token|secret|password|passwd|passphrase|credentials?|key";

/// In each pattern the first group, if any, is kept and the rest is the secret.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let labelled =
        format!(r#"(?i)((?:{SECRET_NAMES})\\?["']?[ \t]*[:=][ \t]*(?:Some\()?)(?:\\?"[^"\n]*"|'[^'\n]*'|[^\s"',;&]+)"#);
    [
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
        r"(?m)^(?:[A-Za-z0-9+/=]{1,80}\r?\n)+-----END [A-Z ]*PRIVATE KEY-----",
        r"(://)[^/\s:@]*:[^/\s]+@|(://)[^/\s:@]+@",
        r#"(?i)((?:authorization|cookie)\\?["']?[ \t]*[:=][ \t]*\\?["']?)[^\n"']+|(\bbearer[ \t]+)[\w.~+/=-]{8,}"#,
        &labelled,
        r"(?i)(--[a-z-]*(?:token|secret|password|key)[ \t]+)\S+",
        r"\b(?:sk-|key_|gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[a-z]-|AKIA|AIza)[\w-]{12,}|\beyJ[\w-]{8,}\.[\w.-]+",
        r"[\w.%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}\b",
    ]
    .map(|pattern| Regex::new(pattern).expect("the patterns are tested"))
    .into()
});

/// Whether a variable or field of this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_NAMES
        .split('|')
        .chain(["credential", "authorization", "cookie"])
        .any(|word| name.ends_with(word.trim_end_matches('?')))
}

/// The values of the variables whose names say that they are secret.
pub fn secret_values(env: &BTreeMap<OsString, OsString>) -> Vec<String> {
    let secrets =
        env.iter().filter(|(name, value)| value.len() >= SHORTEST_SECRET && is_secret_name(&name.to_string_lossy()));
    secrets.map(|(_, value)| value.to_string_lossy().into_owned()).collect()
}

/// Replaces `known` secrets, and whatever looks like one.
pub fn secrets(text: &str, known: &[String]) -> String {
    let text = known.iter().fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED));
    let replacement = format!("${{1}}${{2}}{REDACTED}");
    PATTERNS.iter().fold(text, |text, pattern| pattern.replace_all(&text, &replacement).into_owned())
}

pub fn without_escapes(text: &str) -> String {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*|[ -/]*[0-~])?|[\x00-\x08\x0b\x0c\x0e-\x1f]")
            .expect("tested")
    });
    ESCAPES.replace_all(text, "").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_secret_is_replaced() {
        for (text, expected) in [
            ("Authorization: Basic dXNlcjpwYXNz\nnext", "Authorization: [redacted]\nnext"),
            ("sent bearer abc.def-12345 twice", "sent bearer [redacted] twice"),
            (r#"{"api_key": "two words", "n": 1}"#, r#"{"api_key": [redacted], "n": 1}"#),
            (
                "OPENAI_API_KEY=abc url?access_token=def&x=1",
                "OPENAI_API_KEY=[redacted] url?access_token=[redacted]&x=1",
            ),
            ("run --api-key abc now", "run --api-key [redacted] now"),
            ("https://me:p@ss@example.com/x", "https://[redacted]example.com/x"),
            ("bad sk-proj-0123456789abcdef, eyJhbGciOiJI.eyJzdWIi.c2ln", "bad [redacted], [redacted]"),
            ("for a.b+c@example.co.uk.", "for [redacted]."),
            ("a\n-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----\nb", "a\n[redacted]\nb"),
            ("MIIE\nAB==\n-----END PRIVATE KEY-----", "[redacted]"),
            ("the known-value here", "the [redacted] here"),
        ] {
            assert_eq!(secrets(text, &["known-value".into()]), expected);
        }
    }

    #[test]
    fn ordinary_diagnostics_stay() {
        let text = "npm i @openai/codex@0.147.0: 12 tokens used at http://127.0.0.1:80/v1 (task-management-service)";
        assert_eq!(secrets(text, &[]), text);
    }

    #[test]
    fn colours_and_titles_are_removed() {
        assert_eq!(without_escapes("\x1b[1;31mERROR\x1b[0m \x1b]0;title\x07ok\x1b(B\n"), "ERROR ok\n");
    }
}
