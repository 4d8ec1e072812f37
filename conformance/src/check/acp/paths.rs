//! Every file path must be absolute.

use serde_json::Value;

use crate::{check::location::Location, json::items, rules::Rule};

/// `*` stands for each item of a list.
const IN_PARAMS: [&str; 11] = [
    "cwd",
    "path",
    "additionalDirectories/*",
    "mcpServers/*/command",
    "toolCall/locations/*/path",
    "toolCall/content/*/path",
    "update/locations/*/path",
    "update/content/*/path",
    "update/plan/path",
    "update/cwd",
    "update/additionalDirectories/*",
];
const IN_RESULTS: [&str; 2] = ["sessions/*/cwd", "sessions/*/additionalDirectories/*"];

pub fn in_call(location: &mut Location<'_>, params: &Value) {
    report(location, "/params", params, &IN_PARAMS);
}

pub fn in_result(location: &mut Location<'_>, result: &Value) {
    report(location, "/result", result, &IN_RESULTS);
}

fn report(location: &mut Location<'_>, base: &str, value: &Value, patterns: &[&str]) {
    for pointer in patterns.iter().flat_map(|pattern| relative_paths(value, pattern)) {
        location.report(Rule::AbsolutePath, &format!("{base}{pointer}"), "must be an absolute path");
    }
}

fn relative_paths(value: &Value, pattern: &str) -> Vec<String> {
    let under = |step: &dyn std::fmt::Display, found: Vec<String>| -> Vec<_> {
        found.iter().map(|pointer| format!("/{step}{pointer}")).collect()
    };
    match pattern.split_once('/').unwrap_or((pattern, "")) {
        ("", _) if value.as_str().is_some_and(|path| !is_absolute(path)) => vec![String::new()],
        ("", _) => Vec::new(),
        ("*", rest) => {
            items(value).enumerate().flat_map(|(index, item)| under(&index, relative_paths(item, rest))).collect()
        }
        (field, rest) => value.get(field).map_or(Vec::new(), |inner| under(&field, relative_paths(inner, rest))),
    }
}

/// On any system, since the log may be from another.
fn is_absolute(path: &str) -> bool {
    match path.as_bytes() {
        [b'/', ..] | [b'\\', b'\\', ..] => true,
        [drive, b':', b'/' | b'\\', ..] => drive.is_ascii_alphabetic(),
        _ => false,
    }
}
