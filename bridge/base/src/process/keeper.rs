//! Ends an agent's processes when we are killed outright, as a job object does on Windows.
//!
//! The keeper is a second `dexly` that waits for our end of a pipe to close, and then looks for our mark.
//! Last, it tidies the folders whose names we have written to that pipe.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    io::{self, BufRead, Write},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Mutex,
    thread,
    time::Duration,
};

use super::{
    sync::lock,
    system,
    table::{self, Pid, Process},
};

/// The hidden subcommand that calls `keep`.
pub const COMMAND: &str = super::KEEPER_COMMAND;
const MARK_NAME: &str = "DEXLY_COMPANION_OWNER";
const POLL: Duration = Duration::from_millis(25);
/// The agent has seen its input end, and has until this poll to stop its own commands.
const TERMINATE_AT: usize = 6;
const KILL_AT: usize = 20;
const POLL_LIMIT: usize = 80;
/// The process that adopts the agent's orphans once we have ended.
const INIT: Pid = 1;

static KEEPER: Mutex<Option<Keeper>> = Mutex::new(None);

struct Keeper {
    process: Child,
    /// The random number that the agents' processes carry, and by which it finds them.
    mark: u64,
}

/// Starts the keeper, unless it runs. Returns its id if this started it.
pub(super) fn start_once() -> io::Result<Option<Pid>> {
    let mut keeper = lock(&KEEPER);
    if keeper.is_some() {
        return Ok(None);
    }
    // The mark is also set as a resource limit, so it is far above any real limit, and below "unlimited".
    let mark = getrandom::u64().map_err(io::Error::other)? >> 2 | 1 << 61;
    let process = start(mark)?;
    let pid = process.id() as Pid;
    *keeper = Some(Keeper { process, mark });
    Ok(Some(pid))
}

/// Names a folder to the running keeper.
pub(super) fn entrust(folder: &Path) -> io::Result<()> {
    let mut keeper = lock(&KEEPER);
    let pipe = keeper.as_mut().and_then(|keeper| keeper.process.stdin.as_mut()).ok_or(io::ErrorKind::NotConnected)?;
    pipe.write_all(&[folder.as_os_str().as_bytes(), b"\0"].concat())
}

/// Marks `command` for the running keeper.
pub(super) fn add_mark(command: &mut Command) -> io::Result<()> {
    let mark = lock(&KEEPER).as_ref().ok_or(io::ErrorKind::NotConnected)?.mark;
    command.env(MARK_NAME, mark.to_string());
    // SAFETY: the closure makes only a system call that is safe between fork and exec.
    unsafe {
        command.pre_exec(move || {
            system::set_lasting_mark(mark);
            Ok(())
        })
    };
    Ok(())
}

fn start(mark: u64) -> io::Result<Child> {
    let mut command = Command::new(system::own_program()?);
    command.arg0("dexly").args([COMMAND, &mark.to_string()]).env_clear().current_dir("/");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: the closure makes only system calls that are safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            // Whatever ends us, or our process group, must leave it to do its work.
            libc::setsid();
            libc::signal(libc::SIGTERM, libc::SIG_IGN);
            Ok(())
        })
    };
    command.spawn()
}

/// The keeper's whole life. `tidy` gets each entrusted folder, once no agent can write to it.
pub fn keep(mark: u64, tidy: impl Fn(&Path)) {
    let names = io::stdin().lock().split(b'\0').map_while(Result::ok);
    let folders: BTreeSet<PathBuf> = names.map(|name| OsString::from_vec(name).into()).collect();
    end_marked(mark);
    for folder in folders {
        tidy(&folder);
    }
}

fn end_marked(mark: u64) {
    let entry = format!("{MARK_NAME}={mark}").into_bytes();
    let mut known = BTreeMap::new();
    let since = system::process(std::process::id() as Pid).map_or(0, |own| own.started);
    for poll in 0..POLL_LIMIT {
        let table: Vec<_> =
            system::processes().into_iter().filter(|process| !process.is_zombie && process.started >= since).collect();
        let is_ours = |process: &&Process| {
            known.get(&process.pid) == Some(&process.started)
                || system::lasting_mark(process.pid) == Some(mark)
                || system::environment(process.pid).contains(&entry)
        };
        known = table::with_orphans(&table, table.iter().filter(is_ours).collect(), INIT, table::own_session());
        match poll {
            _ if known.is_empty() => return,
            TERMINATE_AT => table::signal(known.keys().copied(), libc::SIGTERM),
            KILL_AT.. => table::signal(known.keys().copied(), libc::SIGKILL),
            _ => {}
        }
        thread::sleep(POLL);
    }
}
