//! The logs that the paths of a command line stand for.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use crate::reports;

const LOG_EXTENSIONS: [&str; 4] = ["jsonl", "ndjson", "json", "log"];
const LOG_NAMES: &str = ".jsonl, .ndjson, .json or .log";

pub enum Input {
    Log(PathBuf),
    /// Something in a folder that is no log, and why.
    Skipped(PathBuf, String),
    /// It may have held logs, so it fails the run.
    Unusable(PathBuf, String),
}

/// A folder stands for the logs in it and below it, in the order of their names. Any other path is a log.
pub fn expand(paths: &[PathBuf]) -> Vec<Input> {
    let mut inputs = Vec::new();
    for path in paths {
        if path == Path::new("-") || !path.is_dir() {
            inputs.push(Input::Log(path.clone()));
            continue;
        }
        let mut walk = Walk::default();
        walk.folder(path);
        if walk.found.iter().all(|input| matches!(input, Input::Skipped(..))) {
            let problem = format!("{} has no logs; a log's name ends in {LOG_NAMES}", path.display());
            walk.found.push(Input::Unusable(path.clone(), problem));
        }
        inputs.append(&mut walk.found);
    }
    inputs
}

#[derive(Default)]
struct Walk {
    /// By their real paths, so that a loop of links ends.
    seen_folders: HashSet<PathBuf>,
    found: Vec<Input>,
}

impl Walk {
    fn folder(&mut self, folder: &Path) {
        if let Err(error) = self.read_folder(folder) {
            self.unreadable(folder, &error.to_string());
        }
    }

    fn read_folder(&mut self, folder: &Path) -> io::Result<()> {
        if !self.seen_folders.insert(folder.canonicalize()?) {
            self.skip(folder, "that folder has been read under another name");
            return Ok(());
        }
        let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        for path in paths {
            self.entry(path);
        }
        Ok(())
    }

    fn entry(&mut self, path: PathBuf) {
        if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
            return self.skip(&path, "it is hidden");
        }
        let extension = path.extension().unwrap_or_default();
        let has_log_name = LOG_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
        match fs::metadata(&path) {
            Err(error) => self.unreadable(&path, &error.to_string()),
            Ok(metadata) if metadata.is_dir() => self.folder(&path),
            Ok(_) if reports::is_report(&path) => self.skip(&path, "it is a report"),
            Ok(_) if !has_log_name => self.skip(&path, &format!("its name does not end in {LOG_NAMES}")),
            // A pipe may never end.
            Ok(metadata) if !metadata.is_file() => self.unreadable(&path, "it is no regular file; name it by itself"),
            Ok(_) => self.found.push(Input::Log(path)),
        }
    }

    fn skip(&mut self, path: &Path, reason: &str) {
        self.found.push(Input::Skipped(path.to_owned(), reason.to_owned()));
    }

    fn unreadable(&mut self, path: &Path, cause: &str) {
        self.found.push(Input::Unusable(path.to_owned(), format!("cannot read {}: {cause}", path.display())));
    }
}
