//! How the agent did on each rule.

use std::collections::BTreeMap;

use dexly_codegen::junit::{self, Case, Outcome};
use serde::Serialize;

use super::Options;
use crate::{
    check::output::{Format, counted, indented},
    rules::{Policy, Rule, Severity},
    schemas::Protocol,
};

/// Of one rule. The rest are only counted.
const DETAIL_LIMIT: usize = 5;
const TRIED_IN_ACP: [Rule; 17] = [
    Rule::Handshake,
    Rule::ProtocolVersion,
    Rule::MethodNotFound,
    Rule::IgnoreNotification,
    Rule::InvalidParams,
    Rule::ErrorCode,
    Rule::NewSession,
    Rule::IdleCancel,
    Rule::AdvertisedMethod,
    Rule::EmptyList,
    Rule::PromptTurn,
    Rule::UnknownToolCall,
    Rule::CancelledTurn,
    Rule::UpdateAfterCancel,
    Rule::RefuseUnknownSession,
    Rule::LoadReplay,
    Rule::ReplayOnResume,
];
const TRIED_IN_CODEX: [Rule; 13] = [
    Rule::Handshake,
    Rule::RefuseUninitialized,
    Rule::RefuseSecondInitialize,
    Rule::MethodNotFound,
    Rule::IgnoreNotification,
    Rule::InvalidParams,
    Rule::RefuseUnknownThread,
    Rule::NewThread,
    Rule::CompletedTurn,
    Rule::TurnOrder,
    Rule::ItemOrder,
    Rule::InterruptedTurn,
    Rule::ResumeThread,
];
/// Any message of the agent could break these.
const WATCHED: [Rule; 9] = [
    Rule::Schema,
    Rule::JsonRpc,
    Rule::OnlyMessages,
    Rule::WrongSender,
    Rule::Unanswered,
    Rule::UnexpectedResponse,
    Rule::DuplicateId,
    Rule::UnknownMethod,
    Rule::UnknownField,
];
const WATCHED_IN_ACP: [Rule; 4] =
    [Rule::AbsolutePath, Rule::NotAdvertised, Rule::UnknownSession, Rule::DuplicateSession];

pub struct Report {
    agent: String,
    protocol: Protocol,
    policy: Policy,
    /// Why the probe could not be run.
    pub error: Option<String>,
    states: BTreeMap<Rule, State>,
}

/// A failure replaces either of the others, and a pass replaces a skip.
enum State {
    Skipped(String),
    Passed,
    Failed(Vec<String>),
}

#[derive(Serialize)]
struct JsonReport<'a> {
    conforms: bool,
    agent: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    rules: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    rule: Rule,
    status: &'static str,
    summary: String,
    details: Vec<String>,
    source: String,
    #[serde(skip)]
    hint: Option<String>,
}

impl Report {
    pub(super) fn new(options: &Options, policy: &Policy) -> Self {
        // Without its arguments, which may hold a key.
        let agent = options.command.first().map(|program| program.display().to_string()).unwrap_or_default();
        Self { agent, protocol: options.protocol(), policy: policy.clone(), error: None, states: BTreeMap::new() }
    }

    pub fn of_error(options: &Options, error: String) -> Self {
        Self { error: Some(error), ..Self::new(options, &Policy::default()) }
    }

    fn watched(&self) -> Vec<Rule> {
        if self.protocol == Protocol::Codex { WATCHED.to_vec() } else { [&WATCHED[..], &WATCHED_IN_ACP].concat() }
    }

    pub(super) fn pass(&mut self, rule: Rule) {
        if !matches!(self.states.get(&rule), Some(State::Failed(_))) {
            self.states.insert(rule, State::Passed);
        }
    }

    /// Until the checker finds otherwise.
    pub(super) fn pass_what_the_checker_sees(&mut self) {
        for rule in self.watched() {
            self.pass(rule);
        }
    }

    pub(super) fn fail(&mut self, rule: Rule, detail: String) {
        match self.states.get_mut(&rule) {
            Some(State::Failed(details)) => details.push(detail),
            _ => {
                self.states.insert(rule, State::Failed(vec![detail]));
            }
        }
    }

    pub(super) fn skip(&mut self, rule: Rule, reason: &str) {
        self.states.entry(rule).or_insert_with(|| State::Skipped(reason.to_owned()));
    }

