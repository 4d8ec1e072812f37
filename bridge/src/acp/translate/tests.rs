use dexly_schema::codex::ThreadItem;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{input, updates::Updates};
use crate::codex::Event;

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
    ];
    let mut updates = Updates::default();
    let mut sent: Vec<_> = events.into_iter().filter_map(|event| updates.translate(event)).collect();
    sent.extend(updates.abandon());
    insta::assert_snapshot!(sent.iter().map(|update| format!("{}\n", json!(update))).collect::<String>());
}

#[test]
fn live_output_costs_no_more_as_it_grows() {
    let mut updates = Updates::default();
    updates.translate(Event::Started(command("inProgress", Value::Null)));
    let mut output = || updates.translate(Event::Output { item_id: "c".into(), delta: "é".repeat(999) });
    assert!((0..100).all(|_| json!(output()).to_string().len() < 4500));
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
