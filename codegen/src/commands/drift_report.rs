//! What has changed between two schemas, for people, for programs and for CI.

use std::collections::BTreeMap;

use dexly_codegen::junit::{self, Case, Outcome};
use serde::Serialize;

use super::compare::Change;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub compatible: bool,
    protocol: &'static str,
    from: String,
    to: String,
    /// Those that were compared.
    methods: Vec<String>,
    methods_in_all: usize,
    /// The breaking ones come first.
    pub changes: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Finding {
    pub compatible: bool,
    pub place: String,
    what: String,
    methods: Vec<String>,
}

/// What was compared.
pub struct Scope {
    pub protocol: &'static str,
    pub from: String,
    pub to: String,
    pub methods: Vec<String>,
    pub methods_in_all: usize,
}

impl Report {
    pub fn new(scope: Scope, changes: BTreeMap<Change, Vec<String>>) -> Self {
        let Scope { protocol, from, to, methods, methods_in_all } = scope;
        let finding = |(Change { is_compatible, place, what }, methods)| Finding {
            compatible: is_compatible,
            place,
            what,
            methods,
        };
        let changes: Vec<_> = changes.into_iter().map(finding).collect();
        let compatible = changes.iter().all(|change| change.compatible);
        Self { compatible, protocol, from, to, methods, methods_in_all, changes }
    }

    pub fn text(&self) -> String {
        let Self { from, to, methods_in_all, .. } = self;
        let lines: String = self.changes.iter().map(Finding::line).collect();
        let breaking = self.changes.iter().filter(|change| !change.compatible).count();
        let noun = if breaking == 1 { "change" } else { "changes" };
        let compatible = self.changes.len() - breaking;
        let compared = self.methods.len();
        let rest = if compared < *methods_in_all { "; `drift --all` compares the rest" } else { "" };
        format!(
            "{lines}From {from} to {to}: {breaking} breaking {noun}, {compatible} compatible, \
             in {compared} of {methods_in_all} methods{rest}\n"
        )
    }

    /// One case for each method.
    pub fn junit(&self) -> String {
        let case = |method: &String| {
            let changes: Vec<_> = self.changes.iter().filter(|change| change.methods.contains(method)).collect();
            let is_compatible = changes.iter().all(|change| change.compatible);
            Case {
                name: method.clone(),
                outcome: if is_compatible { Outcome::Passed } else { Outcome::Failed },
                text: changes.into_iter().map(Finding::line).collect(),
            }
        };
        let cases: Vec<_> = self.methods.iter().map(case).collect();
        junit::render("dexly-codegen", &format!("drift.{}", self.protocol), &cases)
    }
}

impl Finding {
    /// The definition or the method in which it lies.
    pub fn subject(&self) -> &str {
        self.place.split(['.', '(', '[']).next().unwrap_or_default()
    }

    fn line(&self) -> String {
        let Self { place, what, methods, .. } = self;
        if self.compatible {
            let more = if methods.len() > 1 { format!(" and {} more", methods.len() - 1) } else { String::new() };
            format!("compatible {place} {what} (in {}{more})\n", methods[0])
        } else {
            format!("BREAKING   {place} {what} (in {})\n", methods.join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compatible_change_counts_the_methods_that_it_does_not_name() {
        let line = |methods: &[&str]| {
            let methods = methods.iter().map(ToString::to_string).collect();
            Finding { compatible: true, place: "A.b".into(), what: "was added".into(), methods }.line()
        };
        assert_eq!(line(&["x"]), "compatible A.b was added (in x)\n");
        assert_eq!(line(&["x", "y", "z"]), "compatible A.b was added (in x and 2 more)\n");
    }
}
