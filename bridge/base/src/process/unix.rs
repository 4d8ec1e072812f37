//! Process trees on Linux and macOS.
//!
//! Agents run each command in a session of its own, so signalling a group is not enough.
//! Members are found by parentage, and orphans by their session or by a mark in their environment.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, PipeWriter, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::process::CommandExt,
    },
    path::Path,
    process::{Child, Command, ExitStatus},
    sync::{LazyLock, Mutex},
    thread,
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    process::{WaitId, WaitIdOptions, waitid},
};
use signal_hook::iterator::Signals;

use super::{
    commands::Member,
    keeper,
    launch::{Launch, Leftovers, random_token},
    sync::lock,
    system,
    table::{self, AWAITED, Pid, Process},
};

const MARK_NAME: &str = "DEXLY_COMPANION_TREE";
const HANGUP_POLL: Duration = Duration::from_millis(50);

pub type OwnedStream = OwnedFd;

/// The mark of each tree that is running or was spared, by its session.
static SESSIONS: Mutex<BTreeMap<Pid, Vec<u8>>> = Mutex::new(BTreeMap::new());

/// Our own session, and those of the children that a wrapper script had started before it became us.
static INHERITED: LazyLock<BTreeSet<Pid>> = LazyLock::new(|| {
    // Reading the whole table would hold up the first start by milliseconds.
    if !has_children() {
        return BTreeSet::from([table::own_session()]);
    }
    let table = system::processes();
    let own = table.iter().filter(|process| process.pid == std::process::id() as Pid).collect();
    let family = table::with_descendants(&table, own);
    table.iter().filter(|process| family.contains_key(&process.pid)).map(|process| process.session).collect()
});

fn has_children() -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(waitid(WaitId::All, options), Err(Errno::CHILD))
}

pub struct Members {
    root: Pid,
    mark: Vec<u8>,
    /// The marks that a `dexly` among the members gives its own children, in place of ours.
    inner_marks: BTreeSet<Vec<u8>>,
    /// No member is older.
    started: u64,
    leftovers: Leftovers,
    /// The start time of each member, as of the last call of `any_alive`.
    known: BTreeMap<Pid, u64>,
}

/// Has the system signal the child if we are killed outright.
pub fn end_with_us(command: &mut Command, launch: &Launch) {
    // An agent may tidy up. npm would finish its download first.
    let may_tidy_up = launch.leftovers == Leftovers::All && !launch.is_killed_with_us;
    let signal = if may_tidy_up { libc::SIGTERM } else { libc::SIGKILL };
    // SAFETY: the closure makes only a system call that is safe between fork and exec.
    unsafe {
        command.pre_exec(move || {
            system::end_with_parent(signal);
            Ok(())
        })
    };
}

pub fn spawn(mut command: Command, leftovers: Leftovers) -> io::Result<(Child, Members)> {
    LazyLock::force(&INHERITED);
    system::adopt_orphans();
    let token = random_token();
    command.env(MARK_NAME, &token);
    // SAFETY: the closure makes only system calls that are safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            // We share the browser's process group, and must never signal it.
            libc::setsid();
            Ok(())
        })
    };
    let mut awaited = lock(&AWAITED);
    if leftovers == Leftovers::All {
        start_keeper()?;
        keeper::add_mark(&mut command)?;
    }
    let child = command.spawn()?;
    let root = child.id() as Pid;
    let mark = mark_of(&token);
    awaited.insert(root);
    lock(&SESSIONS).insert(root, mark.clone());
    let mut known = BTreeMap::new();
    let mut started = 0;
    if let Some(process) = system::process(root) {
        started = process.started;
        known.insert(root, started);
    }
    Ok((child, Members { root, mark, inner_marks: BTreeSet::new(), started, leftovers, known }))
}

/// In a session of its own, which no stop takes for a stray.
pub fn spawn_detached(command: Command) -> io::Result<Child> {
    spawn(command, Leftovers::None).map(|(child, _members)| child)
}

