//! The keys and tokens that can be told from any other text.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// A key itself, also inside JSON or a string in source. Text that only names the markers has none.
pub fn has_private_key(content: &[u8]) -> bool {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        let armoured = r#"PRIVATE KEY(?: BLOCK)? ?-{4,5}(?:[\s"'`+,#/*.>;]|[bruL]["']|\\+[nr]|[\w-]+: [^\n\\]*)*[A-Za-z0-9+/]{40}"#;
        let others = r"Private-Lines: \d+\s+[A-Za-z0-9+/]{40}|AGE-SECRET-KEY-1[0-9A-Z]{50}|LS0tLS1CRUdJTi(?:BSU0EgUFJJVkFURS|BQUklWQVRFIEtFWS|BFQyBQUklWQVRF|BPUEVOU1NIIFBSSVZBVEU)[A-Za-z0-9+/]{60}";
        RegexBuilder::new(&format!("{armoured}|{others}")).unicode(false).build().expect("it is tested")
    });
    KEY.is_match(content)
}

/// The keys and tokens that their makers give a prefix, so that scanners can tell them from any other text.
pub fn token_pattern() -> &'static Regex {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let shapes = [
            r"sk-(?:proj|ant|svcacct|admin|or)-[\w-]{32,}",
            r"sk-[A-Za-z0-9]{32,}",
            r"[sr]k_live_[A-Za-z0-9]{20,}",
            r"whsec_[A-Za-z0-9+/]{24,}",
            r"gh[pousr]_[A-Za-z0-9]{36,}",
            r"github_pat_\w{40,}",
            r"glpat-[\w-]{20,}",
            r"npm_[A-Za-z0-9]{36,}",
            r"pypi-AgE[\w-]{50,}",
            r"hf_[A-Za-z0-9]{34,}",
            r"xox[abeprs]-\d[A-Za-z0-9-]{20,}",
            r"(?:AKIA|ASIA)[A-Z2-7]{16}\b",
            r"AIza[\w-]{35}",
            r"SG\.[\w-]{22}\.[\w-]{43}",
        ];
        RegexBuilder::new(&format!(r"\b(?:{})", shapes.join("|"))).unicode(false).build().expect("it is tested")
    });
    &TOKEN
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_told_from_talk_of_one() {
        let body = "Ab1+".repeat(16);
        let begin = |kind| format!("-----BEGIN {kind}-----");
        for (text, expected) in [
            (format!("{}\r\n{body}", begin("OPENSSH PRIVATE KEY")), true),
            (format!(r#"{{"k":"{}\n{body}"}}"#, begin("PRIVATE KEY")), true),
            (format!("{}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES,00\n\n{body}", begin("RSA PRIVATE KEY")), true),
            (format!("\"{}\\n\" +\n  \"{body}", begin("PGP PRIVATE KEY BLOCK")), true),
            (format!(r#"b"{}\n" b"{body}""#, begin("PRIVATE KEY")), true),
            (format!("# {}\n# {body}", begin("PRIVATE KEY")), true),
            (format!("key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0t{body}"), true),
            (format!("{}\n{body}", begin("CERTIFICATE")), false),
            (format!("if line == \"{}\" {{ parse() }}", begin("PRIVATE KEY")), false),
        ] {
            assert_eq!(has_private_key(text.as_bytes()), expected, "{text}");
        }
    }
}
