//! Starts the host's threads, and ends them.

use std::{
    io::Read,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use dexly_base::{
    machine::{Machine, log::Log, version},
    process::{Spawner, Transport},
    recorder::Recorder,
    wire::frame::{self, FrameReader},
};

use super::{
    browser::BrowserSocket,
    control::Control,
    events::{Command, Event, Ordered, Reservation},
    incoming::Dispatcher,
    jobs::Limits,
    port::Port,
    review::Reviews,
    router::Router,
};

/// For the control loop to obey the last frames. One that takes longer may be waiting for a browser that does not read.
const LAST_FRAMES_GRACE: Duration = Duration::from_millis(100);

/// Serves the port until it closes or a signal arrives, and asks the agent to stop. The caller must then call
/// `process::stop_all` and exit, since a thread may still be reading.
pub fn serve(machine: Machine, transport: Transport, spawn: Spawner, limits: Limits) -> Result<()> {
    let (stop, stop_causes) = mpsc::channel();
    let stop_on_signal = stop.clone();
    transport.on_stop(move |cause| stop_on_signal.send(cause).unwrap_or_default())?;

    let log = Log::new(&machine.layout);
    log.record(format_args!("host {} started", version::current()));
    let recorder = Recorder::start(&machine, log.clone()).unwrap_or_else(|_| {
        log.record("the recording could not be started");
        None
    });
    let port = Arc::new(Port::new(transport.output, stop.clone(), log, recorder));
    let machine = Arc::new(machine);
    let router = Arc::new(Router::default());
    let (events, event_queue) = mpsc::channel();

    let socket = Arc::new(BrowserSocket::default());
    let reviews = Arc::new(Reviews::new(Arc::clone(&machine), Arc::clone(&port)));
    let dispatcher = Dispatcher::new(
        Arc::clone(&machine),
        Arc::clone(&port),
        Arc::clone(&router),
        Arc::clone(&socket),
        Arc::clone(&reviews),
        events.clone(),
    );
    let input = transport.input;
    thread::spawn(move || {
        read_frames(input, dispatcher);
        stop.send("port closed")
    });

    let control = Control {
        machine,
        port: Arc::clone(&port),
        router: Arc::clone(&router),
        events: events.clone(),
        spawn,
        limits,
    };
    let (report_finished, finished) = mpsc::channel();
    thread::spawn(move || {
        control.run(&event_queue);
        report_finished.send(())
    });

    let cause = stop_causes.recv()?;
    let deadline = Instant::now() + limits.close;
    socket.close();
    reviews.cancel_snapshots();
    let reservation = Reservation { _pending: router.add_pending_command(), _backlog_share: None };
    drop(events.send(Event::Ordered(Ordered { command: Command::Close, reservation })));
    if finished.recv_timeout(LAST_FRAMES_GRACE).is_err() {
        if let Some(connection) = router.connection() {
            thread::spawn(move || connection.peer.stop());
        }
        let _finished_or_late = finished.recv_timeout(limits.close.saturating_sub(LAST_FRAMES_GRACE));
    }
    reviews.wait_until(deadline);
    if let Some(recorder) = &port.recorder {
        recorder.finish();
    }
    port.log.record(format_args!("host stopped: {cause}"));
    Ok(())
}

/// Returns when the input ends or breaks.
fn read_frames(input: impl Read, mut dispatcher: Dispatcher) {
    let mut frames = FrameReader::new(input, frame::INCOMING_LIMIT);
    while let Ok(Some(frame)) = frames.read() {
        dispatcher.handle(frame);
    }
}
