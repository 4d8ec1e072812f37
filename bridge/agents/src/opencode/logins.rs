//! Whether the user is signed in to OpenCode.

use std::path::PathBuf;

use dexly_base::machine::{Machine, files};
use serde_json::{Map, Value};

pub fn login_file(machine: &Machine) -> PathBuf {
    machine.folder("XDG_DATA_HOME", ".local/share").join("opencode/auth.json")
}

/// Whether a whole login is stored, with a key or a token in it.
pub fn has_login(machine: &Machine) -> bool {
    let has_secret = |login: &Value| {
        ["key", "access", "refresh"].iter().any(|field| login[field].as_str().is_some_and(|text| !text.is_empty()))
    };
    files::read_json::<Map<String, Value>>(&login_file(machine)).is_ok_and(|logins| logins.values().any(has_secret))
}

#[cfg(test)]
mod tests {
    use super::*;
    use dexly_base::machine::os::Os;

    #[test]
    fn a_file_counts_only_with_a_whole_login_in_it() {
        let home = tempfile::tempdir().unwrap();
        let machine = Machine::new(Os::CURRENT, home.path().to_owned(), [("PATH", "")]);
        for (text, expected) in [
            ("", false),
            ("{\r\n\r\n}\r\n", false),
            (r#"{"a":{"type":"api","key":"sk-"#, false),
            (r#"{"a":{"type":"api","key":""}}"#, false),
            ("\u{feff}{\"a\":{\"type\":\"api\",\"key\":\"sk-1\"}}\r\n", true),
            (r#"{"a":{"type":"oauth","access":"","refresh":"r","expires":0}}"#, true),
        ] {
            files::write(&login_file(&machine), text.as_bytes()).unwrap();
            assert_eq!(has_login(&machine), expected, "{text}");
        }
    }
}
