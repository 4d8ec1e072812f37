//! Between Codex's types and ACP's. Pure: values in, values out.

pub mod input;
pub mod mode;
pub mod options;
pub mod permission;
mod tool_call;
pub mod updates;

#[cfg(test)]
mod tests;

use std::time::{Duration, SystemTime};

use dexly_schema::{acp::SessionInfo, codex::Thread};
use serde_json::{Map, Value};

/// Our key in ACP's `_meta`. docs/acp.md lists what stands under it.
pub const META_KEY: &str = "dexly";
const TITLE_LIMIT: usize = 200;

pub fn meta(ours: Value) -> Option<Map<String, Value>> {
    Some(Map::from_iter([(META_KEY.to_owned(), ours)]))
}

pub fn session_info(thread: Thread) -> SessionInfo {
    let title =
        thread.name.unwrap_or(thread.preview).lines().next().map(|line| line.chars().take(TITLE_LIMIT).collect());
    let seconds = u32::try_from(thread.updated_at).ok().map(|seconds| Duration::from_secs(seconds.into()));
    let updated_at =
        seconds.map(|seconds| humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + seconds).to_string());
    SessionInfo { title, updated_at, ..SessionInfo::new(thread.cwd.into(), thread.id.into()) }
}
