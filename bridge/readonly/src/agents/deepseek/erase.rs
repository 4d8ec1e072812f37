//! Deletes a Web session of DeepSeek Harness: its log, and the images that no other session has.

use std::collections::BTreeSet;

use anyhow::Result;
use dexly_base::machine::files;

use super::log;
use crate::{folder::WebFolder, profile::SessionEraser};

#[derive(Debug)]
pub struct LogEraser(pub WebFolder);

impl SessionEraser for LogEraser {
    fn erase(&self, session: &str) -> Result<()> {
        let all = log::session_folders(&self.0.sessions())?;
        let (own, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|folder| folder.ends_with(session));
        // The log goes last, so that a second try still finds its images.
        let images = log::images_in(&own)?;
        if !images.is_empty() {
            self.remove_images(&(&images - &log::images_in(&others)?))?;
        }
        own.iter().try_for_each(|folder| files::remove(folder))
    }
}

impl LogEraser {
    fn remove_images(&self, digests: &BTreeSet<String>) -> Result<()> {
        let home = self.0.home();
        for digest in digests {
            files::remove(&log::image_file(&home, digest))?;
        }
        // From 0.1.1 on, the harness keeps scaled copies here. It makes them again when it needs them.
        files::remove(&home.join("attachments/v1/request-images"))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_cannot_be_listed_fails_the_deletion() {
        let root = tempfile::tempdir().unwrap();
        let eraser = LogEraser(WebFolder { root: root.path().to_owned(), records: root.path().join("records") });
        eraser.erase("s").unwrap();
        // A link to itself stops root too.
        std::os::unix::fs::symlink("sessions", eraser.0.sessions()).unwrap();
        assert!(eraser.erase("s").unwrap_err().to_string().starts_with("cannot list"));
    }
}
