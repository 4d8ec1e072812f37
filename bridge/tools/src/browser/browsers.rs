//! One client's way to whichever browser has its share.

use std::{
    collections::BTreeMap,
    io,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::Result;
use dexly_base::{
    machine::layout::Layout,
    process::{self, lock, random_token},
};
use dexly_schema::tools::{PipeAnswer, SocketClient, SocketRequest};
use serde::Deserialize;
use serde_json::Value;

use super::{connection::Connection, server::shortened, socket};
use crate::tool::Answer;

/// For all the browsers to answer a probe.
const PROBE_LIMIT: Duration = Duration::from_secs(3);

/// The schema's `BrowserStanding`, from the worst to the best.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    None,
    Panel,
    Offer,
    Mine,
}

/// Why no browser can be asked, in words for the model.
#[derive(Debug, thiserror::Error)]
pub enum Unreachable {
    #[error(
        "no browser is running. Ask the user to start theirs, open the Dexly panel beside the page, and choose \"Share this tab\""
    )]
    NoBrowser,
    #[error(
        "a browser is running, but the Dexly panel is not open. Ask the user to open it beside the page, and choose \"Share this tab\""
    )]
    NoPanel,
    #[error(
        "the browser's socket cannot be reached: {0}. Run `dexly browser` as the browser's user, outside any sandbox"
    )]
    Socket(io::Error),
}

pub struct Browsers {
    sockets: PathBuf,
    client: Mutex<SocketClient>,
    /// By the socket's file. All stay open, since a browser takes the end of one for the end of the client.
    connections: Mutex<BTreeMap<PathBuf, Arc<Connection>>>,
}

impl Browsers {
    /// It connects to nothing until it is used.
    pub fn new(layout: &Layout, chat: Option<String>, folder: Option<String>) -> Self {
        let client = SocketClient { id: random_token(), chat, name: None, folder };
        Self { sockets: layout.browser_sockets(), client: Mutex::new(client), connections: Mutex::default() }
    }

    pub fn set_client_name(&self, name: &str) {
        lock(&self.client).name = Some(name.to_owned());
    }

    pub(super) fn call(&self, tool: &str, input: Value, must_stop: &dyn Fn() -> bool) -> Result<Answer> {
        let connections = self.connect()?;
        let chosen = if connections.len() == 1 { 0 } else { best(&connections).map_or(0, |(index, _)| index) };
        anyhow::ensure!(!must_stop(), "the call has ended");
        let request = connections[chosen].start(|id| SocketRequest::Call { id, tool: tool.to_owned(), input })?;
        let PipeAnswer { text, image, is_error, .. } = request.wait(must_stop)?;
        Ok(Answer { text, image, is_error })
    }

    /// The best that any browser says of this client, or `None` if none answers.
    pub fn probe(&self) -> Result<Option<Standing>, Unreachable> {
        Ok(best(&self.connect()?).map(|(_, standing)| standing))
    }

    /// At least one connection, the newest browser's first.
    fn connect(&self) -> Result<Vec<Arc<Connection>>, Unreachable> {
        let client = shortened(lock(&self.client).clone());
        let mut connections = lock(&self.connections);
        connections.retain(|_, connection| connection.is_open());
        let mut failure = None;
        for file in socket::newest_first(&self.sockets) {
            if connections.contains_key(&file) {
                continue;
            }
            match Connection::open(&file, &client) {
                Ok(connection) => {
                    connections.insert(file, Arc::new(connection));
                }
                Err(error) if socket::is_abandoned(&error) => {}
                Err(error) => failure = Some(error),
            }
        }
        if !connections.is_empty() {
            return Ok(connections.values().rev().cloned().collect());
        }
        Err(match failure {
            Some(error) => Unreachable::Socket(error),
            None if process::is_browser_running() => Unreachable::NoPanel,
            None => Unreachable::NoBrowser,
        })
    }
}

/// The position and the answer of the first browser that gives the best one.
fn best(connections: &[Arc<Connection>]) -> Option<(usize, Standing)> {
    let deadline = Instant::now() + PROBE_LIMIT;
    let probes: Vec<_> = connections.iter().map(|browser| browser.start(|id| SocketRequest::Probe { id })).collect();
    let mut best = None;
    for (index, probe) in probes.into_iter().enumerate() {
        let Ok(answer) = probe.and_then(|probe| probe.wait(&|| Instant::now() > deadline)) else { continue };
        let Ok(standing) = Standing::deserialize(Value::from(answer.text)) else { continue };
        if best.is_none_or(|(_, so_far)| standing > so_far) {
            best = Some((index, standing));
        }
        if standing == Standing::Mine {
            break;
        }
    }
    best
}
