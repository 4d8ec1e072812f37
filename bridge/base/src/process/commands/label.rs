//! Words for a command that its user would recognise.

use super::{Member, arguments};
use crate::privacy::Scrubber;

/// In characters.
pub const LABEL_LIMIT: usize = 200;

/// `processes` are all those of one command.
pub fn label(processes: &[Member], scrubber: &Scrubber) -> String {
    let is_topmost = |process: &&Member| !processes.iter().any(|other| process.is_child_of(other));
    let mut parts: Vec<_> = processes.iter().filter(is_topmost).flat_map(|top| describe(top, processes)).collect();
    parts.dedup();
    // Before the cut, which could leave the start of a secret.
    let text = scrubber.text(&parts.join(", ")).replace(char::is_control, " ");
    if text.chars().count() <= LABEL_LIMIT {
        return text;
    }
    text.chars().take(LABEL_LIMIT - 1).chain(['…']).collect()
}

/// A wrapper is described by what runs in it.
fn describe(process: &Member, processes: &[Member]) -> Vec<String> {
    let script = arguments::shell_script(&process.arguments);
    if let Some(script) = script.filter(|script| is_plain(script)) {
        return vec![script.to_owned()];
    }
    if script.is_none() && !process.is_sandbox() {
        return vec![command_line(process)];
    }
    let is_inside = |other: &&Member| other.is_child_of(process) && !arguments::is_helper(&other.arguments);
    let inside: Vec<_> = processes.iter().filter(is_inside).flat_map(|child| describe(child, processes)).collect();
    if inside.is_empty() { process.arguments.last().cloned().into_iter().collect() } else { inside }
}

/// Gemini CLI 0.72.0 puts several lines of its own around a command.
fn is_plain(script: &str) -> bool {
    !script.contains('\n') && script.chars().count() <= LABEL_LIMIT
}

fn command_line(process: &Member) -> String {
    let Some((program, rest)) = process.arguments.split_first() else { return format!("process {}", process.pid) };
    // A program such as npm replaces its arguments with one title, which may hold a path.
    let is_title = rest.is_empty() && program.contains(' ');
    let program = if is_title { program } else { arguments::program_name(program) };
    [program].into_iter().chain(rest.iter().map(String::as_str)).collect::<Vec<_>>().join(" ")
}
