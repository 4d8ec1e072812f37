//! What `dexly doctor` finds.

use schemars::JsonSchema;
use serde::Serialize;

pub(super) const REPAIR: &str = "Run `dexly install`.";

/// Safe to paste into a bug report: the home folder is `~`, and it holds no secrets or account names.
#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Changes only when a field is removed or changes its meaning.
    pub format_version: u32,
    /// The dexly that made the report.
    pub version: String,
    /// As Node names it, such as `linux-x64`.
    pub platform: String,
    /// No check has the status `problem`.
    pub healthy: bool,
    pub checks: Vec<Check>,
}

#[derive(JsonSchema, Serialize)]
pub struct Check {
    pub subject: Subject,
    pub status: Status,
    pub message: String,
    /// What to do. Every problem has one.
    pub fix: Option<String>,
}

#[derive(Clone, Copy, JsonSchema, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    State,
    Binary,
    Launcher,
    Manifest,
    Panel,
    Browser,
    Policy,
    Host,
    Agent,
    BrowserTools,
    Confinement,
}

#[derive(Clone, Copy, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Ok,
    /// Worth knowing, and the install works.
    Note,
    Problem,
}

impl Subject {
    pub(super) fn ok(self, message: impl Into<String>) -> Check {
        Check { subject: self, status: Status::Ok, message: message.into(), fix: None }
    }

    pub(super) fn note(self, message: impl Into<String>, fix: impl Into<String>) -> Check {
        Check { status: Status::Note, ..self.problem(message, fix) }
    }

    pub(super) fn problem(self, message: impl Into<String>, fix: impl Into<String>) -> Check {
        Check { subject: self, status: Status::Problem, message: message.into(), fix: Some(fix.into()) }
    }
}
