//! A stored thread as an entry in the list of sessions.

use std::time::{Duration, SystemTime};

use dexly_schema::{acp::SessionInfo, codex::Thread};

use super::input::GUARDS_MARK;

const TITLE_LIMIT: usize = 200;

pub fn session_info(thread: Thread) -> SessionInfo {
    let title = title_of(&thread);
    let updated_at = time(thread.updated_at);
    SessionInfo { title, updated_at, ..SessionInfo::new(thread.cwd.into(), thread.id.into()) }
}

/// Its name, or else the start of its first prompt.
pub fn title_of(thread: &Thread) -> Option<String> {
    title(thread.name.as_ref().unwrap_or(&thread.preview))
}

pub fn title(text: &str) -> Option<String> {
    text.trim()
        .lines()
        .find(|line| !line.starts_with(GUARDS_MARK))
        .map(|line| line.trim_end().chars().take(TITLE_LIMIT).collect())
}

pub fn time(unix_seconds: i64) -> Option<String> {
    let since_epoch = Duration::from_secs(u32::try_from(unix_seconds).ok()?.into());
    Some(humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since_epoch).to_string())
}
