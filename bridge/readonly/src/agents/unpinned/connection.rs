//! One running agent's hold on the folder that it shares with others of its kind.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::Result;
use dexly_base::{
    machine::{
        Machine, files,
        layout::{Layout, WEB_LOCK},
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
    for row in ROWS.iter() {
        let folder = WebFolder::of(machine, row.id);
        if !files::entries(&folder.pipes()).is_empty() {
            remove_ended(&machine.layout, row, &folder)?;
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
