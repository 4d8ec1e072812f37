//! The five tools. Their inputs are in `schema/bridge.schema.json`, since the extension gets them as they are.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{arguments, browsers::Browsers};
use crate::tool::{Call, Tool, describe};

/// Codex and OpenCode give up on a call after 60 s.
const CALL_LIMIT: Duration = Duration::from_secs(55);

struct BrowserTool {
    name: &'static str,
    definition: &'static str,
    only_looks: bool,
}

const TOOLS: &[BrowserTool] = &[
    BrowserTool { name: "look", definition: "LookInput", only_looks: true },
    BrowserTool { name: "act", definition: "ActInput", only_looks: false },
    BrowserTool { name: "logs", definition: "LogsInput", only_looks: true },
    BrowserTool { name: "screenshot", definition: "ScreenshotInput", only_looks: true },
    BrowserTool { name: "evaluate", definition: "EvaluateInput", only_looks: false },
];

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../../schema/bridge.schema.json")).expect("the build has read it")
});

pub(super) fn all_tools(browsers: &Arc<Browsers>) -> Vec<Tool> {
    TOOLS.iter().map(|tool| tool.bind(browsers)).collect()
}

/// Those that change nothing in the tab.
pub fn looking_tools(browsers: &Arc<Browsers>) -> Vec<Tool> {
    TOOLS.iter().filter(|tool| tool.only_looks).map(|tool| tool.bind(browsers)).collect()
}

pub fn looking_tool_names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().filter(|tool| tool.only_looks).map(|tool| tool.name)
}

/// The arguments as the extension gets them.
pub(super) fn checked_arguments(name: &str, input: Value) -> Result<Value> {
    let tool = TOOLS.iter().find(|tool| tool.name == name).context("there is no such tool")?;
    arguments::check(tool.schema(), input).with_context(|| format!("the arguments do not fit `{name}`"))
}

impl BrowserTool {
    fn schema(&self) -> &'static Value {
        &SCHEMA["$defs"][self.definition]
    }

    fn bind(&'static self, browsers: &Arc<Browsers>) -> Tool {
        let browsers = Arc::clone(browsers);
        let handler = move |call: &Call| {
            let arguments = checked_arguments(self.name, call.input.clone())?;
            browsers.call(self.name, arguments, &|| call.has_ended())
        };
        Tool {
            description: describe(self.name, self.schema()),
            is_read_only: self.only_looks,
            deadline: CALL_LIMIT,
            handler: Arc::new(handler),
        }
    }
}
