//! Findings for people, for programs and for CI.

use std::collections::BTreeSet;

use clap::ValueEnum;
use dexly_codegen::junit::{self, Case, Outcome};
use serde::Serialize;

use super::{Findings, Relayed};
use crate::transcript::Sides;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Junit,
}

#[derive(Serialize)]
struct JsonReport<'a> {
    conforms: bool,
    files: &'a [Findings],
}

/// As `--format json` prints it.
pub fn indented(report: &impl Serialize) -> String {
    serde_json::to_string_pretty(report).expect("a report has only string keys") + "\n"
}

/// Such as "1 violation" and "2 violations".
pub fn counted(count: usize, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}

/// The text format leaves errors to stderr.
pub fn render(format: Format, files: &[Findings]) -> String {
    match format {
        Format::Text => files.iter().map(text).chain([sources(files)]).collect(),
        Format::Json => indented(&JsonReport { conforms: files.iter().all(Findings::passes), files }),
        Format::Junit => junit::render("dexly-conformance", "conformance", &files.iter().map(case).collect::<Vec<_>>()),
    }
}

fn text(findings: &Findings) -> String {
    let Findings { file, messages, violations, notices, listed, .. } = findings;
    if *messages == 0 {
        return String::new();
    }
    let lines = listed.iter().map(|finding| {
        format!("{file}:{}: {}: {} [{}]\n", finding.line, finding.severity, finding.sentence(), finding.rule)
    });
    if findings.replayed {
        return lines.chain([replay_totals(findings)]).collect();
    }
    let unlisted = violations + notices - listed.iter().map(|finding| finding.count).sum::<usize>();
    let counts = [(unlisted, "not listed"), (findings.allowed, "allowed"), (findings.unusable, "unusable")];
    let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(" ({count} {what})"));
    let side = match findings.sides {
        Some(Sides::Client) => "; the log has only the client's side",
        Some(Sides::Agent) => "; the log has only the agent's side",
        _ => "",
    };
    let totals = format!(
        "{file}: {}, {}, {}",
        counted(*messages, "message"),
        counted(*violations, "violation"),
        counted(*notices, "notice")
    );
    lines.chain([totals]).chain(counts).chain([format!("{side}\n")]).collect()
}

fn replay_totals(findings: &Findings) -> String {
    let outcome = match &findings.relayed {
        Some(Relayed { to_agent, to_client }) => {
            format!(
                "relayed {} to the agent and {to_client} to the client, all unchanged",
                counted(*to_agent, "message")
            )
        }
        None => format!("did not relay its {} unchanged", counted(findings.messages, "message")),
    };
    format!("{}: dexly {outcome}; only `check` tests the schemas and the rules\n", findings.file)
}

/// One line for each rule that was broken.
fn sources(files: &[Findings]) -> String {
    let broken: BTreeSet<_> =
        files.iter().flat_map(|file| &file.listed).map(|found| (found.rule, &found.source)).collect();
    broken.iter().map(|(rule, source)| format!("[{rule}] {source}\n")).collect()
}

fn case(file: &Findings) -> Case {
    let outcome = match file.unusable {
        0 if file.fails() => Outcome::Failed,
        0 => Outcome::Passed,
        _ => Outcome::Error,
    };
    let errors = file.errors.iter().map(|error| format!("error: {error}\n"));
    Case {
        name: file.file.clone(),
        outcome,
        text: errors.chain([text(file), sources(std::slice::from_ref(file))]).collect(),
    }
}
