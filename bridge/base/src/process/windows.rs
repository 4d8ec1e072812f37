//! Process trees on Windows: a job object, which also ends its members if we are killed.

use std::{
    fs::File,
    io::{self, PipeWriter, Write},
    mem,
    os::windows::{
        io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle},
        process::CommandExt,
    },
    process::{Child, Command, ExitStatus},
    ptr,
    sync::Mutex,
    thread,
    time::Duration,
};

use windows_sys::{
    Wdk::Storage::FileSystem::{FILE_PIPE_LOCAL_INFORMATION, FilePipeLocalInformation, NtQueryInformationFile},
    Win32::{
        Foundation::{HANDLE, HANDLE_FLAG_INHERIT, NTSTATUS, SetHandleInformation},
        System::{Console, JobObjects as job, Threading},
    },
};

use super::{commands::Member, launch::Leftovers, sync::lock, windows_members};

const HANGUP_POLL: Duration = Duration::from_millis(50);
const FILE_PIPE_CONNECTED_STATE: u32 = 3;

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

pub type OwnedStream = OwnedHandle;

pub struct Members {
    job: OwnedHandle,
}

fn check(succeeded: bool) -> io::Result<()> {
    if succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// A child that inherited the browser's pipes would hold the port open.
fn keep_streams_from_children() {
    for stream in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle()] {
        // SAFETY: the call only changes a flag, and fails harmlessly on a missing handle.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// In no job of ours. It also leaves the job in which Firefox starts a host. A job that forbids that fails the first try.
pub fn spawn_detached(mut command: Command) -> io::Result<Child> {
    keep_streams_from_children();
    let flags = Threading::CREATE_NO_WINDOW | Threading::CREATE_NEW_PROCESS_GROUP;
    let outside_any_job = command.creation_flags(flags | Threading::CREATE_BREAKAWAY_FROM_JOB).spawn();
    outside_any_job.or_else(|_| command.creation_flags(flags).spawn())
}

pub fn spawn(mut command: Command, leftovers: Leftovers) -> io::Result<(Child, Members)> {
    keep_streams_from_children();
    let spare = if leftovers == Leftovers::None { job::JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK } else { 0 };
    let members = Members { job: new_job(job::JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | spare)? };
    // A child that asks to leave its job would fail to start. This one it may leave, and it lands in the one above:
    // so it runs, and still cannot outlive a stop.
    let inner = new_job(job::JOB_OBJECT_LIMIT_BREAKAWAY_OK | spare)?;

    // Suspended, so that it starts nothing before it is in the jobs.
    let mut child = command.creation_flags(Threading::CREATE_SUSPENDED | Threading::CREATE_NO_WINDOW).spawn()?;
    let process = child.as_raw_handle();
    // SAFETY: all the handles are open.
    let started = check(unsafe {
        [&members.job, &inner].iter().all(|job| job::AssignProcessToJobObject(job.as_raw_handle(), process) != 0)
            && NtResumeProcess(process) >= 0
    });
    if let Err(error) = started {
        child.kill()?;
        return Err(error);
    }
    Ok((child, members))
}

fn new_job(flags: u32) -> io::Result<OwnedHandle> {
    // SAFETY: both arguments may be null.
    let handle = unsafe { job::CreateJobObjectW(ptr::null(), ptr::null()) };
    check(!handle.is_null())?;
    // SAFETY: the handle is new and ours alone.
    let owned = unsafe { OwnedHandle::from_raw_handle(handle) };
    let mut limits = job::JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = flags;
    let class = job::JobObjectExtendedLimitInformation;
    let size = mem::size_of_val(&limits) as u32;
    // SAFETY: the pointer and size describe `limits`.
    check(unsafe { job::SetInformationJobObject(handle, class, (&raw const limits).cast(), size) } != 0)?;
    Ok(owned)
}

pub fn wait(child: &mut Child) -> io::Result<ExitStatus> {
    child.wait()
}

impl Members {
    pub fn any_alive(&mut self) -> bool {
        let mut counts = job::JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let class = job::JobObjectBasicAccountingInformation;
        let size = mem::size_of_val(&counts) as u32;
        // SAFETY: the pointer and size describe `counts`.
        let answered = unsafe {
            job::QueryInformationJobObject(
                self.job.as_raw_handle(),
                class,
                (&raw mut counts).cast(),
                size,
                ptr::null_mut(),
            )
        };
        answered == 0 || counts.ActiveProcesses > 0
    }

    /// The living members, as they are now.
    pub fn table(&mut self) -> Vec<Member> {
        windows_members::members(&self.job)
    }

    pub fn terminate_command(&self, processes: &[Member]) {
        self.kill_command(processes);
    }

    pub fn kill_command(&self, processes: &[Member]) {
        for process in processes {
            windows_members::kill(&self.job, process);
        }
    }

    /// Windows has no polite signal for a process without a console.
    pub fn terminate(&self) {
        self.kill();
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { job::TerminateJobObject(self.job.as_raw_handle(), 1) };
    }
}

/// Calls `stop` on another thread at the first Ctrl-C or Ctrl-Break, or when the console closes.
pub fn on_stop_signal(stop: impl FnOnce() + Send + 'static) -> io::Result<()> {
    static STOP: Mutex<Option<Box<dyn FnOnce() + Send>>> = Mutex::new(None);
    unsafe extern "system" fn handle(_event: u32) -> i32 {
        // 1 says that the event is handled, and 0 leaves it to Windows.
        let Some(stop) = lock(&STOP).take() else { return 0 };
        stop();
        1
    }
    *lock(&STOP) = Some(Box::new(stop));
    // SAFETY: `handle` has the signature that Windows calls, and lasts as long as the process.
    check(unsafe { Console::SetConsoleCtrlHandler(Some(handle), 1) } != 0)
}

/// Windows' anonymous pipes always block, so all input goes through the queue's thread.
pub struct Input(PipeWriter);

impl Input {
    pub fn new(pipe: PipeWriter) -> Self {
        Self(pipe)
    }

    pub fn write_now(&mut self, _bytes: &[u8]) -> usize {
        0
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }
}

/// Stdout without the standard library's line buffer.
pub fn raw_stdout() -> io::Result<File> {
    Ok(io::stdout().as_handle().try_clone_to_owned()?.into())
}

/// Returns once the other end of stdin has closed, even if unread input remains.
pub fn wait_for_stdin_hangup() {
    loop {
        let mut status = Default::default();
        let mut pipe = FILE_PIPE_LOCAL_INFORMATION::default();
        let stdin = io::stdin().as_raw_handle();
        let size = mem::size_of_val(&pipe) as u32;
        // SAFETY: the pointer and size describe `pipe`.
        let outcome = unsafe {
            NtQueryInformationFile(stdin, &mut status, (&raw mut pipe).cast(), size, FilePipeLocalInformation)
        };
        if outcome >= 0 && pipe.NamedPipeState != FILE_PIPE_CONNECTED_STATE {
            return;
        }
        thread::sleep(HANGUP_POLL);
    }
}

#[cfg(test)]
mod tests {
    use std::{env, process::Stdio};

    use super::*;

    const ROLE: &str = "DEXLY_TEST_ROLE";

    fn this_test_as(role: &str) -> Command {
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg("a_child_that_breaks_away").env(ROLE, role).stdout(Stdio::null());
        command
    }

    #[test]
    fn a_child_that_breaks_away_starts_and_is_still_ended() {
        match env::var(ROLE).as_deref() {
            Ok("agent") => {
                drop(this_test_as("command").creation_flags(Threading::CREATE_BREAKAWAY_FROM_JOB).spawn().unwrap())
            }
            Ok(_) => thread::sleep(Duration::from_secs(600)),
            Err(_) => {
                let (mut agent, mut members) = spawn(this_test_as("agent"), Leftovers::All).unwrap();
                assert!(agent.wait().unwrap().success());
                thread::sleep(Duration::from_secs(1));
                assert!(members.any_alive());
                members.kill();
                thread::sleep(Duration::from_secs(1));
                assert!(!members.any_alive());
            }
        }
    }
}
