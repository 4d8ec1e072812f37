//! `dexly acp` on pipes, with a Codex that is a thread.

use std::{
    env,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    thread,
    time::Duration,
};

use dexly_base::process::fake::{End, in_time};
use serde_json::{Value, json};

use super::{ConfigLimits, Options, serve};
use crate::app_server::{Codex, Limits, fake};

/// A client, and the params of a prompt in its new session.
fn open(codex: Codex) -> (End, Value) {
    let (mut client, transport) = End::client();
    thread::spawn(move || {
        serve(
            codex,
            transport,
            Options { limits: ConfigLimits::Reading, api_key: None, host_tools: None, choice_store: None },
        )
    });
    client.call("initialize", json!({ "protocolVersion": 1 }));
    let opened = client.call("session/new", json!({ "cwd": env::temp_dir(), "mcpServers": [] }));
    assert!(opened["result"].is_object(), "{opened}");
    (client, json!({ "sessionId": opened["result"]["sessionId"], "prompt": [{ "type": "text", "text": "hello" }] }))
}

#[test]
fn a_wrong_method_is_told_from_wrong_params_and_the_next_prompt_works() {
    in_time(|| {
        let (mut client, prompt) = open(fake::codex(Limits::default(), fake::answering("done")));
        assert_eq!(client.call("no/such", json!({}))["error"]["code"], -32601);
        assert_eq!(client.call("session/prompt", json!({ "sessionId": 1 }))["error"]["code"], -32602);
        assert_eq!(client.call("session/prompt", prompt)["result"]["stopReason"], "end_turn");
    });
}

#[test]
fn a_cancelled_prompt_ends_at_the_limit_though_codex_never_stops() {
    in_time(|| {
        let limits = Limits { confirmation: Duration::from_millis(50), ..Limits::default() };
        let (mut client, prompt) = open(fake::codex(limits, |message, turn| {
            if message["method"] == "turn/start" {
                turn.notify("item/agentMessage/delta", json!({ "itemId": "m", "delta": "working" }));
            }
            true
        }));
        client.send(json!({ "id": "p", "method": "session/prompt", "params": prompt }));
        while client.receive().unwrap()["params"]["update"]["content"]["text"] != "working" {}
        client.send(json!({ "method": "session/cancel", "params": { "sessionId": prompt["sessionId"] } }));
        assert_eq!(client.answer_to("p")["result"]["stopReason"], "cancelled");
    });
}

#[test]
fn a_call_that_codex_is_too_busy_for_is_repeated() {
    in_time(|| {
        let refusals = AtomicU32::new(0);
        let answer = fake::answering("done");
        let limits = Limits { retry_pause: Duration::from_millis(10), ..Limits::default() };
        let (mut client, prompt) = open(fake::codex(limits, move |message, turn| {
            if message["method"] == "turn/start" && refusals.fetch_add(1, Relaxed) < 3 {
                turn.end.send(json!({ "id": message["id"], "error": { "code": -32001, "message": "overloaded" } }));
                return false;
            }
            answer(message, turn)
        }));
        assert_eq!(client.call("session/prompt", prompt)["result"]["stopReason"], "end_turn");
    });
}

#[test]
fn access_that_was_reported_too_wide_is_refused_though_codex_reports_it_only_once() {
    in_time(|| {
        let turns = AtomicU32::new(0);
        let answer = fake::answering("done");
        let (mut client, prompt) = open(fake::codex(Limits::default(), move |message, turn| {
            if message["method"] == "turn/start" && turns.fetch_add(1, Relaxed) == 0 {
                turn.notify("thread/settings/updated", json!({ "threadSettings": "unreadable" }));
            }
            answer(message, turn)
        }));
        for _ in 0..2 {
            let answer = client.call("session/prompt", prompt.clone());
            assert!(answer["error"]["message"].as_str().is_some_and(|text| text.contains("wider access")), "{answer}");
        }
    });
}

#[test]
fn settings_that_are_wider_or_cannot_be_read_fail_the_prompt() {
    let answer_with = |settings| {
        in_time(|| {
            let (mut client, prompt) = open(fake::reporting(settings));
            client.call("session/prompt", prompt)
        })
    };
    for settings in fake::too_wide_settings() {
        let answer = answer_with(settings);
        assert!(answer["error"]["message"].as_str().is_some_and(|text| text.contains("wider access")), "{answer}");
    }
    assert_eq!(answer_with(fake::read_only_settings())["result"]["stopReason"], "end_turn");
}
