//! How DeepSeek Harness 0.1.0-rc.8 stores sessions: a folder for each working directory, in that one for each session,
//! and in that a log. A log is JSON lines, of which the first is its header, and is usually compressed.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use dexly_base::machine::files;
use regex::bytes::Regex;
use ruzstd::{
    decoding::StreamingDecoder,
    encoding::{CompressionLevel, compress_to_vec},
};
use serde_json::{Map, Value};

const HEADER_LIMIT: u64 = 64 * 1024;
/// The harness keeps this many characters of a working directory in its folder's name.
const FOLDER_NAME_LIMIT: usize = 251;

/// The name of the folder that holds the sessions of a working directory.
pub fn folder_name(cwd: &str) -> String {
    let mut name = String::new();
    let mut follows_separator = false;
    for unit in cwd.encode_utf16() {
        let character = char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER);
        let is_separator = matches!(character, '/' | '\\' | ':');
        if is_separator {
            if !follows_separator {
                name.push('-');
            }
        } else if character.is_ascii_alphanumeric() || matches!(character, '.' | '_' | '-') {
            name.push(character);
        } else {
            name += &format!("~{unit:04X}");
        }
        follows_separator = is_separator;
    }
    let name = name.trim_start_matches('-');
    let name = if name.is_empty() { "root" } else { &name[..name.len().min(FOLDER_NAME_LIMIT)] };
    format!("--{name}--")
}

/// The folder of each session in the store.
pub fn session_folders(store: &Path) -> Result<Vec<PathBuf>> {
    let mut sessions = Vec::new();
    for directory in files::all_entries(store)? {
        sessions.extend(files::all_entries(&directory)?);
    }
    Ok(sessions)
}

/// The working directory that the session's log names. `None` if it has no header that can be read.
pub fn working_directory(session: &Path) -> Option<String> {
    let cwd_of = |file: &PathBuf| {
        let header = read_header(file, &mut BufReader::new(File::open(file).ok()?))?;
        header.get("cwd")?.as_str().map(str::to_owned)
    };
    files_of(session).ok()?.iter().find_map(cwd_of)
}

/// Each log is replaced in one step, and all that follows its header stays byte for byte.
pub fn set_working_directory(session: &Path, cwd: &str) -> Result<()> {
    for file in files_of(session)? {
        let bytes = read(&file)?;
        let mut events = bytes.as_slice();
        let Some(mut header) = read_header(&file, &mut events) else { continue };
        header.insert("cwd".into(), cwd.into());
        let mut log = format!("{}\n", Value::Object(header)).into_bytes();
        if is_compressed(&file) {
            log = compress_to_vec(log.as_slice(), CompressionLevel::Uncompressed);
        }
        log.extend(events);
        files::write(&file, &log)?;
    }
    Ok(())
}

/// The digests of the images that these sessions hold.
pub fn images_in(sessions: &[PathBuf]) -> Result<BTreeSet<String>> {
    let reference = Regex::new(r#""attachmentId":"sha256:([0-9a-f]{64})""#)?;
    let mut digests = BTreeSet::new();
    for session in sessions {
        for log in files_of(session)? {
            for found in reference.captures_iter(&read_text(&log)?) {
                digests.insert(String::from_utf8_lossy(&found[1]).into_owned());
            }
        }
    }
    Ok(digests)
}

/// Where a harness with this home keeps an image.
pub fn image_file(home: &Path, digest: &str) -> PathBuf {
    home.join("attachments/v1/objects").join(&digest[..2]).join(digest)
}

fn files_of(session: &Path) -> Result<Vec<PathBuf>> {
    Ok(files::all_entries(session)?.into_iter().filter(|file| file.is_file()).collect())
}

fn is_compressed(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "zstd")
}

fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

/// Takes just the header from `log`. In a compressed one it is a frame of its own.
fn read_header(file: &Path, log: &mut impl BufRead) -> Option<Map<String, Value>> {
    let mut line = Vec::new();
    if is_compressed(file) {
        StreamingDecoder::new(log).ok()?.take(HEADER_LIMIT).read_to_end(&mut line).ok()?;
    } else {
        log.take(HEADER_LIMIT).read_until(b'\n', &mut line).ok()?;
    }
    let header: Map<String, Value> = serde_json::from_slice(&line).ok()?;
    (header.get("type")? == "session").then_some(header)
}

fn read_text(file: &Path) -> Result<Vec<u8>> {
    let bytes = read(file)?;
    if !is_compressed(file) {
        return Ok(bytes);
    }
    // Each write is a frame of its own, and a crash may have cut the last one.
    let mut rest = bytes.as_slice();
    let mut text = Vec::new();
    while let Ok(mut frame) = StreamingDecoder::new(&mut rest) {
        if frame.read_to_end(&mut text).is_err() {
            break;
        }
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_working_directory_gets_the_harnesss_name_for_it() {
        assert_eq!(folder_name("/home/ana/my-app"), "--home-ana-my-app--");
        assert_eq!(folder_name(r"C:\Users\Zoë\a b"), "--C-Users-Zo~00EB-a~0020b--");
        assert_eq!(folder_name("/😀~"), "--~D83D~DE00~007E--");
        assert_eq!(folder_name("/"), "--root--");
        assert_eq!(folder_name(&"a".repeat(300)).len(), 255);
    }
}
