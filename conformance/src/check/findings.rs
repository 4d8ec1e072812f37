//! What a check has found in one file.

use std::collections::HashMap;

use dexly_codegen::methods::Sender;
use serde::Serialize;

use crate::{
    rules::{Policy, Rule, Severity},
    schemas::Protocol,
    transcript::Sides,
};

/// Findings of one severity that are listed, and likewise errors. The rest are only counted.
const LISTED_LIMIT: usize = 1000;

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub rule: Rule,
    pub line: usize,
    pub method: String,
    /// Into the message.
    pub pointer: String,
    pub problem: String,
    /// A notice is listed once, at its first line.
    pub count: usize,
    pub source: String,
    #[serde(skip)]
    pub culprit: Sender,
}

/// The messages that came out of a replay as they went in.
#[derive(Default, Serialize)]
pub struct Relayed {
    pub to_agent: usize,
    pub to_client: usize,
}

#[derive(Serialize)]
pub struct Findings {
    pub file: String,
    pub protocol: Option<Protocol>,
    pub sides: Option<Sides>,
    pub messages: usize,
    pub violations: usize,
    pub notices: usize,
    /// Findings of the rules that the user accepts.
    pub allowed: usize,
    /// Lines that could not be checked, or 1 for a whole file.
    pub unusable: usize,
    pub errors: Vec<String>,
    #[serde(rename = "findings")]
    pub listed: Vec<Finding>,
    /// Only the rule `unchanged` was checked.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relayed: Option<Relayed>,
    #[serde(skip)]
    listed_notices: HashMap<(Sender, [String; 3]), usize>,
    #[serde(skip)]
    policy: Policy,
}

impl Findings {
    pub fn new(file: &str, policy: &Policy) -> Self {
        Self {
            file: file.to_owned(),
            protocol: None,
            sides: None,
            messages: 0,
            violations: 0,
            notices: 0,
            allowed: 0,
            unusable: 0,
            errors: Vec::new(),
            listed: Vec::new(),
            replayed: false,
            relayed: None,
            listed_notices: HashMap::new(),
            policy: policy.clone(),
        }
    }

    /// For a file of which nothing could be checked.
    pub fn of_error(file: &str, error: String) -> Self {
        let mut findings = Self::new(file, &Policy::default());
        findings.add_error(error);
        findings
    }

    /// Whether what could be read breaks the policy.
    pub fn fails(&self) -> bool {
        self.violations > 0 || self.policy.strict && self.notices > 0
    }

    pub fn passes(&self) -> bool {
        !self.fails() && self.unusable == 0
    }

    pub fn add_error(&mut self, error: String) {
        self.unusable += 1;
        self.errors.extend((self.unusable <= LISTED_LIMIT).then_some(error));
    }

    /// `describe` runs only for a finding that may be listed.
    pub fn add(&mut self, rule: Rule, describe: impl FnOnce() -> Finding) {
        if self.policy.allow.contains(&rule) {
            self.allowed += 1;
        } else if rule.severity() == Severity::Violation {
            self.violations += 1;
            self.listed.extend((self.violations <= LISTED_LIMIT).then(describe));
        } else {
            self.add_notice(describe());
        }
    }

    fn add_notice(&mut self, notice: Finding) {
        self.notices += 1;
        let any_index: Vec<_> = notice.pointer.split('/').filter(|part| part.parse::<usize>().is_err()).collect();
        let key = (notice.culprit, [notice.method.clone(), any_index.join("/"), notice.problem.clone()]);
        match self.listed_notices.get(&key) {
            Some(index) => self.listed[*index].count += 1,
            None if self.listed_notices.len() < LISTED_LIMIT => {
                self.listed_notices.insert(key, self.listed.len());
                self.listed.push(notice);
            }
            None => {}
        }
    }
}

impl Finding {
    /// Without its place and its rule.
    pub fn sentence(&self) -> String {
        let subject = if self.pointer.is_empty() { "the line" } else { &self.pointer };
        let method = if self.method.is_empty() { String::new() } else { format!("{}: ", self.method) };
        let times = if self.count > 1 { format!(" ({} times)", self.count) } else { String::new() };
        format!("{method}{subject} {}{times}", self.problem)
    }
}
