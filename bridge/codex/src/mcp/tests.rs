//! `dexly mcp` on pipes, with a Codex that is a thread.

use std::{
    env,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use dexly_base::process::{
    fake::{End, in_time},
    lock,
};
use serde_json::{Value, json};

use super::serve;
use crate::app_server::{ChoiceStore, Codex, Limits, fake};

/// A tool call's result, and the progress that was reported before it.
#[derive(Debug)]
struct Outcome {
    is_error: bool,
    text: String,
    thread_id: Value,
    progress: Vec<String>,
}

impl Outcome {
    #[track_caller]
    fn assert_error(&self, words: &str) {
        assert!(self.is_error, "{self:?}");
        assert!(self.text.contains(words), "{self:?}");
    }

    #[track_caller]
    fn assert_answer(&self, text: &str) {
        assert!(!self.is_error, "{self:?}");
        assert_eq!(self.text, text);
    }
}

/// Every message that the fake Codex has been sent.
#[derive(Clone, Default)]
struct Received(Arc<Mutex<Vec<Value>>>);

impl Received {
    fn codex(&self, script: impl Fn(&Value, &mut fake::Turn<'_>) -> bool + Send + Sync + 'static) -> Codex {
        let received = self.clone();
        fake::codex(Limits::default(), move |message, turn| {
            lock(&received.0).push(message.clone());
            script(message, turn)
        })
    }

    fn count(&self, method: &str) -> usize {
        lock(&self.0).iter().filter(|message| message["method"] == method).count()
    }

    fn wait_for(&self, matches: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(message) = lock(&self.0).iter().find(|message| matches(message)) {
                return message.clone();
            }
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn answer_to(&self, id: &str) -> Value {
        self.wait_for(|message| message["id"] == id)
    }
}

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

fn send_call(client: &mut End, tool: &str, arguments: Value) {
    let params = json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": "progress" } });
    client.send(json!({ "id": "call", "method": "tools/call", "params": params }));
}

fn call(client: &mut End, tool: &str, arguments: Value) -> Outcome {
    send_call(client, tool, arguments);
    let mut progress = Vec::new();
    loop {
        let message = client.receive().unwrap();
        if message["id"] == "call" {
            let result = &message["result"];
            return Outcome {
                is_error: result["isError"] == true,
                text: result["content"][0]["text"].as_str().unwrap().to_owned(),
                thread_id: result["structuredContent"]["threadId"].clone(),
                progress,
            };
        }
        progress.push(message["params"]["message"].as_str().unwrap().to_owned());
    }
}

fn start(client: &mut End) -> Outcome {
    call(client, "codex", json!({ "prompt": "hello" }))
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
            assert_eq!(answer["id"], id, "{line}");
            assert_eq!(answer["error"]["code"], code, "{line}");
        }
        start(&mut client).assert_answer("done");
    });
}

#[test]
fn a_codex_that_does_not_answer_fails_the_call_at_the_limit() {
    in_time(|| {
        let limits = Limits { call: Duration::from_secs(1), ..Limits::default() };
        let codex = fake::codex(limits, |message, _| message["method"] != "thread/start");
        start(&mut open(codex)).assert_error("thread/start");
    });
}

