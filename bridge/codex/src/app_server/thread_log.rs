//! The lines of a thread's history on disk. In Codex 0.177.4 a fork's file only refers to the start of its parent's.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use dexly_base::wire::fields;
use serde::Deserialize;
use tokio::task;

use super::{server::Server, thread::ANCESTOR_LIMIT, thread_file::StoredThread};

#[derive(Clone, Default)]
pub struct ThreadLog {
    /// The oldest is the first.
    parts: Vec<Part>,
}

#[derive(Clone)]
struct Part {
    file: PathBuf,
    length: u64,
}

#[derive(Deserialize)]
struct HistoryBase {
    thread_id: String,
    end_byte_offset: u64,
}

impl ThreadLog {
    /// Without what the thread has inherited.
    pub fn of_file(file: Option<PathBuf>) -> Self {
        Self { parts: Vec::from_iter(file.map(|file| Part { file, length: u64::MAX })) }
    }

    pub async fn with_ancestors(server: &Server, file: Option<PathBuf>) -> Self {
        let mut log = Self::of_file(file);
        while log.parts.len() <= ANCESTOR_LIMIT
            && let Some(base) = log.parts.first().and_then(|part| base_of(&part.file))
            // A parent that is gone has left its forks a copy.
            && let Ok(StoredThread { path: Some(file), .. }) = StoredThread::read(server, &base.thread_id).await
        {
            log.parts.insert(0, Part { file, length: base.end_byte_offset });
        }
        log
    }

    /// Gives each line to `add`, in order.
    pub(super) async fn fold<T: Default + Send + 'static>(&self, add: fn(&mut T, &str)) -> Result<T> {
        let parts = self.parts.clone();
        let read = move || {
            let mut value = T::default();
            for part in parts {
                part.read(|line| add(&mut value, line))
                    .with_context(|| format!("cannot read {}", part.file.display()))?;
            }
            Ok(value)
        };
        task::spawn_blocking(read).await?
    }
}

impl Part {
    fn read(&self, mut on_line: impl FnMut(&str)) -> io::Result<()> {
        let file = match File::open(&self.file) {
            // Codex makes it with the first message.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        for line in BufReader::new(file.take(self.length)).split(b'\n') {
            on_line(&String::from_utf8_lossy(&line?));
        }
        Ok(())
    }
}

fn base_of(file: &Path) -> Option<HistoryBase> {
    let first_line = BufReader::new(File::open(file).ok()?).lines().next()?.ok()?;
    let ([payload], _) = fields::pick(&first_line, ["payload"]);
    let ([base], _) = fields::pick(payload?.get(), ["history_base"]);
    fields::read(base)
}
