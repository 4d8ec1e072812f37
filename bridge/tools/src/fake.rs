//! Small tools for the tests of the service and its transports.

use std::{
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use anyhow::{Result, bail};
use dexly_base::process::{fake::PATIENCE, lock};
use dexly_schema::tools::ToolDescription;
use serde_json::{Map, Value};

use crate::{Answer, Call, Tool, ToolService, parse_input};

pub const SHORT_DEADLINE: Duration = Duration::from_millis(50);
/// Longer than any test waits, so that it ends no call.
const LONG_DEADLINE: Duration = PATIENCE.saturating_mul(3);

/// What the handlers have done, and the means to let `stuck` return.
pub struct Handlers {
    events: mpsc::Receiver<String>,
    release: mpsc::Sender<()>,
}

impl Handlers {
    /// Such as `s started` or `s stopped`, where `s` is the call's session.
    pub fn next_event(&self) -> String {
        self.events.recv_timeout(PATIENCE).unwrap()
    }

    pub fn has_event(&self) -> bool {
        self.events.try_recv().is_ok()
    }

    pub fn release_one(&self) {
        self.release.send(()).unwrap();
    }
}

/// | Tool | Handler |
/// |---|---|
/// | `echo` | Returns its input's `text` |
/// | `fail` | Fails |
/// | `wait` | Runs until its call has ended |
/// | `stuck`, `late` | Ignore the end of their call until they are released. `late` has `SHORT_DEADLINE` |
pub fn service() -> (Arc<ToolService>, Handlers) {
    let (report, events) = mpsc::channel();
    let (release, released) = mpsc::channel();
    let released = Arc::new(Mutex::new(released));

    let stuck_report = report.clone();
    let stuck = move |call: &Call| {
        stuck_report.send(format!("{} started", call.session))?;
        lock(&released).recv()?;
        Ok("released".to_owned())
    };
    let wait = move |call: &Call| {
        report.send(format!("{} started", call.session))?;
        while !call.has_ended() {
            thread::sleep(Duration::from_millis(1));
        }
        report.send(format!("{} stopped", call.session))?;
        Ok("too late".to_owned())
    };
    let tools = vec![
        tool("echo", LONG_DEADLINE, |call| parse_input(&call.input["text"])),
        tool("fail", LONG_DEADLINE, |_| bail!("it broke")),
        tool("wait", LONG_DEADLINE, wait),
        tool("stuck", LONG_DEADLINE, stuck.clone()),
        tool("late", SHORT_DEADLINE, stuck),
    ];
    (Arc::new(ToolService::new(tools)), Handlers { events, release })
}

fn tool(name: &str, deadline: Duration, handler: impl Fn(&Call) -> Result<String> + Send + Sync + 'static) -> Tool {
    let description = ToolDescription {
        name: name.to_owned(),
        description: format!("The {name} tool"),
        input_schema: Map::from_iter([("type".to_owned(), Value::from("object"))]),
    };
    Tool { description, is_read_only: true, deadline, handler: Arc::new(move |call| handler(call).map(Answer::from)) }
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(work)
}
