//! A small private log of starts, stops and errors. Callers pass no payloads, secrets or account names.

use std::{fmt::Display, fs, io::Write, path::PathBuf, time::SystemTime};

use super::{files, layout::Layout};

/// Past this the log moves aside, replacing the one before it.
const SIZE_LIMIT: u64 = 128 * 1024;

#[derive(Clone)]
pub struct Log {
    path: PathBuf,
    old: PathBuf,
}

impl Log {
    pub fn new(layout: &Layout) -> Self {
        // Not at each write, or a port that outlives an uninstall would bring the folder back.
        drop(files::create_private_folder(&layout.logs()));
        Self { path: layout.log(), old: layout.old_log() }
    }

    /// Failing to write is never worth stopping for.
    pub fn record(&self, event: impl Display) {
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        drop(self.append(&format!("{seconds:.3} [{}] {event}\n", std::process::id())));
    }

    fn append(&self, line: &str) -> anyhow::Result<()> {
        match self.path.metadata() {
            Ok(metadata) if !metadata.is_file() => return Ok(()),
            Ok(metadata) if metadata.len() >= SIZE_LIMIT => fs::rename(&self.path, &self.old)?,
            _ => {}
        }
        let mut file = files::private_file().append(true).open(&self.path)?;
        Ok(file.write_all(line.as_bytes())?)
    }
}
