//! Tells of a client's faults as they show, and remembers whether any fails the run.

use std::collections::HashSet;

use crate::{
    check::Finding,
    rules::{Policy, Severity},
};

/// Different notices that are told.
const NOTICE_LIMIT: usize = 1000;

pub struct Verdict<'a, Tell> {
    policy: &'a Policy,
    tell: Tell,
    told_notices: HashSet<String>,
    has_failed: bool,
}

impl<'a, Tell: FnMut(Severity, &str)> Verdict<'a, Tell> {
    pub fn new(policy: &'a Policy, tell: Tell) -> Self {
        Self { policy, tell, told_notices: HashSet::new(), has_failed: false }
    }

    pub fn fail(&mut self, text: &str) {
        self.has_failed = true;
        (self.tell)(Severity::Violation, text);
    }

    pub fn add_findings(&mut self, findings: &[Finding]) {
        for finding in findings {
            if self.policy.fails_on(finding.rule) {
                self.fail(&describe(finding));
            } else if self.told_notices.len() < NOTICE_LIMIT && self.told_notices.insert(finding.sentence()) {
                (self.tell)(Severity::Notice, &describe(finding));
            }
        }
    }

    pub fn passes(&self) -> bool {
        !self.has_failed
    }
}

pub fn describe(finding: &Finding) -> String {
    format!("message {}: {} [{}]", finding.line, finding.sentence(), finding.rule)
}
