//! Findings for people, for programs and for CI.

use clap::ValueEnum;
use serde_json::json;

use super::{Findings, Severity};

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Junit,
}

pub fn render(format: Format, files: &[Findings], is_strict: bool) -> String {
    match format {
        Format::Text => files.iter().map(text).collect(),
        Format::Json => {
            format!("{:#}\n", json!({ "conforms": files.iter().all(|file| file.passes(is_strict)), "files": files }))
        }
        Format::Junit => junit(files, is_strict),
    }
}

fn text(findings: &Findings) -> String {
    let Findings { file, messages, violations, notices, listed, .. } = findings;
    let lines = listed.iter().map(|finding| {
        let severity = if finding.severity == Severity::Violation { "violation" } else { "notice" };
        let subject = if finding.pointer.is_empty() { "the message" } else { &finding.pointer };
        let method = if finding.method.is_empty() { String::new() } else { format!("{}: ", finding.method) };
        let times = if finding.count > 1 { format!(" ({} times)", finding.count) } else { String::new() };
        // Names come from the transcript, and must not steer a terminal or break XML.
        format!("{file}:{}: {severity}: {method}{subject} {}{times}", finding.line, finding.problem)
            .replace(char::is_control, "\u{fffd}")
            + "\n"
    });
    let unlisted = violations + notices - listed.iter().map(|finding| finding.count).sum::<usize>();
    let unlisted = if unlisted > 0 { format!(" ({unlisted} not listed)") } else { String::new() };
    lines
        .chain([format!("{file}: {messages} messages, {violations} violations, {notices} notices{unlisted}\n")])
        .collect()
}

/// One test case for each file.
fn junit(files: &[Findings], is_strict: bool) -> String {
    let escape =
        |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    let failures = files.iter().filter(|file| !file.passes(is_strict)).count();
    let cases = files.iter().map(|file| {
        let element = if file.passes(is_strict) { "system-out" } else { "failure" };
        format!(
            "  <testcase classname=\"conformance\" name=\"{}\"><{element}>{}</{element}></testcase>\n",
            escape(&file.file),
            escape(&text(file))
        )
    });
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"dexly-conformance\" tests=\"{}\" failures=\"{failures}\">\n{}</testsuite>\n",
        files.len(),
        cases.collect::<String>()
    )
}
