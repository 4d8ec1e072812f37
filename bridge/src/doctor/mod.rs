//! `dexly doctor`: checks the install and the agents, and changes neither.

mod browsers;
mod install;
mod policy;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    privacy::Scrubber,
    setup::{Progress, exchange, launcher, machine::Machine, os::NODE_ARCH, version},
};

const REPAIR: &str = "Run `dexly install`.";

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
    Browser,
    Policy,
    Host,
    Agent,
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
    fn ok(self, message: impl Into<String>) -> Check {
        Check { subject: self, status: Status::Ok, message: message.into(), fix: None }
    }

    fn note(self, message: impl Into<String>, fix: impl Into<String>) -> Check {
        Check { status: Status::Note, ..self.problem(message, fix) }
    }

    fn problem(self, message: impl Into<String>, fix: impl Into<String>) -> Check {
        Check { subject: self, status: Status::Problem, message: message.into(), fix: Some(fix.into()) }
    }
}

pub fn examine(machine: &Machine, progress: Progress<'_>) -> Report {
    let mut checks = Vec::new();
    let state = install::check(machine, &mut checks);
    browsers::check(machine, &mut checks);
    policy::check(machine, &mut checks);
    if let Some(state) = state {
        progress("Starting the host as a browser would");
        match exchange::health(machine, &launcher::for_browsers(machine, &state.active)) {
            Err(error) => checks.push(Subject::Host.problem(format!("{error:#}"), REPAIR)),
            Ok(health) => {
                checks.push(
                    Subject::Host
                        .ok(format!("Host {} answered a health request, with a bare PATH", health.host_version)),
                );
                checks.extend(health.agents.into_iter().map(|agent| {
                    let found = format!(
                        "{} {}",
                        agent.label,
                        agent.version.as_deref().unwrap_or(if agent.installed {
                            "of unknown version"
                        } else {
                            "is absent"
                        })
                    );
                    agent.reason.map_or_else(|| Subject::Agent.ok(&found), |reason| Subject::Agent.note(&found, reason))
                }));
            }
        }
    }
    let scrubber = Scrubber::new(&machine.variables).hiding(machine.identity(), "~");
    for check in &mut checks {
        check.message = scrubber.text(&check.message);
        check.fix = check.fix.as_deref().map(|fix| scrubber.text(fix));
    }
    Report {
        format_version: 1,
        version: version::current().to_owned(),
        platform: format!("{}-{NODE_ARCH}", machine.os.node_name()),
        healthy: checks.iter().all(|check| check.status != Status::Problem),
        checks,
    }
}
