//! One running agent's hold on the folder that it shares with others of its kind.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{
        Machine, files,
        layout::{Layout, WEB_LOCK},
        os::Os,
    },
    process::random_token,
};

use super::{
    login,
    row::{ROWS, Row},
};
use crate::folder::WebFolder;

/// In a connection's folder. The system releases its lock when the host dies.
const OWNER: &str = "owner";

/// When the last one is dropped, the lent login is removed.
#[derive(Debug)]
pub struct Connection {
    /// For the pipes of its sessions' tools, so that the agent can reach no other connection's.
    pub pipes: PathBuf,
    owner: Option<File>,
    row: &'static Row,
    folder: WebFolder,
    layout: Layout,
}

impl Connection {
    pub fn open(machine: &Machine, row: &'static Row, folder: &WebFolder) -> Result<Self> {
        #[cfg(unix)]
        dexly_base::process::entrust_to_keeper(&folder.pipes()).context("cannot start the keeper")?;
        let _turn = files::lock(&machine.layout, WEB_LOCK, &|_| {})?;
        let own = folder.pipes().join(random_token());
        let pipes = own.join("pipes");
        files::create_private_folder(&pipes)?;
        let owner = files::private_file().write(true).open(own.join(OWNER))?;
        owner.lock()?;
        Ok(Self { pipes, owner: Some(owner), row, folder: folder.clone(), layout: machine.layout.clone() })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.owner = None;
        // What fails is left to `remove_leftovers`.
        let _ = remove_ended(&self.layout, self.row, &self.folder);
    }
}

pub fn remove_leftovers(machine: &Machine) -> Result<()> {
    remove_all_ended(&machine.layout)
}

/// For the keeper, which knows only `web/records/AGENT/channels` in our folder.
pub fn remove_abandoned(pipes: &Path) -> Result<()> {
    let root = pipes.ancestors().nth(4).context("the folder is not one of ours")?;
    remove_all_ended(&Layout::new(root.to_owned(), Os::CURRENT))
}

fn remove_all_ended(layout: &Layout) -> Result<()> {
    for row in ROWS.iter() {
        let folder = WebFolder::of(layout, row.id);
        // Also with no connection left, since an agent may renew a token as it ends.
        if folder.pipes().exists() {
            remove_ended(layout, row, &folder)?;
        }
    }
    Ok(())
}

fn remove_ended(layout: &Layout, row: &Row, folder: &WebFolder) -> Result<()> {
    let Some(_turn) = files::try_lock(layout, WEB_LOCK)? else { return Ok(()) };
    let connections = files::all_entries(&folder.pipes())?;
    let (running, ended): (Vec<_>, Vec<_>) = connections.into_iter().partition(|own| is_running(own));
    if running.is_empty() {
        login::remove_lent(row, folder)?;
    }
    ended.iter().try_for_each(|own| files::remove(own))
}

fn is_running(connection: &Path) -> bool {
    File::open(connection.join(OWNER)).is_ok_and(|owner| owner.try_lock().is_err())
}
