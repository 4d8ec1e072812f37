//! What Linux tells about processes. Orphans of our children come to us, so none escapes.

use std::{fs, io, path::PathBuf, ptr, sync::Once, thread};

use signal_hook::iterator::Signals;

use super::{
    sync::lock,
    table::{AWAITED, Pid, Process},
};

pub const HANGUP_INTEREST: libc::c_short = libc::POLLRDHUP;

/// The process that becomes the parent of our children's orphans.
pub fn adopter() -> Pid {
    std::process::id() as Pid
}

pub fn adopt_orphans() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let Ok(mut exits) = Signals::new([libc::SIGCHLD]) else { return };
        // SAFETY: this `prctl` takes no pointers.
        unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) };
        thread::spawn(move || {
            for _ in exits.forever() {
                reap_orphans();
            }
        });
    });
}

fn reap_orphans() {
    let zombies = processes().into_iter().filter(|process| process.is_zombie && process.parent == adopter());
    for zombie in zombies {
        let awaited = lock(&AWAITED);
        if !awaited.contains(&zombie.pid) {
            // SAFETY: a null status pointer is allowed.
            unsafe { libc::waitpid(zombie.pid, ptr::null_mut(), libc::WNOHANG) };
        }
    }
}

/// For a host that is killed outright: DeepSeek Harness 0.1.0 outlives its stdin.
pub fn end_with_parent(signal: libc::c_int) {
    // SAFETY: this `prctl` takes no pointers.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal) };
}

/// A limit that Linux has ignored since 2.4. A child inherits it even when it clears its environment.
pub fn set_lasting_mark(mark: u64) {
    let limit = libc::rlimit { rlim_cur: mark, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a valid `rlimit`.
    unsafe { libc::setrlimit(libc::RLIMIT_LOCKS, &limit) };
}

pub fn lasting_mark(pid: Pid) -> Option<u64> {
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    let (_, after_name) = limits.split_once("Max file locks")?;
    after_name.split_ascii_whitespace().next()?.parse().ok()
}

/// Still valid after an upgrade has removed the file.
pub fn own_program() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

pub fn processes() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| process(entry.file_name().to_str()?.parse().ok()?)).collect()
}

pub fn process(pid: Pid) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before the last parenthesis may hold any byte.
    let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    let fields: Vec<_> = after_name.split_ascii_whitespace().collect();
    let [state, parent, _group, session, ..] = fields[..] else { return None };
    let threads = *fields.get(17)?;
    let started = fields.get(19)?.parse().ok()?;
    // A process whose first thread has ended shows as a zombie while its other threads run.
    let is_zombie = state == "Z" && threads == "1";
    Some(Process { pid, parent: parent.parse().ok()?, session: session.parse().ok()?, started, is_zombie })
}

pub fn arguments(pid: Pid) -> Vec<String> {
    let block = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    // A program that sets its title leaves the rest of the block empty.
    let arguments = block.split(|byte| *byte == 0).filter(|argument| !argument.is_empty());
    arguments.map(|argument| String::from_utf8_lossy(argument).into_owned()).collect()
}

pub fn environment(pid: Pid) -> Vec<Vec<u8>> {
    let block = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    block.split(|byte| *byte == 0).map(<[u8]>::to_vec).collect()
}
