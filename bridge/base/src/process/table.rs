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

/// The same, with the orphans in their sessions. macOS hides the environment of its own programs, so an orphaned shell
/// shows no mark; and a session cannot be joined from outside.
pub fn with_orphans<'a>(
    table: &'a [Process],
    mut roots: Vec<&'a Process>,
    adopter: Pid,
    own_session: Pid,
) -> BTreeMap<Pid, u64> {
    loop {
        let members = with_descendants(table, roots.clone());
        let is_member = |process: &&Process| members.contains_key(&process.pid);
        let sessions: BTreeSet<_> = table
            .iter()
            .filter(is_member)
            .map(|member| member.session)
            .filter(|session| ![0, own_session].contains(session))
            .collect();
        let count = roots.len();
        roots.extend(
            table
                .iter()
                .filter(|other| !is_member(other) && other.parent == adopter && sessions.contains(&other.session)),
        );
        if roots.len() == count {
            return members;
        }
    }
}

pub fn own_session() -> Pid {
    // SAFETY: `getsid` takes no pointers.
    unsafe { libc::getsid(0) }
}

pub fn signal(pids: impl Iterator<Item = Pid>, signal: libc::c_int) {
    for pid in pids {
        // SAFETY: `kill` takes no pointers. A process that has just ended gives a harmless error.
        unsafe { libc::kill(pid, signal) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_orphan_with_no_mark_is_found_by_its_session_and_a_stranger_is_not() {
        // The agent, its orphaned shell, that shell's child in a new session, that child's orphan, and strangers.
        let rows =
            [(10, 5, 10), (11, 1, 10), (12, 11, 12), (13, 1, 12), (14, 10, 0), (20, 1, 20), (21, 1, 5), (22, 1, 0)];
        let table = rows.map(|(pid, parent, session)| Process { pid, parent, session, started: 0, is_zombie: false });
        let found = with_orphans(&table, vec![&table[0]], 1, 5);
        assert_eq!(found.into_keys().collect::<Vec<_>>(), [10, 11, 12, 13, 14]);
    }
}
