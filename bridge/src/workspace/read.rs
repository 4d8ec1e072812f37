//! Reads a file or lists a folder, for the model or for a link in a prompt.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, ensure};

use super::paths;
use crate::{privacy::credentials, wire::MIB};

const FILE_LIMIT: usize = 8 * MIB;
const LINE_LIMIT: usize = 2000;
const LINE_LENGTH_LIMIT: usize = 2000;
/// Under this, OpenCode does not copy a result into its own folder.
const RESULT_LIMIT: usize = 48 * 1024;
const IMAGES: [(&str, &str); 5] =
    [("png", "image/png"), ("jpg", "image/jpeg"), ("jpeg", "image/jpeg"), ("gif", "image/gif"), ("webp", "image/webp")];

pub enum Attachment {
    Text(String),
    Image { mime_type: &'static str, bytes: Vec<u8> },
}

/// Numbered lines, from `offset` on, which counts from 1.
pub fn read(workspace: &Path, asked: &str, offset: usize, limit: Option<usize>) -> Result<String> {
    let path = paths::resolve(workspace, asked)?;
    let text = if path.is_dir() {
        listing(workspace, &path)?
    } else {
        let content = checked_content(&path, asked)?;
        ensure!(is_text(&content), "{asked} is not a text file");
        String::from_utf8_lossy(&content).into_owned()
    };
    let (first, mut shown) = (offset.max(1), String::new());
    let lines = text.trim_start_matches('\u{feff}').lines();
    // OpenCode counts the last line too.
    let wanted = lines.clone().zip(1..).skip(first - 1).take(limit.unwrap_or(LINE_LIMIT).min(LINE_LIMIT - 1));
    for (line, number) in wanted {
        if shown.len() + line.len().min(LINE_LENGTH_LIMIT) > RESULT_LIMIT {
            break;
        }
        shown += &format!("{number}: {}\n", shortened(line));
    }
    Ok(format!("{shown}({} lines in all)", lines.count()))
}

pub fn attachment(workspace: &Path, path: &Path) -> Result<Attachment> {
    let asked = path.to_string_lossy();
    let ending = path.extension().unwrap_or_default();
    Ok(match IMAGES.iter().find(|(known, _)| ending.eq_ignore_ascii_case(known)) {
        Some((_, mime_type)) => {
            Attachment::Image { mime_type, bytes: checked_content(&paths::resolve(workspace, &asked)?, &asked)? }
        }
        None => Attachment::Text(format!("The file {asked}:\n{}\n", read(workspace, &asked, 1, None)?)),
    })
}

fn listing(workspace: &Path, folder: &Path) -> Result<String> {
    let name = |entry: ignore::DirEntry| {
        let mark = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
        format!("{}{mark}", entry.file_name().to_string_lossy())
    };
    let mut names: Vec<_> = paths::entries(workspace, folder, 1)?.into_iter().map(name).collect();
    names.sort();
    Ok(names.join("\n"))
}

fn checked_content(path: &Path, asked: &str) -> Result<Vec<u8>> {
    // Opening a FIFO would wait for a writer.
    ensure!(path.is_file(), "{asked} is not a regular file");
    let mut content = Vec::new();
    let fits = load(path, &mut content).with_context(|| format!("{asked} cannot be read"))?;
    ensure!(fits, "{asked} is larger than {} MiB", FILE_LIMIT / MIB);
    ensure!(!credentials::has_private_key(&content), "{asked} holds a private key, which this session does not read");
    Ok(content)
}

/// Replaces `content`. False if the file is too large.
pub fn load(path: &Path, content: &mut Vec<u8>) -> std::io::Result<bool> {
    content.clear();
    Ok(File::open(path)?.take(FILE_LIMIT as u64 + 1).read_to_end(content)? <= FILE_LIMIT)
}

pub fn is_text(content: &[u8]) -> bool {
    memchr::memchr(0, content).is_none()
}

fn shortened(line: &str) -> String {
    let end = line.floor_char_boundary(LINE_LENGTH_LIMIT);
    format!("{}{}", &line[..end], if end < line.len() { "…" } else { "" })
}
