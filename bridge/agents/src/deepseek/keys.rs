//! The harness's key file, `.credentials.yaml`. Up to 0.1.0-rc.8 it is a flat map. From 0.1.1 on the keys are under
//! `refs`, beside `version: 1`, and the harness rewrites a flat file as it boots.

use std::{collections::BTreeMap, fs, io, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use dexly_base::machine::files;
use serde::{Deserialize, de::IgnoredAny};

pub const FILE: &str = ".credentials.yaml";

#[derive(Default)]
pub struct KeyFile {
    /// By the name of the variable that each stands for.
    pub keys: BTreeMap<String, String>,
    pub is_versioned: bool,
}

#[derive(Deserialize)]
struct Header {
    version: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Versioned {
    refs: Option<BTreeMap<String, Option<String>>>,
}

impl KeyFile {
    /// A file that is absent has no keys. The error says what to do.
    pub fn read(path: &Path) -> Result<Self> {
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            text => text.with_context(|| format!("DeepSeek Harness cannot read {}", path.display()))?,
        };
        ensure!(
            !is_readable_by_others(path),
            "DeepSeek Harness does not start while others can read {}. Run `chmod 600` on it",
            path.display()
        );
        // The parser's own message is not passed on, since it quotes the line.
        Self::parse(&text).map_err(|error| {
            let line = error.location().map_or(1, |place| place.line());
            anyhow!("{} line {line} is not a name with its key, in YAML. Correct it", path.display())
        })
    }

    fn parse(text: &str) -> Result<Self, serde_saphyr::Error> {
        let text = files::without_bom(text);
        let Some(header) = serde_saphyr::from_str::<Option<Header>>(text)? else { return Ok(Self::default()) };
        let is_versioned = header.version.is_some();
        let entries = if is_versioned {
            serde_saphyr::from_str::<Versioned>(text)?.refs.unwrap_or_default()
        } else {
            serde_saphyr::from_str(text)?
        };
        let mut keys = BTreeMap::new();
        for (name, key) in entries {
            if let Some(key) = key
                && !key.is_empty()
            {
                keys.insert(name, key);
            }
        }
        Ok(Self { keys, is_versioned })
    }
}

/// Whether the text of a `.env` file gives `name` a value.
pub fn is_in_dotenv(text: &str, name: &str) -> bool {
    let mut assignments = files::without_bom(text).lines().filter_map(|line| line.split_once('='));
    assignments.any(|(left, right)| {
        let variable = left.trim().trim_start_matches("export ").trim_start();
        let value = right.split(" #").next().unwrap_or_default().trim();
        variable == name && !matches!(value, "" | "''" | "\"\"")
    })
}

#[cfg(unix)]
fn is_readable_by_others(file: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0)
}

#[cfg(windows)]
fn is_readable_by_others(_file: &Path) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_read_in_each_way_of_saving_it() {
        for (text, expected) in [
            ("KEY: sk-1\n", Some("sk-1")),
            ("\u{feff}# mine\r\n\r\n\"KEY\" : 'sk-1' # here\r\n", Some("sk-1")),
            ("---\nKEY: >-\n  sk-1\n", Some("sk-1")),
            ("version: 1\nrefs:\n  KEY: sk-1\nrecords:\n  a/b: { kind: grant, payload: [1] }\n", Some("sk-1")),
            ("{ version: 1, refs: { KEY: sk-1 } }", Some("sk-1")),
            ("version: 1\nrefs:\n", None),
            ("# KEY: sk-1\nKEY_2: x\n", None),
            ("KEY: \"\"\n", None),
            ("KEY: # later\n", None),
            ("# nothing yet\n", None),
            ("", None),
        ] {
            let file = KeyFile::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
            assert_eq!(file.keys.get("KEY").map(String::as_str), expected, "{text}");
        }
    }

    #[test]
    fn a_damaged_file_is_named_by_its_line_and_not_quoted() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(FILE);
        files::write(&path, b"OTHER: x\nKEY: [sk-secret]\n").unwrap();
        let message = format!("{:#}", KeyFile::read(&path).err().unwrap());
        assert!(message.contains("line 2"), "{message}");
        assert!(!message.contains("sk-secret"), "{message}");
    }

    #[test]
    fn a_dotenv_file_has_a_key_only_with_a_value() {
        assert!(is_in_dotenv("\u{feff}export KEY=sk-1\r\n", "KEY"));
        assert!(!is_in_dotenv("# KEY=sk-1\nKEY=\"\"\nKEY= # later\nMY_KEY=x\n", "KEY"));
    }
}
