//! What macOS tells about processes. Orphans go to launchd, so only their mark or their session identifies them.

use std::{env, io, path::PathBuf};

use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::table::{Pid, Process};

/// macOS reports a hang-up only to those who poll for input.
pub const HANGUP_INTEREST: libc::c_short = libc::POLLIN;

/// The process that becomes the parent of our children's orphans: launchd.
pub fn adopter() -> Pid {
    1
}

/// macOS has no subreapers.
pub fn adopt_orphans() {}

/// macOS has no parent-death signal.
pub fn end_with_parent(_signal: libc::c_int) {}

/// Besides its environment, macOS shows nothing of a process that it has inherited.
pub fn set_lasting_mark(_mark: u64) {}

pub fn lasting_mark(_pid: Pid) -> Option<u64> {
    None
}

pub fn own_program() -> io::Result<PathBuf> {
    env::current_exe()
}

pub fn processes() -> Vec<Process> {
    refreshed(ProcessesToUpdate::All, ProcessRefreshKind::nothing()).processes().values().map(describe).collect()
}

pub fn process(pid: Pid) -> Option<Process> {
    let pid = sysinfo::Pid::from_u32(pid as u32);
    refreshed(ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing()).process(pid).map(describe)
}

pub fn arguments(pid: Pid) -> Vec<String> {
    let pid = sysinfo::Pid::from_u32(pid as u32);
    let system = refreshed(ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always));
    let arguments = system.process(pid).map(sysinfo::Process::cmd).unwrap_or_default();
    arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect()
}

pub fn environment(pid: Pid) -> Vec<Vec<u8>> {
    let pid = sysinfo::Pid::from_u32(pid as u32);
    let system =
        refreshed(ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing().with_environ(UpdateKind::Always));
    let entries = system.process(pid).map(sysinfo::Process::environ).unwrap_or_default();
    entries.iter().map(|entry| entry.as_encoded_bytes().to_vec()).collect()
}

fn refreshed(which: ProcessesToUpdate<'_>, details: ProcessRefreshKind) -> System {
    let mut system = System::new().expect("sysinfo 0.40 cannot fail here on macOS");
    system.refresh_processes_specifics(which, true, details);
    system
}

fn describe(process: &sysinfo::Process) -> Process {
    let number = |pid: Option<sysinfo::Pid>| pid.map_or(0, |pid| pid.as_u32() as Pid);
    Process {
        pid: number(Some(process.pid())),
        parent: number(process.parent()),
        session: number(process.session_id()),
        started: process.start_time(),
        is_zombie: process.status() == ProcessStatus::Zombie,
    }
}
