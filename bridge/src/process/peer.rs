//! A child that speaks JSON lines: its input, its output, and how it ends.

use std::{
    fmt,
    io::{self, Read},
    process::{ChildStdout, ExitStatus},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use super::{
    Launch,
    inbox::{Inbox, Lane},
    lock,
    tail::Tail,
    tree::Tree,
};
use crate::wire::line::{Event, LINE_LIMIT, LineReader};

/// For a child to end by itself once its stdin has closed. OpenCode needs up to 0.6 s.
const EXIT_GRACE: Duration = Duration::from_millis(600);
/// For a child that has closed its stdout or stdin to end by itself.
const BROKEN_PIPE_GRACE: Duration = Duration::from_millis(200);
/// After the child's end, a pipe that stays silent this long is held by someone else.
const SILENCE: Duration = Duration::from_millis(100);
/// A child that takes no input for this long, while more waits than its inbox holds, is stopped: the sender can do
/// nothing else meanwhile, not even hear a request to disconnect.
const STALL_LIMIT: Duration = Duration::from_secs(30);
const READ_SIZE: usize = 64 * 1024;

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
    was_stuck: bool,
}

impl Exit {
    pub fn last_lines(&self) -> String {
        super::tail::last_lines(&self.stderr)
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
        if self.was_stuck {
            return write!(out, "it read no input for {} s, and was stopped", STALL_LIMIT.as_secs());
        }
        self.status.map_or(Ok(()), |status| write!(out, "{status}"))
    }
}

pub struct Peer {
    tree: Arc<Tree>,
    inbox: Inbox,
    /// Locked only during a read, so that a stop can take it from a stalled listener.
    stdout: Mutex<Option<ChildStdout>>,
    stderr: Tail,
    is_stopping: AtomicBool,
    was_stuck: AtomicBool,
    has_ended: AtomicBool,
    /// Odd while the output thread waits in a read.
    reads: AtomicU64,
    output_thread: Mutex<Option<JoinHandle<()>>>,
}

impl Peer {
    pub fn start(launch: &Launch, listener: impl Listener) -> io::Result<Arc<Self>> {
        let (tree, pipes) = Tree::spawn(launch)?;
        let peer = Arc::new(Self {
            tree,
            inbox: Inbox::default(),
            stdout: Mutex::new(Some(pipes.stdout)),
            stderr: Tail::drain(pipes.stderr, launch),
            is_stopping: AtomicBool::new(false),
            was_stuck: AtomicBool::new(false),
            has_ended: AtomicBool::new(false),
            reads: AtomicU64::new(0),
            output_thread: Mutex::new(None),
        });
        let listener = Arc::new(Mutex::new(Some(listener)));

        let this = Arc::clone(&peer);
        thread::spawn(move || {
            this.inbox.deliver(pipes.stdin);
            this.end_if_cut_off();
        });
        let (this, shared) = (Arc::clone(&peer), Arc::clone(&listener));
        *lock(&peer.output_thread) = Some(thread::spawn(move || this.read_output(&shared)));
        let this = Arc::clone(&peer);
        thread::spawn(move || this.report_exit(&listener));
        Ok(peer)
    }

    /// Queues a line, and waits while the peer is far behind.
    pub fn send(&self, line: Vec<u8>) {
        self.wait_for_room(Lane::Traffic);
        self.enqueue(Lane::Traffic, line);
    }

    /// Like `send`, for a listener: it does not wait behind other senders.
    pub fn answer(&self, line: Vec<u8>) {
        self.wait_for_room(Lane::Answers);
        self.enqueue(Lane::Answers, line);
    }

    /// The halves of `send`, for a caller that must not wait while it holds a lock.
    pub fn wait_for_room(&self, lane: Lane) {
        while !self.inbox.wait_for_room(lane, STALL_LIMIT) {
            // One that waits for us to take its output is not stuck.
            if !self.reads.load(SeqCst).is_multiple_of(2) {
                self.was_stuck.store(true, SeqCst);
                self.tree.stop();
            }
        }
    }

    pub fn enqueue(&self, lane: Lane, line: Vec<u8>) {
        self.inbox.enqueue(lane, line);
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(SeqCst)
    }

    /// Closes stdin, then terminates, then kills, in about a second at most. Output is read throughout.
    pub fn stop(&self) {
        self.is_stopping.store(true, SeqCst);
        self.tree.survey();
        self.inbox.close();
        for _ in 0..EXIT_GRACE.div_duration_f32(SILENCE).ceil() as u32 {
            let reads = self.reads.load(SeqCst);
            if self.tree.wait(SILENCE).is_some() {
                break;
            }
            if reads.is_multiple_of(2) && reads == self.reads.load(SeqCst) {
                self.discard_output();
            }
        }
        self.tree.stop();
        self.wait_for_output(|waited| waited >= SILENCE);
    }

    /// Codex does not exit while it has output that nobody reads.
    fn discard_output(&self) {
        if let Some(mut stdout) = self.stdout.try_lock().ok().and_then(|mut stdout| stdout.take()) {
            thread::spawn(move || io::copy(&mut stdout, &mut io::sink()));
        }
    }

    fn read_output(self: &Arc<Self>, listener: &Mutex<Option<impl Listener>>) {
        let (mut lines, mut buffer) = (LineReader::new(LINE_LIMIT), vec![0; READ_SIZE]);
        loop {
            self.reads.fetch_add(1, SeqCst);
            let Some(read) = lock(&self.stdout).as_mut().map(|stdout| stdout.read(&mut buffer)) else { return };
            self.reads.fetch_add(1, SeqCst);
            let mut listener = lock(listener);
            let Some(listener) = listener.as_mut() else { return };
            let mut emit = |event: Event<'_>| listener.event(self, event);
            match read {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => {
                    lines.end_line(&mut emit);
                    break listener.caught_up();
                }
                Ok(length) => lines.feed(&buffer[..length], &mut emit),
            }
            listener.caught_up();
        }
        self.end_if_cut_off();
    }

    /// A peer that lives on without one of its pipes would be a silent hang.
    fn end_if_cut_off(&self) {
        if !self.is_stopping.load(SeqCst) && self.tree.wait(BROKEN_PIPE_GRACE).is_none() {
            self.tree.stop();
        }
    }

    fn report_exit(&self, listener: &Mutex<Option<impl Listener>>) {
        let status = self.tree.wait(Duration::MAX);
        self.inbox.close();
        if self.is_stopping.load(SeqCst) {
            return;
        }
        self.tree.stop();
        self.wait_for_output(|_| false);
        let exit = Exit { status, stderr: self.stderr.finish(), was_stuck: self.was_stuck.load(SeqCst) };
        self.has_ended.store(true, SeqCst);
        if let Some(mut listener) = lock(listener).take().filter(|_| !self.is_stopping.load(SeqCst)) {
            listener.exited(exit);
        }
    }

    /// Waits until the output has ended or fallen silent, or `give_up` says so.
    fn wait_for_output(&self, give_up: impl Fn(Duration) -> bool) {
        const STEP: Duration = Duration::from_millis(2);
        let (mut waited, mut silent, mut reads) = (Duration::ZERO, Duration::ZERO, 0);
        while lock(&self.output_thread).as_ref().is_some_and(|thread| !thread.is_finished())
            && silent < SILENCE
            && !give_up(waited)
        {
            thread::sleep(STEP);
            let earlier = std::mem::replace(&mut reads, self.reads.load(SeqCst));
            silent = if reads == earlier && reads % 2 == 1 { silent + STEP } else { Duration::ZERO };
            waited += STEP;
        }
    }
}
