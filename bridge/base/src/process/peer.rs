//! A child that speaks JSON lines: its input, its output, and how it ends.

use std::{
    fmt,
    io::{self, Read},
    process::ExitStatus,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use super::{
    commands::{RunningCommand, StillRunning},
    inbox::{Inbox, Lane},
    launch::Commands,
    os::Input,
    sync::lock,
    tail::{Tail, last_lines},
    transport::{Running, Started},
};
use crate::wire::{
    line::{Line, LineReader},
    output::{self, Event, LINE_LIMIT},
    payload,
};

/// For a child to end by itself once its stdin has closed. OpenCode needs up to 0.6 s.
const EXIT_GRACE: Duration = Duration::from_millis(600);
/// For a child that has closed its stdout or stdin to end by itself.
const BROKEN_PIPE_GRACE: Duration = Duration::from_millis(200);
/// After the child's end, a pipe that stays silent this long is held by someone else.
const SILENCE: Duration = Duration::from_millis(100);
/// A child that takes no input for this long, while more waits than its inbox holds, is stopped: the sender can do
/// nothing else meanwhile, not even hear a request to disconnect.
pub const STALL_LIMIT: Duration = Duration::from_secs(30);
const READ_SIZE: usize = 64 * 1024;
const OUTPUT_POLL: Duration = Duration::from_millis(2);

/// Receives a peer's output on a thread of its own. A slow listener slows the peer.
pub trait Listener: Send + 'static {
    fn event(&mut self, peer: &Arc<Peer>, event: Event<'_>);
    /// All that has been read has been passed on; the next read may wait.
    fn caught_up(&mut self) {}
    /// The peer ended without being asked to. Nothing follows.
    fn exited(&mut self, exit: Exit);
}

#[derive(Debug)]
pub struct Exit {
    /// `None` if it could not be ended.
    pub status: Option<ExitStatus>,
    /// The end of its stderr, redacted.
    pub stderr: String,
    /// What it was stopped for, if it did not end by itself.
    fault: Option<String>,
}

impl Exit {
    pub fn last_lines(&self) -> String {
        last_lines(&self.stderr)
    }

    pub fn signal(&self) -> Option<i32> {
        #[cfg(unix)]
        return self.status.as_ref().and_then(std::os::unix::process::ExitStatusExt::signal);
        #[cfg(windows)]
        None
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(fault) = &self.fault {
            return write!(out, "{fault}, and was stopped");
        }
        match self.status {
            Some(status) => write!(out, "{status}"),
            None => Ok(()),
        }
    }
}

pub struct Peer {
    child: Arc<dyn Running>,
    inbox: Inbox,
    /// Locked only during a read, so that a stop can take it from a stalled listener.
    stdout: Mutex<Option<Box<dyn Read + Send>>>,
    stderr: Tail,
    stall_limit: Duration,
    life: Mutex<Life>,
    output: Mutex<Output>,
}

#[derive(PartialEq)]
enum Life {
    Running,
    /// We stopped it for this fault. That is still reported as its own end.
    Stuck(String),
    /// Its owner is stopping it, and hears of no exit.
    Stopping,
}

/// What the output thread is doing. If two values that were read in turn are equal, it has not moved in between.
#[derive(Clone, Copy, PartialEq)]
enum Output {
    Reading { reads: u64 },
    PassingOn { reads: u64 },
    Ended,
}

impl Peer {
    pub fn attach(started: Started, listener: impl Listener, stall_limit: Duration) -> Arc<Self> {
        let peer = Arc::new(Self {
            child: started.child,
            inbox: Inbox::new(Input::new(started.stdin)),
            stdout: Mutex::new(Some(started.stdout)),
            stderr: started.stderr,
            stall_limit,
            life: Mutex::new(Life::Running),
            output: Mutex::new(Output::PassingOn { reads: 0 }),
        });
        let listener = Arc::new(Mutex::new(Some(listener)));

        let this = Arc::clone(&peer);
        thread::spawn(move || {
            this.inbox.deliver();
            this.end_if_cut_off();
        });
        let this = Arc::clone(&peer);
        let output_listener = Arc::clone(&listener);
        thread::spawn(move || {
            this.read_output(&output_listener);
            *lock(&this.output) = Output::Ended;
            this.end_if_cut_off();
        });
        let this = Arc::clone(&peer);
        thread::spawn(move || this.report_exit(&listener));
        peer
    }

    /// Queues a message, and waits while the peer is far behind.
    pub fn send(&self, message: &str) {
        self.wait_for_room(Lane::Traffic);
        self.enqueue(Lane::Traffic, message);
    }

    /// Like `send`, for a listener: it does not wait behind other senders.
    pub fn answer(&self, message: &str) {
        self.wait_for_room(Lane::Answers);
        self.enqueue(Lane::Answers, message);
    }

    /// The first half of `send`, for a caller that must not wait while it holds a lock. `enqueue` is the second.
    pub fn wait_for_room(&self, lane: Lane) {
        while !self.inbox.wait_for_room(lane, self.stall_limit) {
            // A peer that waits for us to take its output is not stuck, unless we wait for it to take our answers first.
            if matches!(lane, Lane::Answers) || matches!(self.output(), Output::Reading { .. }) {
                self.stop_for(format!("it read no input for {} s", self.stall_limit.as_secs()));
            }
        }
    }

    /// Stops the peer. Its listener is told of the exit, with `fault` as the cause.
    pub fn stop_for(&self, fault: String) {
        let mut life = lock(&self.life);
        if *life == Life::Running {
            *life = Life::Stuck(fault);
        }
        drop(life);
        self.child.stop();
        self.inbox.close();
    }

    /// Stays the same while the peer writes nothing. `None` while its output waits for us.
    pub fn silence_mark(&self) -> Option<u64> {
        if let Output::Reading { reads } = self.output() { Some(reads) } else { None }
    }

    pub fn enqueue(&self, lane: Lane, message: &str) {
        self.inbox.enqueue(lane, payload::to_line(message));
    }

    /// Its last output and the report of its exit may still be on their way.
    pub fn has_ended(&self) -> bool {
        self.child.wait(Duration::ZERO).is_some()
    }

    /// Ends the child's descendants that have one of `marks` in their environment.
    pub fn stop_marked(&self, marks: &[String]) {
        self.child.stop_marked(marks);
    }

    /// Ends those of `commands` that run in Codex's sandbox, and lets that tidy up.
    pub fn end_sandboxed(&self, commands: Commands<'_>) {
        self.child.end_sandboxed(commands);
    }

    /// The commands that the child has started for its user, and that still run. It reads the table of processes.
    pub fn commands(&self) -> Vec<RunningCommand> {
        self.child.commands()
    }

    /// Ends one of `commands`, if it still runs, and waits for that.
    pub fn stop_command(&self, id: &str) -> Result<(), StillRunning> {
        self.child.stop_command(id)
    }

    /// Closes stdin, then terminates, then kills, in about a second at most. Output is read throughout.
    pub fn stop(&self) {
        *lock(&self.life) = Life::Stopping;
        self.child.record_descendants();
        self.child.end_sandboxed(Commands::All);
        self.inbox.close();
        let rounds = EXIT_GRACE.div_duration_f32(SILENCE).ceil() as u32;
        for _ in 0..rounds {
            let before = self.output();
            if self.child.wait(SILENCE).is_some() {
                break;
            }
            let is_listener_stalled = matches!(before, Output::PassingOn { .. }) && before == self.output();
            if is_listener_stalled {
                self.discard_output();
            }
        }
        self.child.stop();
        self.wait_for_output(SILENCE);
    }

    fn output(&self) -> Output {
        *lock(&self.output)
    }

    fn is_stopping(&self) -> bool {
        *lock(&self.life) == Life::Stopping
    }

    /// Codex does not exit while it has output that nobody reads.
    fn discard_output(&self) {
        if let Some(mut stdout) = self.stdout.try_lock().ok().and_then(|mut stdout| stdout.take()) {
            thread::spawn(move || io::copy(&mut stdout, &mut io::sink()));
        }
    }

    fn read_output(self: &Arc<Self>, listener: &Mutex<Option<impl Listener>>) {
        let mut lines = LineReader::new(LINE_LIMIT);
        let mut buffer = vec![0; READ_SIZE];
        for reads in 1.. {
            *lock(&self.output) = Output::Reading { reads };
            let Some(read) = lock(&self.stdout).as_mut().map(|stdout| stdout.read(&mut buffer)) else { return };
            *lock(&self.output) = Output::PassingOn { reads };
            let mut listener = lock(listener);
            let Some(listener) = listener.as_mut() else { return };
            let mut emit = |line: Line<'_>| output::events(line, &mut |event| listener.event(self, event));
            match read {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => {
                    lines.end_line(&mut emit);
                    return listener.caught_up();
                }
                Ok(length) => lines.feed(&buffer[..length], &mut emit),
            }
            listener.caught_up();
        }
    }

    /// A peer that lives on without one of its pipes would be a silent hang.
    fn end_if_cut_off(&self) {
        if !self.is_stopping() && self.child.wait(BROKEN_PIPE_GRACE).is_none() {
            self.child.stop();
        }
    }

    fn report_exit(&self, listener: &Mutex<Option<impl Listener>>) {
        let status = self.child.wait(Duration::MAX);
        self.inbox.close();
        if self.is_stopping() {
            return;
        }
        self.child.stop();
        self.wait_for_output(Duration::MAX);
        let fault = if let Life::Stuck(fault) = &*lock(&self.life) { Some(fault.clone()) } else { None };
        let exit = Exit { status, stderr: self.stderr.finish(), fault };
        if let Some(mut listener) = lock(listener).take()
            && !self.is_stopping()
        {
            listener.exited(exit);
        }
    }

    /// Waits until the output has ended or fallen silent, for `limit` at most.
    fn wait_for_output(&self, limit: Duration) {
        let mut waited = Duration::ZERO;
        let mut silent_for = Duration::ZERO;
        let mut latest = self.output();
        while latest != Output::Ended && silent_for < SILENCE && waited < limit {
            thread::sleep(OUTPUT_POLL);
            waited += OUTPUT_POLL;
            let earlier = latest;
            latest = self.output();
            let is_in_the_same_read = latest == earlier && matches!(latest, Output::Reading { .. });
            silent_for = if is_in_the_same_read { silent_for + OUTPUT_POLL } else { Duration::ZERO };
        }
    }
}
