//! The message that is being judged, and the way to report on it.

use dexly_codegen::methods::Sender;

use super::{Finding, Findings};
use crate::{
    json::printable,
    rules::Rule,
    schemas::{Protocol, Verdict},
};

pub struct Location<'a> {
    pub line: usize,
    /// Who is at fault for a finding.
    pub from: Sender,
    /// For a response, that of its request.
    pub method: &'a str,
    /// Points at the JSON-RPC message inside the transcript's.
    pub base: &'static str,
    pub protocol: Protocol,
    pub findings: &'a mut Findings,
}

impl Location<'_> {
    /// `problem` completes a sentence about the field at `pointer`, and never quotes its value.
    pub fn report(&mut self, rule: Rule, pointer: &str, problem: &str) {
        self.findings.add(rule, || Finding {
            severity: rule.severity(),
            rule,
            line: self.line,
            method: printable(self.method),
            pointer: format!("{}{}", self.base, printable(pointer)),
            problem: problem.replace(char::is_control, "\u{fffd}"),
            count: 1,
            source: rule.source(self.protocol),
            culprit: self.from,
        });
    }

    /// Reports what the verdict has against the value at `pointer`, and returns whether that value is valid.
    pub fn judge(&mut self, pointer: &str, verdict: Verdict) -> bool {
        match &verdict {
            Verdict::Valid(unknown) => {
                for field in unknown {
                    self.report(Rule::UnknownField, &format!("{pointer}{field}"), "is not in the schema");
                }
            }
            Verdict::Invalid(causes) => {
                for cause in causes {
                    let field = format!("{pointer}{}", cause.pointer);
                    self.report(self.schema_rule(&field), &field, &cause.problem);
                }
            }
        }
        matches!(verdict, Verdict::Valid(_))
    }

    /// ACP's own schema says nothing about these parts of a message.
    pub fn schema_rule(&self, field: &str) -> Rule {
        let is_free = self.method.starts_with('_') || field.contains("/_meta/") || field.starts_with("/error/data/");
        if is_free && self.protocol == Protocol::Acp { Rule::Extension } else { Rule::Schema }
    }

    /// For a fault that shows only later than its message.
    pub fn earlier<'b>(&'b mut self, line: usize, from: Sender, method: &'b str) -> Location<'b> {
        Location { line, from, method, base: self.base, protocol: self.protocol, findings: self.findings }
    }
}
