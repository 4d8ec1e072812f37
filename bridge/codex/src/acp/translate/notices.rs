//! Notices, for a client that shows them and for one that does not.

use dexly_schema::{
    acp::{self, NoticeSeverity, SessionUpdate},
    codex::RateLimitSnapshot,
};

use super::reports;
use crate::app_server::{Notice, RecentNotices, Severity};

/// Shares of a rate limit, in percent, at which the user is told.
const THRESHOLDS: [i32; 3] = [100, 90, 75];

/// A notice for each window that has passed another threshold.
pub fn of_limits(limits: &RateLimitSnapshot, recent_notices: &mut RecentNotices) -> Vec<Notice> {
    let mut notices = Vec::new();
    for window in limits.primary.iter().chain(&limits.secondary) {
        let Some(threshold) = THRESHOLDS.iter().find(|threshold| window.used_percent >= **threshold) else { continue };
        // By the hour, since the time of the reset wanders by seconds.
        let period = window.resets_at.map(|seconds| seconds / 3600);
        let key = format!("{:?} {:?} {period:?} {threshold}", limits.limit_id, window.window_duration_mins);
        if recent_notices.is_news(key) {
            notices.push(Notice::warning(reports::window(window), None));
        }
    }
    notices
}

pub fn update(Notice { severity, title, detail }: Notice) -> Option<SessionUpdate> {
    let severity = match severity {
        Severity::Info => NoticeSeverity::Info(acp::Info::Info),
        Severity::Warning => NoticeSeverity::Warning(acp::Warning::Warning),
    };
    Some(SessionUpdate::Notice(acp::Notice { description: detail, ..acp::Notice::new(severity, title.parse().ok()?) }))
}

/// A quotation, so that it does not read as the model's words.
pub fn markdown(notice: &Notice) -> String {
    let label = if notice.severity == Severity::Warning { "**Warning:** " } else { "" };
    format!("> {label}{}", notice.line().replace('\n', "\n> "))
}
