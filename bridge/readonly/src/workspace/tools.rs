//! The tools that the model gets in this profile. Every agent is offered all of `TOOLS`, and none that writes.
//!
//! Models send null or "" for an input that they leave out.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use dexly_schema::tools::{GlobInput, GrepInput, ReadInput};
use dexly_tools::{Call, Tool, parse_input};

use super::{read, search::Search, workspaces::Workspaces};

/// From a call's arrival. A search that takes longer answers with what it has found.
const SEARCH_LIMIT: Duration = Duration::from_secs(20);
/// After that, for the search to give that answer.
const REPORT_LIMIT: Duration = Duration::from_secs(5);

struct WorkspaceTool {
    name: &'static str,
    /// In `schema/tools.schema.json`.
    definition: &'static str,
    handler: fn(&Workspaces, &Call) -> Result<String>,
}

const TOOLS: &[WorkspaceTool] = &[
    WorkspaceTool { name: "read", definition: "ReadInput", handler: read },
    WorkspaceTool { name: "glob", definition: "GlobInput", handler: glob },
    WorkspaceTool { name: "grep", definition: "GrepInput", handler: grep },
];

pub fn tools(workspaces: &Arc<Workspaces>) -> Vec<Tool> {
    let bind = |tool: &'static WorkspaceTool| {
        let workspaces = Arc::clone(workspaces);
        let handler = move |call: &Call| (tool.handler)(&workspaces, call);
        Tool::from_schema(tool.name, tool.definition, SEARCH_LIMIT + REPORT_LIMIT, handler)
    };
    TOOLS.iter().map(bind).collect()
}

pub fn tool_names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|tool| tool.name)
}

fn read(workspaces: &Workspaces, call: &Call) -> Result<String> {
    // DeepSeek Harness's models know the file's input by this name.
    let mut input = call.input.clone();
    if let Some(file) = input.get("file_path").cloned() {
        input["filePath"] = file;
    }
    let ReadInput { file_path, offset, limit } = parse_input(&input)?;
    let offset = usize::try_from(offset.unwrap_or(1)).ok().context("`offset` cannot be negative")?;
    let limit = usize::try_from(limit.unwrap_or(0)).ok().context("`limit` cannot be negative")?;
    let session = workspaces.session(&call.session)?;
    read::read(&workspaces.view(&session.workspace)?, &file_path, offset, (limit > 0).then_some(limit))
}

fn glob(workspaces: &Workspaces, call: &Call) -> Result<String> {
    let GlobInput { pattern, path } = parse_input(&call.input)?;
    search(workspaces, call, path.as_deref(), &pattern, |search| search.glob())
}

fn grep(workspaces: &Workspaces, call: &Call) -> Result<String> {
    let GrepInput { pattern, path, include } = parse_input(&call.input)?;
    search(workspaces, call, path.as_deref(), &include.unwrap_or_default(), |search| search.grep(&pattern))
}

fn search(
    workspaces: &Workspaces,
    call: &Call,
    start: Option<&str>,
    files: &str,
    run: impl FnOnce(Search<'_>) -> Result<String>,
) -> Result<String> {
    let session = workspaces.session(&call.session)?;
    let view = workspaces.view(&session.workspace)?;
    let must_stop = || session.is_cancelled || call.has_ended() || Instant::now() + REPORT_LIMIT > call.deadline;
    run(Search { view: &view, start: start.unwrap_or("."), files, must_stop: &must_stop })
}
