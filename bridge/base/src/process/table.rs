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

/// As `with_descendants`, and also the orphans in their sessions. macOS hides the environment of its own programs, so an
/// orphaned shell shows no mark. Its session is proof enough, since a session cannot be joined from outside.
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
        let is_orphan_of_ours = |process: &&Process| process.parent == adopter && sessions.contains(&process.session);
        let orphans: Vec<_> = table.iter().filter(|process| !is_member(process)).filter(is_orphan_of_ours).collect();
        if orphans.is_empty() {
            return members;
        }
        roots.extend(orphans);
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
        const ADOPTER: Pid = 1;
        const OUR_SESSION: Pid = 5;
        const ANY: Process = Process { pid: 0, parent: 0, session: 0, started: 0, is_zombie: false };
        let table = [
            // The agent.
            Process { pid: 10, parent: 5, session: 10, ..ANY },
            // Its orphaned shell, that shell's child in a new session, and that child's orphan.
            Process { pid: 11, parent: ADOPTER, session: 10, ..ANY },
            Process { pid: 12, parent: 11, session: 12, ..ANY },
            Process { pid: 13, parent: ADOPTER, session: 12, ..ANY },
            // Its child whose session is unknown.
            Process { pid: 14, parent: 10, session: 0, ..ANY },
            // Strangers.
            Process { pid: 20, parent: ADOPTER, session: 20, ..ANY },
            Process { pid: 21, parent: ADOPTER, session: OUR_SESSION, ..ANY },
            Process { pid: 22, parent: ADOPTER, session: 0, ..ANY },
        ];
        let found = with_orphans(&table, vec![&table[0]], ADOPTER, OUR_SESSION);
        assert_eq!(found.into_keys().collect::<Vec<_>>(), [10, 11, 12, 13, 14]);
    }
}
