//! Starts the host's threads, and ends them.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use anyhow::Result;
use dexly_base::{
    machine::{Machine, log::Log, version},
    process::{Spawner, Transport},
    recorder::Recorder,
    wire::frame::{self, FrameReader},
};

use super::{
    connection::Switchboard,
    control::Control,
    events::{Command, Event, Ordered},
    incoming::Dispatcher,
    jobs::Limits,
    port::Port,
};

/// For the control loop to obey the last frames. One that takes longer may be waiting for a browser that does not read.
const LAST_FRAMES_GRACE: Duration = Duration::from_millis(100);

/// Serves the port until it closes or a signal arrives, and asks the agent to stop. The caller must then call
/// `process::stop_all` and exit, since a thread may still be reading.
pub fn serve(machine: Machine, transport: Transport, spawn: Spawner, limits: Limits) -> Result<()> {
    let ((stop, stopped), (events, heard)) = (mpsc::channel(), mpsc::channel());
    let (signalled, input_ended) = (stop.clone(), stop.clone());
    transport.on_stop(move |cause| signalled.send(cause).unwrap_or_default())?;
    let log = Log::new(&machine.layout);
    log.record(format_args!("host {} started", version::current()));
    let recorder =
        Recorder::start(&machine, log.clone()).inspect_err(|_| log.record("the recording could not be started"));
    let port = Arc::new(Port::new(transport.output, stop, log, recorder.ok().flatten()));
    let (machine, board) = (Arc::new(machine), Arc::<Switchboard>::default());

    let mut dispatcher = Dispatcher::new(Arc::clone(&machine), Arc::clone(&port), Arc::clone(&board), events.clone());
    let mut frames = FrameReader::new(transport.input, frame::INCOMING_LIMIT);
    thread::spawn(move || {
        while let Ok(Some(frame)) = frames.read() {
            dispatcher.handle(frame);
        }
        input_ended.send("port closed")
    });
    let control =
        Control { machine, port: Arc::clone(&port), board: Arc::clone(&board), events: events.clone(), spawn, limits };
    let (done, finished) = mpsc::channel();
    thread::spawn(move || {
        control.run(&heard);
        done.send(())
    });

    let cause = stopped.recv()?;
    drop(events.send(Event::Ordered(Ordered { command: Command::Close, ticket: (board.detour(), None) })));
    if finished.recv_timeout(LAST_FRAMES_GRACE).is_err() {
        if let Some(connection) = board.connection() {
            thread::spawn(move || connection.peer.stop());
        }
        let _finished_or_late = finished.recv_timeout(limits.close.saturating_sub(LAST_FRAMES_GRACE));
    }
    if let Some(recorder) = &port.recorder {
        recorder.finish();
    }
    port.log.record(format_args!("host stopped: {cause}"));
    Ok(())
}
