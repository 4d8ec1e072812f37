//! A child and all of its descendants.

use std::{
    io,
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak, mpsc},
    thread,
    time::{Duration, Instant},
};

use super::{
    commands::{Member, RunningCommand, StillRunning, Tracker},
    launch::{Launch, Leftovers, random_token},
    os,
    sync::lock,
};
use crate::privacy::Scrubber;

/// Between the polite signal and the kill.
const TERMINATE_GRACE: Duration = Duration::from_millis(350);
/// A process stuck in the kernel outlives any signal.
const KILL_LIMIT: Duration = Duration::from_millis(150);
const POLL: Duration = Duration::from_millis(5);
/// For a single command, between the polite signal and the kill.
const COMMAND_GRACE: Duration = Duration::from_millis(700);
/// For a killed command to be gone. A large one takes a while to give its memory back.
const COMMAND_KILL_LIMIT: Duration = Duration::from_secs(3);
const COMMAND_POLL: Duration = Duration::from_millis(20);

/// `None` once the process is ending and may start nothing more.
static RUNNING: Mutex<Option<Vec<Weak<Tree>>>> = Mutex::new(Some(Vec::new()));

pub struct Tree {
    members: Mutex<os::Members>,
    commands: Mutex<Tracker>,
    status: Mutex<Option<ExitStatus>>,
    exited: Condvar,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Pipes {
    fn take_from(child: &mut Child) -> Self {
        Self {
            stdin: child.stdin.take().expect("stdin is piped"),
            stdout: child.stdout.take().expect("stdout is piped"),
            stderr: child.stderr.take().expect("stderr is piped"),
        }
    }
}

impl Tree {
    pub fn spawn(launch: &Launch) -> io::Result<(Arc<Self>, Pipes)> {
        let mut command = Command::new(&launch.program);
        command.args(&launch.args).env_clear().envs(&launch.env).current_dir(&launch.cwd);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(confinement) = &launch.confinement {
            confinement.apply(&mut command)?;
        }
        #[cfg(unix)]
        os::end_with_us(&mut command, launch);
        let leftovers = launch.leftovers;
        let scrubber = Scrubber::new(&launch.env);
        let (report, started) = mpsc::sync_channel(1);
        // Linux signals the child when the thread that started it ends, so this thread also waits for it.
        thread::Builder::new().spawn(move || match Self::start(command, leftovers, scrubber) {
            Err(error) => drop(report.send(Err(error))),
            Ok((tree, mut child)) => {
                let pipes = Pipes::take_from(&mut child);
                drop(report.send(Ok((Arc::clone(&tree), pipes))));
                let status = os::wait(&mut child).expect("only this thread waits for the child");
                *lock(&tree.status) = Some(status);
                tree.exited.notify_all();
            }
        })?;
        started.recv().map_err(io::Error::other)?
    }

    fn start(command: Command, leftovers: Leftovers, scrubber: Scrubber) -> io::Result<(Arc<Self>, Child)> {
        let mut running = lock(&RUNNING);
        let running = running.as_mut().ok_or_else(|| io::Error::other("dexly is stopping"))?;
        let (child, members) = os::spawn(command, leftovers)?;
        let tree = Arc::new(Self {
            members: Mutex::new(members),
            commands: Mutex::new(Tracker::new(child.id(), random_token(), scrubber)),
            status: Mutex::new(None),
            exited: Condvar::new(),
        });
        running.retain(|tree| tree.strong_count() > 0);
        running.push(Arc::downgrade(&tree));
        Ok((tree, child))
    }

    /// The child's own exit status, if it ends in time.
    pub fn wait(&self, limit: Duration) -> Option<ExitStatus> {
        let waited = self.exited.wait_timeout_while(lock(&self.status), limit, |status| status.is_none());
        let (status, _timeout) = waited.unwrap_or_else(PoisonError::into_inner);
        *status
    }

    /// Notes the descendants while they can still be traced through their parents.
    pub fn record_descendants(&self) {
        lock(&self.members).any_alive();
    }

    /// Kills the descendants that have one of `marks` in their environment. Those that still have a parent get a moment
    /// in which that can end them, and tidy up.
    #[cfg(unix)]
    pub fn stop_marked(&self, marks: &[String]) {
        let started = Instant::now();
        let mut known = Default::default();
        loop {
            let spares_children = started.elapsed() < TERMINATE_GRACE;
            lock(&self.members).kill_marked(marks, spares_children, &mut known);
            if known.is_empty() || started.elapsed() > TERMINATE_GRACE + KILL_LIMIT {
                return;
            }
            thread::sleep(POLL);
        }
    }

    /// Ends those of `commands` that run in Codex's sandbox, and lets that tidy up.
    #[cfg(target_os = "linux")]
    pub fn end_sandboxed(&self, commands: super::Commands<'_>) {
        let helpers = lock(&self.members).sandbox_helpers(commands);
        super::sandboxes::end(helpers);
    }

    /// The commands that the child has started for its user, and that still run.
    pub fn commands(&self) -> Vec<RunningCommand> {
        self.current_commands().commands()
    }

    /// Terminates one of `commands`, then kills it. Returns once all its processes are gone.
    pub fn stop_command(&self, id: &str) -> Result<(), StillRunning> {
        let processes = self.current_commands().processes_of(id);
        lock(&self.members).terminate_command(&processes);
        if self.wait_for_command(id, COMMAND_GRACE, |_| {}).is_ok() {
            return Ok(());
        }
        self.wait_for_command(id, COMMAND_KILL_LIMIT, |processes| lock(&self.members).kill_command(processes))
    }

    /// `each_round` gets the processes that are left.
    fn wait_for_command(&self, id: &str, limit: Duration, each_round: impl Fn(&[Member])) -> Result<(), StillRunning> {
        let started = Instant::now();
        loop {
            // Taken first, so that however late this thread runs, it gives up only on what it saw after the limit.
            let is_late = started.elapsed() > limit;
            let processes = self.current_commands().processes_of(id);
            if processes.is_empty() {
                return Ok(());
            }
            each_round(&processes);
            if is_late {
                return Err(StillRunning);
            }
            thread::sleep(COMMAND_POLL);
        }
    }

    fn current_commands(&self) -> MutexGuard<'_, Tracker> {
        let mut tracker = lock(&self.commands);
        let table = lock(&self.members).table();
        tracker.update(&table);
        tracker
    }

    /// Terminates whatever is left, then kills it.
    pub fn stop(&self) {
        let mut members = lock(&self.members);
        if !members.any_alive() {
            return;
        }
        #[cfg(target_os = "linux")]
        super::sandboxes::end(members.sandbox_helpers(super::Commands::All));
        members.terminate();
        let mut started = Instant::now();
        while members.any_alive() && started.elapsed() < TERMINATE_GRACE {
            thread::sleep(POLL);
        }
        // Counted anew, so that however late this thread runs, the kill is sent.
        started = Instant::now();
        while members.any_alive() {
            members.kill();
            if started.elapsed() >= KILL_LIMIT {
                break;
            }
            thread::sleep(POLL);
        }
    }
}

/// Stops every child at once, and lets no new one start. Call it before the process exits.
pub fn stop_all() {
    let running = lock(&RUNNING).take().unwrap_or_default();
    thread::scope(|scope| {
        for tree in running.iter().filter_map(Weak::upgrade) {
            scope.spawn(move || tree.stop());
        }
    });
}
