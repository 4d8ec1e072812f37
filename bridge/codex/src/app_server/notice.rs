//! What a person is told beside the conversation.

use std::collections::VecDeque;

const MEMORY_LIMIT: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub severity: Severity,
    pub title: String,
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    Info,
    Warning,
}

/// What has been said lately, since Codex repeats some warnings with every turn.
#[derive(Default)]
pub struct RecentNotices(VecDeque<String>);

impl Notice {
    pub fn info(title: impl Into<String>, detail: Option<String>) -> Self {
        Self { severity: Severity::Info, title: title.into(), detail }
    }

    pub fn warning(title: impl Into<String>, detail: Option<String>) -> Self {
        Self { severity: Severity::Warning, title: title.into(), detail }
    }

    pub fn line(&self) -> String {
        match &self.detail {
            Some(detail) => format!("{} ({detail})", self.title),
            None => self.title.clone(),
        }
    }
}

impl RecentNotices {
    pub fn is_news(&mut self, key: String) -> bool {
        let is_news = !self.0.contains(&key);
        if is_news {
            self.0.truncate(MEMORY_LIMIT - 1);
            self.0.push_front(key);
        }
        is_news
    }
}
