//! Deletes a Web session of DeepSeek Harness: its log, and the images that no other session has.

use std::{
    collections::BTreeSet,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use dexly_base::machine::files;
use regex::bytes::Regex;
use ruzstd::decoding::StreamingDecoder;

use crate::profile::SessionEraser;

#[derive(Debug)]
pub struct LogEraser {
    /// Has a folder for each working directory, and in that one for each session.
    pub sessions: PathBuf,
    /// Has each image once, named by its digest.
    pub attachments: PathBuf,
}

impl SessionEraser for LogEraser {
    fn erase(&self, session: &str) -> Result<()> {
        let all = files::entries(&self.sessions).into_iter().flat_map(|place| files::entries(&place));
        let (own, others): (Vec<_>, Vec<_>) = all.partition(|folder| folder.ends_with(session));
        // The log goes last, so that a second try still finds its images.
        let images = images_in(&own)?;
        if !images.is_empty() {
            self.remove_images(&(&images - &images_in(&others)?))?;
        }
        own.iter().try_for_each(|folder| files::remove(folder))
    }
}

impl LogEraser {
    fn remove_images(&self, digests: &BTreeSet<String>) -> Result<()> {
        let store = self.attachments.join("v1");
        for digest in digests {
            files::remove(&store.join("objects").join(&digest[..2]).join(digest))?;
        }
        // From 0.1.1 on, the harness keeps scaled copies here. It makes them again when it needs them.
        files::remove(&store.join("request-images"))
    }
}

fn images_in(sessions: &[PathBuf]) -> Result<BTreeSet<String>> {
    let reference = Regex::new(r#""attachmentId":"sha256:([0-9a-f]{64})""#)?;
    let mut digests = BTreeSet::new();
    for log in sessions.iter().flat_map(|folder| files::entries(folder)).filter(|file| file.is_file()) {
        for found in reference.captures_iter(&read_log(&log)?) {
            digests.insert(String::from_utf8_lossy(&found[1]).into_owned());
        }
    }
    Ok(digests)
}

fn read_log(file: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    if file.extension().is_none_or(|ending| ending != "zstd") {
        return Ok(bytes);
    }
    // Each write is a frame of its own, and a crash may have cut the last one.
    let mut rest = bytes.as_slice();
    let mut text = Vec::new();
    while let Ok(mut frame) = StreamingDecoder::new(&mut rest)
        && frame.read_to_end(&mut text).is_ok()
    {}
    Ok(text)
}
