use std::time::{Duration, Instant};

use dexly_schema::{codex::ThreadItem, extensions::StopCause};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Abilities, input, updates::Updates};
use crate::app_server::{Event, Notice, Source};

fn read<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn command(status: &str, output: Value) -> ThreadItem {
    read(
        json!({"type": "commandExecution", "id": "c", "command": "ls", "cwd": "/w", "commandActions": [], "status": status, "aggregatedOutput": output}),
    )
}

#[test]
fn a_turn_becomes_updates() {
    let changes = json!([
        {"path": "/w/new", "kind": {"type": "add"}, "diff": "new\n"},
        {"path": "/w/gone", "kind": {"type": "delete"}, "diff": "old\n"},
        {"path": "/w/a", "kind": {"type": "update", "move_path": "/w/b"}, "diff": "--- a\n+++ b\n@@ -1,2 +1,2 @@\n é\r\n--- x\n+++ y\n@@ -9 +9 @@\n-end\n\\ No newline at end of file\n+end\n\n\nMoved to: /w/b"},
    ]);
    let events = [
        Event::Text { item_id: "m".into(), delta: "streamed".into() },
        Event::Completed(read(json!({"type": "agentMessage", "id": "m", "text": "streamed"}))),
        Event::Completed(read(json!({"type": "agentMessage", "id": "n", "text": "whole"}))),
        Event::Completed(read(json!({"type": "hologram", "id": "h"}))),
        Event::Plan(read(json!([{"step": "one", "status": "inProgress"}, {"step": "two", "status": "new"}]))),
        Event::Started(command("inProgress", Value::Null)),
        Event::Output { item_id: "c".into(), delta: "```\n".into() },
        Event::Completed(command("declined", Value::Null)),
        Event::Started(read(json!({"type": "fileChange", "id": "f", "status": "inProgress", "changes": changes}))),
        Event::Stopped { id: "f".into(), cause: StopCause::Cancelled, output: None },
        Event::Text { item_id: "o".into(), delta: "half".into() },
        Event::Retrying(Notice::warning("Reconnecting", Some("two\nlines".into()))),
        Event::Retrying(Notice::warning("Reconnecting", Some("two\nlines".into()))),
    ];
    let mut updates = Updates::new(Abilities::default(), "/w", "");
    updates.begin_prompt();
    let sent = events.into_iter().flat_map(|event| updates.translate(Source::default(), event, Instant::now()));
    insta::assert_snapshot!(sent.map(|update| format!("{}\n", json!(update))).collect::<String>());
}

/// What is sent for a command that prints `lines`, one every 10 ms, and whose item ends with `whole`.
fn stream(takes_terminal_output: bool, lines: &[String], whole: &str) -> Vec<Value> {
    let mut updates = Updates::new(Abilities { takes_terminal_output, ..Abilities::default() }, "/w", "");
    let output = lines.iter().map(|line| Event::Output { item_id: "c".into(), delta: line.clone() });
    let events = [Event::Started(command("inProgress", Value::Null))].into_iter().chain(output);
    let events = events.chain([Event::Completed(command("completed", whole.into()))]);
    let start = Instant::now();
    let timed = events.zip((0..).map(|step| start + Duration::from_millis(10) * step));
    timed.flat_map(|(event, now)| updates.translate(Source::default(), event, now)).map(|sent| json!(sent)).collect()
}

#[test]
fn traffic_stays_in_step_with_the_output() {
    for count in [400, 40_000] {
        let lines: Vec<_> = (0..count).map(|number| format!("é {number:044}\n")).collect();
        for is_terminal in [false, true] {
            let sent = json!(stream(is_terminal, &lines, &lines.concat())).to_string();
            assert!(sent.len() < lines.concat().len() * 3 / 2 + 2000, "{count} lines, {} bytes", sent.len());
        }
    }
}

/// `in_front` is the content that stands before the terminal at the end.
fn check_terminal(deltas: &[&str], whole: &str, in_terminal: &str, in_front: Option<&str>) {
    let sent = stream(true, &deltas.iter().map(|delta| delta.to_string()).collect::<Vec<_>>(), whole);
    let data: String = sent.iter().filter_map(|update| update["_meta"]["terminal_output"]["data"].as_str()).collect();
    assert_eq!(data, in_terminal);
    assert_eq!(sent.last().unwrap()["content"][0]["content"]["text"].as_str(), in_front);
}

#[test]
fn a_terminal_gets_each_byte_once_whatever_the_deltas_missed() {
    check_terminal(&["a", "b"], "ab", "ab", None);
    check_terminal(&[], "ab", "ab", None);
    check_terminal(&["b"], "abc", "bc", Some("```\na\n```"));
    check_terminal(&["a"], "", "a", None);
}

#[test]
fn a_sub_agents_change_of_files_keeps_its_files() {
    let changes = json!([{"path": "/w/a", "kind": {"type": "update", "move_path": "/w/b"}, "diff": ""}]);
    let item = read(json!({"type": "fileChange", "id": "f", "status": "inProgress", "changes": changes}));
    let source = Source { turn_id: None, sub_agent: Some("kid") };
    let sent = Updates::new(Abilities::default(), "/w", "").translate(source, Event::Started(item), Instant::now());
    let files = json!([{"change": "move", "from": "/w/a", "path": "/w/b"}]);
    assert_eq!(json!(sent[0])["_meta"]["dexly"], json!({"files": files, "subAgent": "kid"}));
}

#[test]
fn a_servers_name_cannot_reach_another_setting() {
    let stdio = |name: &str| json!({"name": name, "command": "c", "args": [], "env": [{"name": "A", "value": "1"}]});
    let http = json!({"type": "http", "name": "web", "url": "u", "headers": [{"name": "H", "value": "2"}]});
    assert_eq!(
        json!(input::mcp_config(
            &input::mcp_servers(&read::<Vec<_>>(json!([stdio("a.b c"), http]))).unwrap(),
            &["web".into()]
        )),
        json!({"mcp_servers.a_b_c": {"command": "c", "args": [], "env": {"A": "1"}}, "mcp_servers.web_client": {"url": "u", "http_headers": {"H": "2"}}})
    );
    assert!(input::mcp_servers(&read::<Vec<_>>(json!([stdio("a.b"), stdio("a b")]))).is_err());
    assert!(
        input::mcp_servers(&read::<Vec<_>>(json!([{"type": "sse", "name": "s", "url": "u", "headers": []}]))).is_err()
    );
}
