//! The streams that a server and its agent run on: real ones, or a test's own.

use std::{
    io::{self, PipeWriter, Read, Write},
    process::ExitStatus,
    sync::Arc,
    thread,
    time::Duration,
};

use super::{
    commands::{RunningCommand, StillRunning},
    launch::{Commands, Launch},
    os,
    tail::Tail,
    tree::Tree,
};

/// After a hang-up, for what is still in the pipe to be handled.
const HANGUP_GRACE: Duration = Duration::from_millis(150);

/// A server's side of its client's connection.
pub struct Transport {
    pub input: Box<dyn Read + Send>,
    pub output: Box<dyn Write + Send>,
    is_stdio: bool,
}

impl Transport {
    pub fn stdio() -> io::Result<Self> {
        Ok(Self { input: Box::new(io::stdin()), output: Box::new(os::raw_stdout()?), is_stdio: true })
    }

    pub fn new(input: impl Read + Send + 'static, output: impl Write + Send + 'static) -> Self {
        Self { input: Box::new(input), output: Box::new(output), is_stdio: false }
    }

    /// Calls `stop` with the cause on a signal or a hang-up. A reader that waits for room cannot see its input end.
    pub fn on_stop(&self, stop: impl Fn(&'static str) + Clone + Send + 'static) -> io::Result<()> {
        if !self.is_stdio {
            return Ok(());
        }
        let signalled = stop.clone();
        thread::spawn(move || {
            os::wait_for_stdin_hangup();
            thread::sleep(HANGUP_GRACE);
            stop("port closed");
        });
        os::on_stop_signal(move || signalled("signal"))
    }
}

/// A child and all that it has started.
pub trait Running: Send + Sync {
    /// The child's own exit status, if it ends in time.
    fn wait(&self, limit: Duration) -> Option<ExitStatus>;
    /// Notes the descendants while they can still be traced through their parents.
    fn record_descendants(&self);
    /// Terminates whatever is left, then kills it.
    fn stop(&self);
    /// Ends the descendants that have one of `marks`, each a `NAME=VALUE`, in their environment.
    fn stop_marked(&self, _marks: &[String]) {}
    /// Ends those of `commands` that run in Codex's sandbox, and lets that tidy up.
    fn end_sandboxed(&self, _commands: Commands<'_>) {}
    /// The commands that the child has started for its user, and that still run.
    fn commands(&self) -> Vec<RunningCommand> {
        Vec::new()
    }
    /// Ends one of `commands`, if it still runs.
    fn stop_command(&self, _id: &str) -> Result<(), StillRunning> {
        Ok(())
    }
}

/// A child that nobody listens to yet.
pub struct Started {
    pub child: Arc<dyn Running>,
    pub stdin: PipeWriter,
    pub stdout: Box<dyn Read + Send>,
    pub stderr: Tail,
}

impl Started {
    /// Runs `tidy` each time that the child and its descendants have been stopped.
    pub fn after_stop(self, tidy: impl Fn() + Send + Sync + 'static) -> Self {
        Self { child: Arc::new(Tidied { child: self.child, tidy }), ..self }
    }
}

struct Tidied<F> {
    child: Arc<dyn Running>,
    tidy: F,
}

impl<F: Fn() + Send + Sync> Running for Tidied<F> {
    fn wait(&self, limit: Duration) -> Option<ExitStatus> {
        self.child.wait(limit)
    }

    fn record_descendants(&self) {
        self.child.record_descendants();
    }

    fn stop(&self) {
        self.child.stop();
        (self.tidy)();
    }

    fn stop_marked(&self, marks: &[String]) {
        self.child.stop_marked(marks);
    }

    fn end_sandboxed(&self, commands: Commands<'_>) {
        self.child.end_sandboxed(commands);
    }

    fn commands(&self) -> Vec<RunningCommand> {
        self.child.commands()
    }

    fn stop_command(&self, id: &str) -> Result<(), StillRunning> {
        self.child.stop_command(id)
    }
}

/// `spawn`, or a test's stand-in for it.
pub type Spawner = Arc<dyn Fn(&Launch) -> io::Result<Started> + Send + Sync>;

pub fn spawn(launch: &Launch) -> io::Result<Started> {
    let (child, pipes) = Tree::spawn(launch)?;
    let stdin = os::OwnedStream::from(pipes.stdin).into();
    Ok(Started { child, stdin, stdout: Box::new(pipes.stdout), stderr: Tail::drain(pipes.stderr, launch) })
}

impl Running for Tree {
    fn wait(&self, limit: Duration) -> Option<ExitStatus> {
        self.wait(limit)
    }

    fn record_descendants(&self) {
        self.record_descendants();
    }

    fn stop(&self) {
        self.stop();
    }

    fn commands(&self) -> Vec<RunningCommand> {
        self.commands()
    }

    fn stop_command(&self, id: &str) -> Result<(), StillRunning> {
        self.stop_command(id)
    }

    /// Windows does not show another process's environment.
    #[cfg(unix)]
    fn stop_marked(&self, marks: &[String]) {
        self.stop_marked(marks);
    }

    /// Elsewhere the sandbox makes nothing.
    #[cfg(target_os = "linux")]
    fn end_sandboxed(&self, commands: Commands<'_>) {
        self.end_sandboxed(commands);
    }
}
