//! A confined Codex's SQLite databases, which last only as long as its process.
//!
//! Codex copies a session's text into them, and deleted rows stay readable in free pages and write-ahead logs. It can
//! rebuild all that it needs from the session's file, so that file is the only lasting copy.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{
        Machine, files,
        layout::{CODEX_ACP, FIRST_START_LOCK},
    },
    process::{self, Launch, random_token},
};

use crate::folder::WebFolder;

/// The last name of the folder that holds a folder for each process.
pub const FOLDER_NAME: &str = "databases";
/// For Codex to set up a new home and exit.
const SET_UP_LIMIT: Duration = Duration::from_secs(20);

/// The folder of one process. It is removed when this is dropped.
pub struct Databases {
    pub path: PathBuf,
    /// Says that the folder is in use.
    _lease: File,
}

impl Databases {
    /// `server` starts Codex.
    pub fn create(machine: &Machine, folder: &WebFolder, server: &Launch) -> Result<Self> {
        let parent = folder.records.join(FOLDER_NAME);
        files::create_private_folder(&parent)?;
        #[cfg(unix)]
        process::entrust_to_keeper(&parent).context("cannot start the keeper")?;

        let path = parent.join(random_token());
        let lease = files::private_file().write(true).open(lease_file(&path))?;
        lease.lock()?;
        files::create_private_folder(&path)?;
        let databases = Self { path, _lease: lease };

        let _lock = files::lock(&machine.layout, FIRST_START_LOCK, &|_| {})?;
        for blank in database_files(&blank_home(folder, server)?) {
            let copy = databases.path.join(blank.file_name().unwrap_or_default());
            fs::copy(&blank, copy).with_context(|| format!("cannot copy {}", blank.display()))?;
        }
        Ok(databases)
    }

    /// What fails is left to `remove_abandoned`.
    pub fn remove(&self) {
        let _ = remove(&self.path);
    }
}

impl Drop for Databases {
    fn drop(&mut self) {
        self.remove();
    }
}

/// A home in which this Codex has started once. Given no databases, it would fill new ones with the first words of every
/// session, also of one that another process deletes later.
fn blank_home(folder: &WebFolder, server: &Launch) -> Result<PathBuf> {
    let built_at = server.program.metadata().and_then(|program| program.modified()).ok();
    let name = files::short_digest(format!("{:?} {built_at:?}", server.program).as_bytes());
    let parent = folder.records.join("blank-home");
    let home = parent.join(name);
    if !home.exists() {
        files::remove(&parent)?;
        let draft = files::draft_folder(&parent)?;
        let new = draft.path().join("new");
        files::create_private_folder(&new)?;
        let set_up = server.clone().env("CODEX_HOME", &new).env("CODEX_SQLITE_HOME", &new);
        process::run(&set_up, SET_UP_LIMIT)?.success("Codex's first start")?;
        files::replace_folder(&new, &home)?;
    }
    Ok(home)
}

pub fn database_files(home: &Path) -> Vec<PathBuf> {
    let mut entries = files::entries(home);
    entries.retain(|file| file.extension().is_some_and(|ending| ending.to_string_lossy().starts_with("sqlite")));
    entries
}

pub fn remove_leftovers(machine: &Machine) -> Result<()> {
    remove_abandoned(&machine.layout.web_records().join(CODEX_ACP).join(FOLDER_NAME))
}

/// Removes the folders in `parent` whose process has ended.
pub fn remove_abandoned(parent: &Path) -> Result<()> {
    for path in files::entries(parent).into_iter().filter(|path| path.is_dir()) {
        let is_in_use = File::open(lease_file(&path)).is_ok_and(|lease| lease.try_lock().is_err());
        if !is_in_use {
            remove(&path)?;
        }
    }
    Ok(())
}

fn remove(path: &Path) -> Result<()> {
    files::remove(path)?;
    files::remove(&lease_file(path))
}

fn lease_file(path: &Path) -> PathBuf {
    path.with_extension("lock")
}
