//! What a check has found in one file.

use std::collections::HashMap;

use serde::Serialize;

/// Findings of one severity that are listed. The rest are only counted.
const LISTED_LIMIT: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Violation,
    /// Fails only under `--strict`.
    Notice,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub line: usize,
    pub method: String,
    /// Into the entry's `message`.
    pub pointer: String,
    pub problem: String,
    /// A notice is listed once, at its first line.
    pub count: usize,
}

#[derive(Debug, Serialize)]
pub struct Findings {
    pub file: String,
    pub messages: usize,
    pub violations: usize,
    pub notices: usize,
    #[serde(rename = "findings")]
    pub listed: Vec<Finding>,
    #[serde(skip)]
    listed_notices: HashMap<[String; 3], usize>,
}

impl Finding {
    pub fn violation(line: usize, method: &str, pointer: impl Into<String>, problem: impl Into<String>) -> Self {
        Self {
            severity: Severity::Violation,
            line,
            method: method.to_owned(),
            pointer: pointer.into(),
            problem: problem.into(),
            count: 1,
        }
    }

    pub fn notice(line: usize, method: &str, pointer: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { severity: Severity::Notice, ..Self::violation(line, method, pointer, problem) }
    }

    /// A wrong request that was refused as wrong shows the receiver working.
    pub fn rejected(self) -> Self {
        Self { severity: Severity::Notice, problem: format!("{}; the request was rejected", self.problem), ..self }
    }
}

impl Findings {
    pub fn new(file: &str) -> Self {
        Self {
            file: file.to_owned(),
            messages: 0,
            violations: 0,
            notices: 0,
            listed: Vec::new(),
            listed_notices: HashMap::new(),
        }
    }

    pub fn passes(&self, is_strict: bool) -> bool {
        self.violations == 0 && !(is_strict && self.notices > 0)
    }

    pub fn add(&mut self, finding: Finding) {
        if finding.severity == Severity::Violation {
            self.violations += 1;
            return self.listed.extend((self.violations <= LISTED_LIMIT).then_some(finding));
        }
        self.notices += 1;
        let any_index =
            finding.pointer.split('/').filter(|part| part.parse::<usize>().is_err()).collect::<Vec<_>>().join("/");
        let key = [finding.method.clone(), any_index, finding.problem.clone()];
        match self.listed_notices.get(&key) {
            Some(index) => self.listed[*index].count += 1,
            None if self.listed_notices.len() < LISTED_LIMIT => {
                self.listed_notices.insert(key, self.listed.len());
                self.listed.push(finding);
            }
            None => {}
        }
    }
}

impl Extend<Finding> for Findings {
    fn extend<T: IntoIterator<Item = Finding>>(&mut self, findings: T) {
        findings.into_iter().for_each(|finding| self.add(finding));
    }
}
