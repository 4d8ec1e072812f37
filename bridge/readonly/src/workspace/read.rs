//! Reads a file or lists a folder, for the model or for a link in a prompt.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use dexly_base::wire::MIB;

use super::{
    credentials,
    denials::Action,
    view::{Place, View},
};

const FILE_LIMIT: usize = 8 * MIB;
const LINE_LIMIT: usize = 2000;
const LINE_LENGTH_LIMIT: usize = 2000;
/// Under this, OpenCode does not copy a result into its own folder.
const RESULT_LIMIT: usize = 48 * 1024;
const TOKEN_MARK: &[u8] = b"[a token, held back]";
const IMAGES: [(&str, &str); 5] =
    [("png", "image/png"), ("jpg", "image/jpeg"), ("jpeg", "image/jpeg"), ("gif", "image/gif"), ("webp", "image/webp")];

pub enum Attachment {
    Text(String),
    Image { mime_type: &'static str, bytes: Vec<u8> },
}

/// Numbered lines, from `offset` on, which counts from 1.
pub fn read(view: &View<'_>, asked: &str, offset: usize, limit: Option<usize>) -> Result<String> {
    let place = view.resolve(asked)?;
    let text = if place.kind.is_dir() {
        listing(view, &place)?
    } else {
        let content = checked_content(&place.path, asked)?;
        ensure!(is_text(&content), "{asked} is not a text file");
        String::from_utf8_lossy(&credentials::token_pattern().replace_all(&content, TOKEN_MARK)).into_owned()
    };
    let first = offset.max(1);
    let mut shown = String::new();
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

pub fn attachment(view: &View<'_>, path: &Path) -> Result<Attachment> {
    let asked = path.to_string_lossy();
    let ending = path.extension().unwrap_or_default();
    Ok(match IMAGES.iter().find(|(known, _)| ending.eq_ignore_ascii_case(known)) {
        Some((_, mime_type)) => {
            Attachment::Image { mime_type, bytes: checked_content(&view.resolve(&asked)?.path, &asked)? }
        }
        None => Attachment::Text(format!("The file {asked}:\n{}\n", read(view, &asked, 1, None)?)),
    })
}

fn listing(view: &View<'_>, place: &Place) -> Result<String> {
    view.refuse_denied_action(Action::List { folder: &place.path })?;
    let folder = view.open(&place.path, &place.scope)?;
    let mut names = Vec::new();
    for (name, kind) in folder.entries {
        let path = place.path.join(&name);
        if !folder.scope.holds_back(&path, kind.is_dir()) && !view.is_denied(&path) {
            names.push(format!("{}{}", name.to_string_lossy(), if kind.is_dir() { "/" } else { "" }));
        }
    }
    names.sort();
    Ok(names.join("\n"))
}

pub fn checked_content(path: &Path, asked: &str) -> Result<Vec<u8>> {
    // Opening a FIFO would wait for a writer.
    ensure!(path.is_file(), "{asked} is not a regular file");
    let unreadable = || format!("{asked} cannot be read");
    ensure!(
        link_count(path).with_context(unreadable)? <= 1,
        "{asked} has a hard link, so it may be a file that is held back under its other name. Put a copy in its place"
    );
    let mut content = Vec::new();
    let fits = load(path, &mut content).with_context(unreadable)?;
    ensure!(fits, "{asked} is larger than {} MiB", FILE_LIMIT / MIB);
    ensure!(!credentials::has_private_key(&content), "{asked} holds a private key, which this session does not read");
    Ok(content)
}

/// Puts the file's bytes into `content`. False if the file is too large.
pub fn load(path: &Path, content: &mut Vec<u8>) -> std::io::Result<bool> {
    content.clear();
    Ok(File::open(path)?.take(FILE_LIMIT as u64 + 1).read_to_end(content)? <= FILE_LIMIT)
}

/// How many names a file has. No system but Windows tells where the others are.
pub fn link_count(path: &Path) -> std::io::Result<u64> {
    #[cfg(unix)]
    return Ok(std::os::unix::fs::MetadataExt::nlink(&path.metadata()?));
    #[cfg(windows)]
    Ok(winapi_util::file::information(File::open(path)?)?.number_of_links())
}

pub fn is_text(content: &[u8]) -> bool {
    memchr::memchr(0, content).is_none()
}

fn shortened(line: &str) -> String {
    let end = line.floor_char_boundary(LINE_LENGTH_LIMIT);
    format!("{}{}", &line[..end], if end < line.len() { "…" } else { "" })
}
