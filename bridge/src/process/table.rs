//! A row of the system's table of processes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Mutex,
};

pub type Pid = libc::pid_t;

pub struct Process {
    pub pid: Pid,
    pub parent: Pid,
    pub session: Pid,
    /// Tells a process from a later one with the same id.
    pub started: u64,
    pub is_zombie: bool,
}

/// The children that a `Child` will wait for.
pub static AWAITED: Mutex<BTreeSet<Pid>> = Mutex::new(BTreeSet::new());

/// The start time of each of `roots` and of all below them, by id.
pub fn with_descendants<'a>(table: &'a [Process], mut roots: Vec<&'a Process>) -> BTreeMap<Pid, u64> {
    let mut members = BTreeMap::new();
    while let Some(member) = roots.pop() {
        if members.insert(member.pid, member.started).is_none() {
            roots.extend(table.iter().filter(|process| process.parent == member.pid));
        }
    }
    members
}

pub fn signal(pids: impl Iterator<Item = Pid>, signal: libc::c_int) {
    for pid in pids {
        // SAFETY: `kill` takes no pointers. A process that has just ended gives a harmless error.
        unsafe { libc::kill(pid, signal) };
    }
}
