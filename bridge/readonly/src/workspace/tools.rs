//! Answers the calls that an agent forwards, for the sessions that the guard has opened.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use dexly_base::{machine::Machine, process::lock, wire::rpc};
use serde::Deserialize;
use serde_json::json;

use super::{
    denials::DenialSource,
    read::{Attachment, attachment, read},
    search::Search,
    view::View,
};

const SEARCH_LIMIT: Duration = Duration::from_secs(20);

pub struct Tools {
    machine: Machine,
    denials: Option<Arc<dyn DenialSource>>,
    sessions: Mutex<HashMap<String, Arc<Open>>>,
}

struct Open {
    workspace: PathBuf,
    is_cancelled: AtomicBool,
}

#[derive(Deserialize)]
struct Request {
    session: String,
    #[serde(flatten)]
    call: Call,
}

/// Each agent keeps its own spelling of an input. Models send null or "" for one that they leave out.
#[derive(Deserialize)]
#[serde(tag = "tool", content = "input", rename_all = "lowercase")]
enum Call {
    Read {
        #[serde(rename = "filePath", alias = "file_path")]
        path: String,
        offset: Option<usize>,
        limit: Option<usize>,
    },
    Glob {
        pattern: String,
        path: Option<String>,
    },
    Grep {
        pattern: String,
        path: Option<String>,
        include: Option<String>,
    },
}

impl Tools {
    pub fn new(machine: Machine, denials: Option<Arc<dyn DenialSource>>) -> Self {
        Self { machine, denials, sessions: Mutex::default() }
    }

    /// The file that a prompt links to.
    pub fn attachment(&self, workspace: &Path, path: &Path) -> Result<Attachment> {
        attachment(&self.view(workspace)?, path)
    }

    fn view<'a>(&'a self, workspace: &'a Path) -> Result<View<'a>> {
        View::new(workspace, &self.machine, self.denials.as_deref())
    }

    pub fn open(&self, session: &str, workspace: PathBuf) {
        lock(&self.sessions)
            .insert(session.to_owned(), Arc::new(Open { workspace, is_cancelled: AtomicBool::new(false) }));
    }

    pub fn close(&self, session: &str) {
        self.set_cancelled(session, true);
        lock(&self.sessions).remove(session);
    }

    /// From a cancel until the next prompt, its searches stop, also those that still wait in the agent.
    pub fn set_cancelled(&self, session: &str, is_cancelled: bool) {
        if let Some(open) = lock(&self.sessions).get(session) {
            open.is_cancelled.store(is_cancelled, Relaxed);
        }
    }

    /// JSON for JSON: `{session, tool, input}` gets `{text}`, or `{error}` with the reason for the model.
    pub fn answer(&self, request: &str) -> String {
        match self.run(request) {
            Ok(text) => json!({ "text": text }),
            Err(error) => json!({ "error": format!("{error:#}") }),
        }
        .to_string()
    }

    fn run(&self, request: &str) -> Result<String> {
        let Request { session, call } = rpc::parse(request).context("the input does not fit the tool")?;
        let open = lock(&self.sessions).get(&session).cloned().context("this session has no workspace")?;
        let deadline = Instant::now() + SEARCH_LIMIT;
        let must_stop = || open.is_cancelled.load(Relaxed) || Instant::now() > deadline;
        let view = self.view(&open.workspace)?;
        let search = |start, files| Search { view: &view, start, files, must_stop: &must_stop };
        match &call {
            Call::Read { path, offset, limit } => {
                read(&view, path, offset.unwrap_or(1), limit.filter(|limit| *limit > 0))
            }
            Call::Glob { pattern, path } => search(path.as_deref().unwrap_or("."), pattern).glob(),
            Call::Grep { pattern, path, include } => {
                search(path.as_deref().unwrap_or("."), include.as_deref().unwrap_or_default()).grep(pattern)
            }
        }
    }
}
