//! `dexly mcp` on pipes, with a Codex that is a thread.

use std::{env, thread, time::Duration};

use dexly_base::process::fake::{End, in_time};
use serde_json::{Value, json};

use super::serve;
use crate::app_server::{ChoiceStore, Codex, Limits, fake};

fn open(codex: Codex) -> End {
    let (mut client, transport) = End::client();
    thread::spawn(move || {
        let folder = tempfile::tempdir().unwrap();
        serve(codex, ChoiceStore::in_folder(folder.path().to_owned()), transport, env::temp_dir())
    });
    let params =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "", "version": "" } });
    client.call("initialize", params);
    client.send(json!({ "method": "notifications/initialized" }));
    client
}

fn start(client: &mut End) -> (bool, String) {
    let answer = client.call("tools/call", json!({ "name": "codex", "arguments": { "prompt": "hello" } }));
    (answer["result"]["isError"] == true, answer["result"]["content"][0]["text"].as_str().unwrap().to_owned())
}

#[test]
fn what_cannot_be_read_is_answered_and_the_next_call_works() {
    in_time(|| {
        let mut client = open(fake::codex(Limits::default(), fake::answering("done")));
        for (line, id, code) in [
            ("not json", Value::Null, -32700),
            (r#"{"id":7,"method":"tools/call","params":{"n":NaN}}"#, json!(7), -32700),
            (r#"{"id":8,"method":"no/such"}"#, json!(8), -32601),
        ] {
            client.send(line);
            let answer = client.receive().unwrap();
            assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(code)), "{line}");
        }
        assert_eq!(start(&mut client), (false, "done".into()));
    });
}

#[test]
fn a_codex_that_does_not_answer_fails_the_call_at_the_limit() {
    in_time(|| {
        let limits = Limits { call: Duration::from_secs(1), ..Limits::default() };
        let (is_error, text) = start(&mut open(fake::codex(limits, |message, _| message["method"] != "thread/start")));
        assert!(is_error && text.contains("thread/start"), "{text}");
    });
}

#[test]
fn an_answer_of_codex_that_is_not_json_fails_the_call() {
    in_time(|| {
        let (is_error, text) = start(&mut open(fake::codex(Limits::default(), |message, turn| {
            if message["method"] == "thread/start" {
                turn.end.send(format!(r#"{{"id":{},"result":{{"n":NaN}}}}"#, message["id"]));
            }
            message["method"] != "thread/start"
        })));
        assert!(is_error && text.contains("not JSON"), "{text}");
    });
}

#[test]
fn an_answer_that_cannot_be_read_is_an_error() {
    for item in [json!({ "type": "agentMessage", "id": "m", "parts": ["new"] }), json!({ "type": "speech", "id": "m" })]
    {
        in_time(move || {
            let end = fake::answering("");
            let (is_error, text) = start(&mut open(fake::codex(Limits::default(), move |message, turn| {
                if message["method"] == "turn/start" {
                    turn.notify("item/completed", json!({ "completedAtMs": 0, "item": item }));
                }
                end(message, turn)
            })));
            assert!(is_error && text.contains("cannot read"), "{text}");
        });
    }
}