#[test]
fn an_answer_of_codex_that_is_not_json_fails_the_call() {
    in_time(|| {
        let codex = fake::codex(Limits::default(), |message, turn| {
            if message["method"] == "thread/start" {
                turn.end.send(format!(r#"{{"id":{},"result":{{"n":NaN}}}}"#, message["id"]));
            }
            message["method"] != "thread/start"
        });
        start(&mut open(codex)).assert_error("not JSON");
    });
}

#[test]
fn an_answer_that_cannot_be_read_is_an_error() {
    for item in [json!({ "type": "agentMessage", "id": "m", "parts": ["new"] }), json!({ "type": "speech", "id": "m" })]
    {
        in_time(move || {
            let end = fake::answering("");
            let codex = fake::codex(Limits::default(), move |message, turn| {
                if message["method"] == "turn/start" {
                    turn.notify("item/completed", json!({ "completedAtMs": 0, "item": item }));
                }
                end(message, turn)
            });
            start(&mut open(codex)).assert_error("cannot read");
        });
    }
}

#[test]
fn wrong_arguments_say_what_to_do_and_start_no_codex() {
    in_time(|| {
        let received = Received::default();
        let mut client = open(received.codex(fake::answering("done")));
        call(&mut client, "codex", json!({ "prompt": "x", "profile": "p" })).assert_error("unknown field `profile`");
        call(&mut client, "codex", json!({ "prompt": "x", "cwd": "absent" })).assert_error("must be a folder");
        call(&mut client, "codex-reply", json!({ "prompt": "x" })).assert_error("`threadId` is missing");
        assert_eq!(received.count("initialize"), 0);
    });
}

#[test]
fn a_reply_refuses_a_setting_that_it_would_not_apply() {
    in_time(|| {
        let received = Received::default();
        let mut client = open(received.codex(fake::answering("done")));
        let thread_id = start(&mut client).thread_id;
        let reply = json!({ "threadId": thread_id, "prompt": "write", "sandbox": "read-only" });
        call(&mut client, "codex-reply", reply).assert_error("`sandbox`");
        assert_eq!(received.count("turn/start"), 1);

        call(&mut client, "codex-reply", json!({ "threadId": thread_id, "prompt": "write" })).assert_answer("done");
    });
}

#[test]
fn a_config_that_is_nested_too_deeply_gets_a_reply() {
    let nested = |depth: usize| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    let dotted = |depth: usize, value: &str| format!(r#"{{"{}a":{value}}}"#, "a.".repeat(depth));
    let configs = [nested(100_000), nested(200), dotted(100_000, "1"), dotted(100, &nested(100))];
    in_time(move || {
        let mut client = open(fake::codex(Limits::default(), fake::answering("done")));
        for config in configs {
            let params = format!(r#"{{"name":"codex","arguments":{{"prompt":"x","config":{config}}}}}"#);
            client.send(format!(r#"{{"id":"deep","method":"tools/call","params":{params}}}"#));
            let answer = client.answer_to("deep").to_string();
            assert!(answer.contains("nested too deeply") || answer.contains("recursion limit"), "{answer}");
        }
    });
}

#[test]
fn what_a_newer_codex_adds_fails_no_turn_and_each_of_its_requests_is_answered() {
    in_time(|| {
        let received = Received::default();
        let codex = received.codex(|message, turn| match message["method"].as_str() {
            Some("account/read") => {
                let result = json!({ "account": { "type": "hologram" }, "requiresOpenaiAuth": true });
                turn.end.send(json!({ "id": message["id"], "result": result }));
                false
            }
            Some("thread/start") => {
                turn.open_changed(message, |result| result["sandbox"] = json!({ "type": "bubble" }));
                false
            }
            Some("turn/start") => {
                turn.notify("hologram/projected", json!({}));
                turn.notify("item/completed", json!({ "completedAtMs": 0, "item": { "type": "hologram", "id": "h" } }));
                turn.notify("thread/tokenUsage/updated", json!({ "tokenUsage": "reshaped" }));
                turn.ask("unknown", "hologram/ask", json!({}));
                turn.ask("input", "item/tool/requestUserInput", json!({}));
                turn.ask("form", "mcpServer/elicitation/request", json!({}));
                turn.ask("stray", "item/fileChange/requestApproval", json!({ "threadId": "another", "itemId": "i" }));
                let item = json!({ "type": "agentMessage", "id": "m", "text": "done", "phase": "encore", "extra": 1 });
                turn.notify("item/completed", json!({ "completedAtMs": 0, "item": item }));
                let ended = json!({ "id": "t", "status": "triumphant", "items": [{ "type": "hologram" }] });
                turn.notify("turn/completed", json!({ "turn": ended }));
                true
            }
            _ => true,
        });
        let mut client = open(codex);
        start(&mut client).assert_answer("done");
        assert_eq!(received.answer_to("unknown")["error"]["code"], -32601);
        assert_eq!(received.answer_to("input")["result"], json!({ "answers": {} }));
        assert_eq!(received.answer_to("form")["result"], json!({ "action": "decline" }));
        assert_eq!(received.answer_to("stray")["result"], json!({ "decision": "decline" }));
    });
}

#[test]
fn settings_that_are_wider_or_cannot_be_read_fail_the_call() {
    for settings in fake::too_wide_settings() {
        in_time(|| start(&mut open(fake::reporting(settings))).assert_error("wider access"));
    }
    in_time(|| start(&mut open(fake::reporting(fake::read_only_settings()))).assert_answer("done"));
}

#[test]
fn an_unreachable_model_is_reported_and_fails_the_call_with_its_cause_at_the_limit() {
    assert_eq!(Limits::default().outage, Duration::from_secs(60));
    in_time(|| {
        let limits = Limits { outage: Duration::from_secs(1), ..Limits::default() };
        let codex = fake::codex(limits, |message, turn| {
            if message["method"] == "turn/start" {
                let error = json!({ "message": "Reconnecting...", "additionalDetails": "error sending request" });
                turn.notify("error", json!({ "error": error, "willRetry": true }));
                turn.notify("error", json!({ "error": error, "willRetry": true }));
            }
            if message["method"] == "turn/interrupt" {
                turn.end_as("interrupted");
            }
            true
        });
        let outcome = start(&mut open(codex));
        outcome.assert_error("could not reach the model for 1 s: error sending request");
        assert!(outcome.progress[0].starts_with("Reconnecting"), "{outcome:?}");
    });
}

#[test]
fn a_quiet_turn_repeats_its_last_report() {
    in_time(|| {
        let limits = Limits { quiet_progress: Duration::from_millis(20), ..Limits::default() };
        let mut client = open(fake::codex(limits, |message, turn| {
            if message["method"] == "turn/start" {
                turn.notify("item/agentMessage/delta", json!({ "itemId": "m", "delta": "word" }));
            }
            true
        }));
        send_call(&mut client, "codex", json!({ "prompt": "hello" }));
        while client.receive().unwrap()["params"]["message"] != "Writing" {}
        assert_eq!(client.receive().unwrap()["params"]["message"], "Still: Writing");
    });
}

#[test]
fn a_codex_that_falls_silent_in_a_turn_is_stopped_at_the_limit() {
    in_time(|| {
        let limits = Limits { silence: Duration::from_secs(1), ..Limits::default() };
        let codex = fake::codex(limits, |message, turn| {
            if message["method"] == "turn/start" {
                turn.start();
            }
            message["method"] != "thread/loaded/list"
        });
        start(&mut open(codex)).assert_error("it answered nothing for 1 s");
    });
}

#[test]
fn past_32_idle_threads_the_oldest_is_unloaded_and_a_mistyped_id_unloads_none() {
    in_time(|| {
        let received = Received::default();
        let starts = received.clone();
        let mut client = open(received.codex(move |message, turn| match message["method"].as_str() {
            Some("thread/start") => {
                turn.open_as(message, &format!("thread-{}", starts.count("thread/start")));
                false
            }
            Some("turn/start") => {
                turn.end_in(message["params"]["threadId"].as_str().unwrap(), "completed");
                true
            }
            _ => true,
        }));
        for _ in 0..32 {
            start(&mut client).assert_answer("");
        }
        for number in 0..5 {
            let reply = json!({ "threadId": format!("typo{number}"), "prompt": "x" });
            call(&mut client, "codex-reply", reply).assert_error("cannot be resumed");
        }
        call(&mut client, "codex-reply", json!({ "threadId": "thread-1", "prompt": "x" })).assert_answer("");
        assert_eq!(received.count("thread/unsubscribe"), 0);

        start(&mut client).assert_answer("");
        let unloaded = received.wait_for(|message| message["method"] == "thread/unsubscribe");
        assert_eq!(unloaded["params"]["threadId"], "thread-2");
    });
}