    pub(super) fn skip_the_rest(&mut self, reason: &str) {
        let tried: &[Rule] = if self.protocol == Protocol::Codex { &TRIED_IN_CODEX } else { &TRIED_IN_ACP };
        for rule in tried.iter().copied().chain(self.watched()) {
            self.skip(rule, reason);
        }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |(rule, state): (&Rule, &State)| {
            let (status, mut details) = match state {
                State::Passed => ("pass", Vec::new()),
                State::Skipped(reason) => ("skip", vec![reason.clone()]),
                State::Failed(details) if self.policy.allow.contains(rule) => ("allowed", details.clone()),
                State::Failed(details) if rule.severity() == Severity::Notice && !self.policy.strict => {
                    ("notice", details.clone())
                }
                State::Failed(details) => ("fail", details.clone()),
            };
            if details.len() > DETAIL_LIMIT {
                let rest = details.split_off(DETAIL_LIMIT).len();
                details.push(format!("and {rest} more"));
            }
            Row {
                rule: *rule,
                status,
                summary: rule.summary(),
                details,
                source: rule.source(self.protocol),
                hint: self.hint(*rule),
            }
        };
        self.states.iter().map(row).collect()
    }

    /// A newer agent has what the pinned schema lacks.
    fn hint(&self, rule: Rule) -> Option<String> {
        let family = if self.protocol == Protocol::Codex { "codex" } else { "acp" };
        let depends_on_version = [Rule::Schema, Rule::UnknownField, Rule::UnknownMethod].contains(&rule);
        depends_on_version
            .then(|| format!("If the agent is of another version, name that with --schema {family}@VERSION"))
    }

    pub fn passes(&self) -> bool {
        self.error.is_none() && self.rows().iter().all(|row| row.status != "fail")
    }

    pub fn render(&self, format: Format) -> String {
        let rows = self.rows();
        match format {
            Format::Json => indented(&JsonReport {
                conforms: self.passes(),
                agent: &self.agent,
                error: self.error.as_deref(),
                rules: rows,
            }),
            Format::Junit => {
                let error = self.error.iter().map(|error| Case {
                    name: self.agent.clone(),
                    outcome: Outcome::Error,
                    text: format!("error: {error}\n"),
                });
                junit::render(
                    "dexly-conformance",
                    "probe",
                    &rows.iter().map(Row::case).chain(error).collect::<Vec<_>>(),
                )
            }
            // The error is on stderr.
            Format::Text if self.error.is_some() => String::new(),
            Format::Text => {
                let count = |status| rows.iter().filter(|row| row.status == status).count();
                let totals = format!(
                    "{} passed, {} failed, {}, {} allowed, {} skipped",
                    count("pass"),
                    count("fail"),
                    counted(count("notice"), "notice"),
                    count("allowed"),
                    count("skip"),
                );
                rows.iter().map(Row::text).chain([format!("{}: {totals}\n", self.agent)]).collect()
            }
        }
    }
}

impl Row {
    fn text(&self) -> String {
        let Self { rule, status, summary, details, source, hint } = self;
        match *status {
            "pass" => format!("{status:7} {rule}\n"),
            "skip" => format!("{status:7} {rule}: {}\n", details.concat()),
            _ => {
                let lines: String =
                    details.iter().chain(hint).chain([source]).map(|line| format!("          {line}\n")).collect();
                format!("{status:7} {rule}: Expected: {summary}\n{lines}")
            }
        }
    }

    fn case(&self) -> Case {
        let outcome = match self.status {
            "fail" => Outcome::Failed,
            "skip" => Outcome::Skipped,
            _ => Outcome::Passed,
        };
        Case { name: self.rule.to_string(), outcome, text: self.text() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_field_is_told_from_the_rule_and_gets_a_hint() {
        let states = [(Rule::UnknownField, State::Failed(vec!["/a is not in the schema".into()]))].into();
        let report =
            Report { agent: "a".into(), protocol: Protocol::Codex, policy: Policy::default(), error: None, states };
        let text = report.render(Format::Text);
        assert!(text.starts_with("notice  unknown-field: Expected: The schema has the field\n"), "{text}");
        assert!(text.contains("--schema codex@VERSION\n"), "{text}");
    }
}