/// Has the keeper tidy `folder` when this process has ended, however it ends.
pub fn entrust_to_keeper(folder: &Path) -> io::Result<()> {
    LazyLock::force(&INHERITED);
    let _awaited = lock(&AWAITED);
    start_keeper()?;
    keeper::entrust(folder)
}

/// Its session goes on record, so that no stop takes it for a stray. The caller holds `AWAITED`.
fn start_keeper() -> io::Result<()> {
    if let Some(keeper) = keeper::start_once()? {
        lock(&SESSIONS).insert(keeper, mark_of(&random_token()));
    }
    Ok(())
}

fn mark_of(token: &str) -> Vec<u8> {
    format!("{MARK_NAME}={token}").into_bytes()
}

pub fn wait(child: &mut Child) -> io::Result<ExitStatus> {
    let status = child.wait();
    lock(&AWAITED).remove(&(child.id() as Pid));
    status
}

impl Members {
    /// Also reads the table of processes again, and so updates `known`.
    pub fn any_alive(&mut self) -> bool {
        let table: Vec<_> = system::processes().into_iter().filter(|process| !process.is_zombie).collect();
        let is_known = |process: &Process| self.known.get(&process.pid) == Some(&process.started);
        let found: Vec<_> = table.iter().filter(|process| is_known(process) || self.is_own_orphan(process)).collect();
        let others = if self.leftovers == Leftovers::None { &[] } else { &table[..] };
        self.known = table::with_orphans(others, found, system::adopter(), table::own_session());
        !self.known.is_empty()
    }

    fn is_own_orphan(&self, process: &Process) -> bool {
        if self.leftovers == Leftovers::None || process.parent != system::adopter() {
            return false;
        }
        // Only where we are the adopter is it certain that an unmarked orphan descends from us.
        let we_adopt_orphans = system::adopter() == std::process::id() as Pid;
        // launchd has hundreds of older children, and an environment is slow to get there.
        if !we_adopt_orphans && process.started < self.started {
            return false;
        }
        if process.session == self.root {
            return true;
        }
        let environment = system::environment(process.pid);
        if environment.iter().any(|entry| *entry == self.mark || self.inner_marks.contains(entry)) {
            return true;
        }
        if !we_adopt_orphans {
            return false;
        }
        let is_of_another =
            |(session, mark): (&Pid, &Vec<u8>)| *session == process.session || environment.contains(mark);
        // A child that is being started has its session on record only once this lock is free.
        drop(lock(&AWAITED));
        let is_stray = !INHERITED.contains(&process.session) && !lock(&SESSIONS).iter().any(is_of_another);
        self.leftovers == Leftovers::All && is_stray
    }

    /// `found` keeps the members with one of `marks`, and their descendants, from one call to the next.
    pub fn kill_marked(&mut self, marks: &[String], spares_children: bool, found: &mut BTreeMap<Pid, u64>) {
        self.any_alive();
        let mut table = system::processes();
        table.retain(|process| !process.is_zombie && self.known.contains_key(&process.pid));
        let is_mark = |entry: &Vec<u8>| marks.iter().any(|mark| mark.as_bytes() == entry);
        let is_marked = |process: &&Process| {
            found.get(&process.pid) == Some(&process.started) || system::environment(process.pid).iter().any(is_mark)
        };
        let marked: Vec<_> = table.iter().filter(is_marked).collect();
        let is_due = |process: &&Process| !spares_children || process.parent == system::adopter();
        let due = table::with_descendants(&table, marked.iter().copied().filter(is_due).collect());
        *found = table::with_descendants(&table, marked);
        table::signal(due.into_keys(), libc::SIGKILL);
    }

    #[cfg(target_os = "linux")]
    pub fn sandbox_helpers(&mut self, commands: super::Commands<'_>) -> Vec<Process> {
        self.any_alive();
        super::sandboxes::helpers(&self.known, &self.mark, commands)
    }

    /// The living members, as they are now.
    pub fn table(&mut self) -> Vec<Member> {
        self.any_alive();
        if self.note_inner_marks() {
            self.any_alive();
        }
        let describe = |process: Process| Member {
            pid: process.pid as u32,
            parent: process.parent as u32,
            session: Some(process.session as u32),
            started: process.started,
            arguments: system::arguments(process.pid),
        };
        self.known.iter().filter_map(|(pid, started)| living(*pid, *started)).map(describe).collect()
    }

