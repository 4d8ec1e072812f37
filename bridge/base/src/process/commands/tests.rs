//! The tables for Linux have the shapes that the real agents' processes have.

use std::collections::BTreeMap;

use super::{Member, Tracker, arguments::split_windows_line, label::LABEL_LIMIT};
use crate::privacy::Scrubber;

const HOST: u32 = 5;
const AGENT: u32 = 10;
const SECRET: &str = "correct-horse-battery-7";

/// `|` separates the arguments. A higher id is a later start.
fn process(pid: u32, parent: u32, session: u32, arguments: &str) -> Member {
    let arguments = arguments.split('|').map(str::to_owned).collect();
    Member { pid, parent, session: Some(session), started: pid.into(), arguments }
}

fn on_windows(pid: u32, parent: u32, line: &str) -> Member {
    Member { pid, parent, session: None, started: pid.into(), arguments: split_windows_line(line) }
}

fn agent() -> Member {
    process(AGENT, HOST, AGENT, "/bin/agent|acp")
}

fn tracking(table: &[Member]) -> Tracker {
    let variables = BTreeMap::from([("API_TOKEN".into(), SECRET.into())]);
    let mut tracker = Tracker::new(AGENT, "port".into(), Scrubber::new(&variables));
    tracker.update(table);
    tracker
}

fn labels(table: &[Member]) -> Vec<String> {
    tracking(table).commands().into_iter().map(|command| command.label).collect()
}

fn pids(tracker: &Tracker, id: &str) -> Vec<u32> {
    tracker.processes_of(id).iter().map(|member| member.pid).collect()
}

fn idle_codex() -> Vec<Member> {
    vec![
        process(AGENT, HOST, AGENT, "/bin/dexly|acp"),
        process(11, AGENT, 11, "dexly|keep|123"),
        process(12, AGENT, 12, "node|/lib/codex.js|app-server"),
        process(13, 12, 12, "/vendor/codex|app-server"),
        process(14, 13, 12, "node|mcp-server.mjs"),
        process(15, 14, 15, "chrome|--remote-debugging-pipe"),
        process(16, 15, 15, "chrome|--type=renderer"),
    ]
}

#[test]
fn an_idle_agents_helpers_are_no_commands() {
    assert_eq!(tracking(&idle_codex()).commands(), []);
}

#[test]
fn a_sandboxed_command_is_one_row_without_its_wrappers() {
    let mut table = idle_codex();
    table.extend([
        process(20, 13, 20, "/tmp/codex-linux-sandbox|--|bash|-c|npm run dev"),
        process(21, 20, 20, "bwrap|--new-session|--|bash|-c|npm run dev"),
        process(22, 21, 22, "bwrap|--new-session|--|bash|-c|npm run dev"),
        process(23, 22, 22, "npm run dev"),
        process(24, 23, 22, "node|vite"),
    ]);
    assert_eq!(labels(&table), ["npm run dev"]);
    assert_eq!(pids(&tracking(&table), "port-1"), [20, 21, 22, 23, 24]);
}

#[test]
fn an_orphan_that_our_own_agent_has_adopted_is_a_command() {
    let mut table = idle_codex();
    table.push(process(20, AGENT, 20, "npm|run|app-server"));
    assert_eq!(labels(&table), ["npm run app-server"]);
}

#[test]
fn a_script_is_shown_unless_the_agent_has_wrapped_it() {
    let table = [
        agent(),
        process(20, AGENT, 20, "/bin/bash|-c|cd site && make serve"),
        process(21, 20, 20, "make|serve"),
        process(30, AGENT, 30, "bash|-c|shopt -u nullglob\n(\nnode server.mjs\n)"),
        process(31, 30, 30, "/usr/bin/node|server.mjs"),
    ];
    assert_eq!(labels(&table), ["cd site && make serve", "node server.mjs"]);
}

#[test]
fn the_orphans_of_one_shell_are_one_command() {
    let table = [agent(), process(21, HOST, 20, "node|server.mjs"), process(22, HOST, 20, "tee|log")];
    assert_eq!(labels(&table), ["node server.mjs, tee log"]);
}

#[test]
fn orphans_in_the_agents_session_are_commands_of_their_own() {
    let table = [agent(), process(21, HOST, AGENT, "node|a.mjs"), process(22, HOST, AGENT, "node|b.mjs")];
    assert_eq!(labels(&table), ["node a.mjs", "node b.mjs"]);
}

#[test]
fn a_command_keeps_its_id_when_its_shell_ends() {
    let shell = process(20, AGENT, 20, "sh|-c|setsid node server.mjs & sleep 1");
    let mut tracker = tracking(&[agent(), shell, process(21, 20, 21, "node|server.mjs")]);
    tracker.update(&[agent(), process(21, HOST, 21, "node|server.mjs")]);
    assert_eq!(pids(&tracker, "port-1"), [21]);
}

#[test]
fn an_id_does_not_name_a_later_process_with_the_same_pid() {
    let first = process(20, AGENT, 20, "node|server.mjs");
    let mut tracker = tracking(&[agent(), first.clone()]);
    tracker.update(&[agent(), Member { started: 99, ..first }]);
    assert!(tracker.processes_of("port-1").is_empty());
    assert_eq!(pids(&tracker, "port-2"), [20]);
}

#[test]
fn a_child_with_a_lower_id_and_the_same_start_belongs_to_its_parent() {
    let child = Member { started: 30, ..process(20, 30, 20, "node|worker.mjs") };
    assert_eq!(labels(&[agent(), child, process(30, AGENT, 30, "node|server.mjs")]), ["node server.mjs"]);
}

#[test]
fn a_label_is_scrubbed_before_it_is_cut() {
    let line = format!("serve|{}|{SECRET}|{}", "é".repeat(LABEL_LIMIT - 20), "x ".repeat(50));
    let label = labels(&[agent(), process(20, AGENT, 20, &line)]).remove(0);
    assert!(label.ends_with("é [redacted] x…"), "{label}");
    assert_eq!(label.chars().count(), LABEL_LIMIT);
}

#[test]
fn on_windows_a_shell_with_a_script_or_an_orphan_begins_a_command() {
    let table = [
        on_windows(AGENT, HOST, r"C:\bin\opencode.exe acp"),
        on_windows(11, AGENT, r"\??\C:\Windows\system32\conhost.exe 0x4"),
        on_windows(12, AGENT, r#"cmd.exe /d /s /c "npx mcp-server""#),
        on_windows(13, 12, "node mcp-server.js"),
        on_windows(20, AGENT, r#""C:\Program Files\PowerShell\pwsh.exe" -NoProfile -Command "npm run \"dev\"""#),
        on_windows(21, 20, "node vite.js"),
        // Its parent has ended, and a later process has that id.
        on_windows(15, 21, r#""C:\Program Files\nodejs\node.exe" server.mjs"#),
    ];
    assert_eq!(labels(&table), ["node server.mjs", r#"npm run "dev""#]);
}
