//! The native-messaging host: one browser port, at most one agent.
//!
//! The port's thread reads frames and queues agent traffic. The agent's thread writes its output straight to the
//! port. Anything slow runs on a thread of its own, so neither direction waits for the other or for a request.

mod connection;
mod failure;
mod guarded;
mod incoming;
mod outgoing;
mod port;
mod recorder;
mod requests;
mod workers;

use std::{
    io,
    sync::{Arc, Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;

use self::{connection::Connection, incoming::Dispatcher, port::Port, recorder::Recorder, workers::Workers};
use crate::{
    process::{self, lock},
    setup::{log::Log, machine::Machine, version},
    wire::frame::{self, FrameReader},
};

/// After a hang-up, for the frames that are still in the pipe to be handled.
const HANGUP_GRACE: Duration = Duration::from_millis(150);
/// For the agent and the replies that are under way to finish by themselves.
const WORK_GRACE: Duration = Duration::from_millis(700);

struct Host {
    machine: Machine,
    log: Log,
    port: Port,
    recorder: Option<Arc<Recorder>>,
    connection: Mutex<Option<Arc<Connection>>>,
    workers: Workers,
}

/// Serves the port on stdin and stdout until it closes or a signal arrives, then stops every child.
/// Chrome kills the host 2 s after closing the port; the graces here and in `process` add up to less than 1.5 s.
/// The caller must then exit, since a thread may still be reading stdin.
pub fn serve(machine: Machine) -> Result<()> {
    let (stop, stopped) = mpsc::channel();
    let log = Log::new(&machine.layout);
    let recorder = Recorder::start(&machine, log.clone())
        .inspect_err(|_| log.record("the recording could not be started"))
        .ok()
        .flatten()
        .map(Arc::new);
    let port = Port::new(process::raw_stdout()?, stop.clone(), recorder.clone());
    let host =
        Arc::new(Host { machine, log, port, recorder, connection: Mutex::new(None), workers: Workers::default() });

    let (reader, input_ended) = (Arc::clone(&host), stop.clone());
    let signalled = stop.clone();
    process::on_stop_signal(move || signalled.send("signal").unwrap_or_default())?;
    host.log.record(format_args!("host {} started", version::current()));
    thread::spawn(move || {
        let (mut frames, mut dispatcher) =
            (FrameReader::new(io::stdin().lock(), frame::INCOMING_LIMIT), Dispatcher::new(reader));
        while let Ok(Some(frame)) = frames.read() {
            dispatcher.handle(frame);
        }
        input_ended.send("port closed")
    });
    // The reader cannot see the end of input while it waits for an agent that has stopped reading.
    thread::spawn(move || {
        process::wait_for_stdin_hangup();
        thread::sleep(HANGUP_GRACE);
        stop.send("port closed")
    });

    let cause = stopped.recv()?;
    let connection = lock(&host.connection).clone();
    thread::scope(|scope| {
        let agent = scope.spawn(|| connection.map(|connection| connection.peer.stop()));
        let started = Instant::now();
        while (!agent.is_finished() || !host.workers.are_idle()) && started.elapsed() < WORK_GRACE {
            thread::sleep(Duration::from_millis(1));
        }
        process::stop_all();
    });
    host.recorder.iter().for_each(|recorder| recorder.finish());
    host.log.record(format_args!("host stopped: {cause}"));
    Ok(())
}
