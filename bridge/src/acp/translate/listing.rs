//! A stored thread as an entry in the list of sessions.

use std::time::{Duration, SystemTime};

use dexly_schema::{acp::SessionInfo, codex::Thread};

const TITLE_LIMIT: usize = 200;

pub fn session_info(thread: Thread) -> SessionInfo {
    let title =
        thread.name.unwrap_or(thread.preview).lines().next().map(|line| line.chars().take(TITLE_LIMIT).collect());
    let seconds = u32::try_from(thread.updated_at).ok().map(|seconds| Duration::from_secs(seconds.into()));
    let updated_at =
        seconds.map(|seconds| humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + seconds).to_string());
    SessionInfo { title, updated_at, ..SessionInfo::new(thread.cwd.into(), thread.id.into()) }
}