    /// On macOS, only such a mark traces an orphan of the Codex behind `dexly acp`. Returns whether one was new.
    fn note_inner_marks(&mut self) -> bool {
        if system::adopter() == std::process::id() as Pid {
            return false;
        }
        let count = self.inner_marks.len();
        let members = self.known.iter().filter_map(|(pid, started)| living(*pid, *started));
        let children = members.filter(|member| member.parent == self.root);
        let entries = children.flat_map(|child| system::environment(child.pid));
        self.inner_marks.extend(entries.filter(|entry| entry.starts_with(&mark_of("")) && *entry != self.mark));
        self.inner_marks.len() > count
    }

    /// A sandbox is left out: it ends with what runs in it, and tidies up.
    pub fn terminate_command(&self, processes: &[Member]) {
        let inside = processes.iter().filter(|process| !process.is_sandbox());
        table::signal(still_living(inside).iter().map(|process| process.pid), libc::SIGTERM);
    }

    pub fn kill_command(&self, processes: &[Member]) {
        #[cfg(target_os = "linux")]
        super::sandboxes::end(super::sandboxes::outermost_helpers(still_living(processes.iter())));
        table::signal(still_living(processes.iter()).iter().map(|process| process.pid), libc::SIGKILL);
    }

    pub fn terminate(&self) {
        table::signal(self.known.keys().copied(), libc::SIGTERM);
    }

    pub fn kill(&self) {
        table::signal(self.known.keys().copied(), libc::SIGKILL);
    }
}

/// `None` if the process has ended, even if another has its id.
fn living(pid: Pid, started: u64) -> Option<Process> {
    system::process(pid).filter(|process| process.started == started && !process.is_zombie)
}

fn still_living<'a>(members: impl Iterator<Item = &'a Member>) -> Vec<Process> {
    members.filter_map(|member| living(member.pid as Pid, member.started)).collect()
}

impl Drop for Members {
    fn drop(&mut self) {
        if self.leftovers != Leftovers::None {
            lock(&SESSIONS).remove(&self.root);
        }
    }
}

/// Calls `stop` on another thread at the first SIGTERM, SIGINT or SIGHUP.
pub fn on_stop_signal(stop: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([libc::SIGTERM, libc::SIGINT, libc::SIGHUP])?;
    thread::spawn(move || {
        signals.forever().next();
        stop();
    });
    Ok(())
}

/// A child's stdin that can also be written to without waiting.
pub struct Input {
    pipe: PipeWriter,
    never_blocks: bool,
}

impl Input {
    pub fn new(pipe: PipeWriter) -> Self {
        Self { never_blocks: rustix::io::ioctl_fionbio(&pipe, true).is_ok(), pipe }
    }

    /// Returns how many bytes the pipe took without a wait. An error shows again in `write_all`.
    pub fn write_now(&mut self, bytes: &[u8]) -> usize {
        if self.never_blocks { self.pipe.write(bytes).unwrap_or(0) } else { 0 }
    }

    pub fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.pipe.write(bytes) {
                Ok(length) => bytes = &bytes[length..],
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                    let _ready_or_interrupted = poll(&mut [PollFd::new(&self.pipe, PollFlags::OUT)], None);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// Stdout without the standard library's line buffer.
pub fn raw_stdout() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// Returns once the other end of stdin has closed, even if unread input remains.
pub fn wait_for_stdin_hangup() {
    let mut stdin = libc::pollfd { fd: libc::STDIN_FILENO, events: system::HANGUP_INTEREST, revents: 0 };
    loop {
        // SAFETY: the pointer is to one valid `pollfd`.
        let ready = unsafe { libc::poll(&mut stdin, 1, -1) };
        if ready > 0 && stdin.revents & !libc::POLLIN != 0 {
            return;
        }
        thread::sleep(HANGUP_POLL);
    }
}
