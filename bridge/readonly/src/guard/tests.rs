use dexly_base::{
    machine::{Machine, os::Os},
    wire::rpc::{self, RequestId},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Effect, Guard, Side};
use crate::profile::{WebFolder, WebRules};

/// A guard with the session `s` open, in a scratch workspace.
fn guard(required_mode: Option<&'static str>) -> (Guard, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let rules = WebRules {
        modes: &["ask"],
        required_mode,
        extensions: &["x/question"],
        can_delete: true,
        ..WebRules::default()
    };
    let machine = Machine::new(Os::CURRENT, "/nowhere".into(), [("PATH", "")]);
    let mut guard =
        Guard::new(rules, &WebFolder { root: folder.path().into(), records: folder.path().into() }, &machine);
    guard
        .handle(Side::Client, &json!({"id": 0, "method": "session/new", "params": {"cwd": folder.path()}}).to_string());
    guard.handle(Side::Agent, r#"{"id":1,"result":{"sessionId":"s"}}"#);
    (guard, folder)
}

/// Each effect in a few words.
fn brief(effects: Vec<Effect>) -> Vec<String> {
    let describe = |to: &str, message: Value| match (message["method"].as_str(), message["error"]["code"].as_i64()) {
        (Some(method), _) => format!("{to} {method} {}", message["params"]),
        (_, Some(code)) => format!("{to} error {code} for {}", message["id"]),
        _ => format!(
            "{to} result {} for {}",
            message["result"].get("outcome").unwrap_or(&message["result"]),
            message["id"]
        ),
    };
    let described = effects.into_iter().map(|effect| match effect {
        Effect::ToAgent(message) => describe("agent:", rpc::parse(&message).unwrap()),
        Effect::ToClient(message) => describe("client:", rpc::parse(&message).unwrap()),
        Effect::Deadline(id) => format!("deadline {id:?}"),
        Effect::Erase(session) => format!("erase {session}"),
    });
    described.collect()
}

const PROMPT: &str = r#"{"id":"p","method":"session/prompt","params":{"sessionId":"s","prompt":[]}}"#;
const PROMPT_PASSED: &str = r#"agent: session/prompt {"prompt":[],"sessionId":"s"}"#;

#[test]
fn each_message_gets_its_verdict() {
    let deep = format!(r#"{{"id":7,"method":"initialize","params":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    let cases: &[(Side, &str, &[&str])] = &[
        (Side::Client, r#"{"id":7,"method":"logout"}"#, &["client: error -32601 for 7"]),
        (Side::Client, r#"{"id":7,"method":"session/delete"}"#, &["client: error -32602 for 7"]),
        (
            Side::Client,
            r#"{"id":7,"method":"session/delete","params":{"sessionId":"../s"}}"#,
            &["client: error -32602 for 7"],
        ),
        (Side::Client, r#"{"id":7,"method":["initialize"]}"#, &["client: error -32601 for 7"]),
        (Side::Client, r#"{"id":7,"method":"authenticate","method":"logout"}"#, &["client: error -32601 for 7"]),
        (
            Side::Client,
            r#"{"id":7,"m\u0065thod":"session/set_mod\u0065","params":{"modeId":"agent"}}"#,
            &["client: error -32602 for 7"],
        ),
        (
            Side::Client,
            r#"{"id":7,"method":"session/set_mode","params":{"modeId":"agent","modeId":"ask"}}"#,
            &[r#"agent: session/set_mode {"modeId":"ask"}"#],
        ),
        (
            Side::Client,
            r#"{"id":7,"method":"session/set_config_option","params":{"configId":"mode","value":"agent"}}"#,
            &["client: error -32602 for 7"],
        ),
        (
            Side::Client,
            r#"{"id":7,"method":"session/set_config_option","params":{"configId":"sandbox","value":"off"}}"#,
            &["client: error -32602 for 7"],
        ),
        (Side::Client, r#"{"method":"session/set_mode","params":{"modeId":"agent"}}"#, &[]),
        (
            Side::Client,
            r#"[{"id":7,"method":"initialize"},{"method":"session/cancel"},3]"#,
            &["client: error -32600 for 7"],
        ),
        (Side::Client, &deep, &["client: error -32600 for 7"]),
        (Side::Client, r#"{"id":7,"method":"session/new","params":{"cwd":"."}}"#, &["client: error -32602 for 7"]),
        (Side::Client, r#"{"id":7,"method":"session/new","params":{"cwd":"/"}}"#, &["client: error -32602 for 7"]),
        (
            Side::Client,
            r#"{"id":7,"method":"session/prompt","params":{"sessionId":"other","prompt":[]}}"#,
            &["client: error -32602 for 7"],
        ),
        (Side::Client, r#"{"id":0,"result":{"outcome":{"outcome":"selected","optionId":"allow"}}}"#, &[]),
        (Side::Agent, r#"{"id":0,"method":"fs/write_text_file"}"#, &["agent: error -32601 for 0"]),
        (Side::Agent, r#"{"id":0,"method":"terminal/create"}"#, &["agent: error -32601 for 0"]),
        (Side::Agent, r#"{"method":"fs/write_text_file"}"#, &[]),
        (Side::Agent, r#"[{"id":0,"method":"session/request_permission"}]"#, &["agent: error -32600 for 0"]),
        (
            Side::Agent,
            r#"{"id":0,"method":"session/request_permission","params":{"options":[{"kind":"allow_once","optionId":"a"}]}}"#,
            &[r#"agent: result {"outcome":"cancelled"} for 0"#],
        ),
        (
            Side::Agent,
            r#"{"id":0,"method":"session/request_permission","params":{"options":[{"kind":"reject_once","optionId":"r"}]}}"#,
            &[r#"agent: result {"outcome":"selected","optionId":"r"} for 0"#],
        ),
    ];
    for (from, message, expected) in cases {
        assert_eq!(brief(guard(None).0.handle(*from, message)), *expected, "{message}");
    }
}

const DELETE: &str = r#"{"id":"d","method":"session/delete","params":{"sessionId":"s"}}"#;

#[test]
fn a_deletion_is_answered_only_once_the_session_is_erased() {
    let (mut guard, _folder) = guard(None);
    assert_eq!(brief(guard.handle(Side::Client, DELETE)), [r#"agent: session/delete {"sessionId":"s"}"#]);
    assert_eq!(brief(guard.handle(Side::Agent, r#"{"id":2,"result":{}}"#)), ["erase s"]);
    assert_eq!(brief(guard.handle(Side::Client, PROMPT)), [r#"client: error -32602 for "p""#]);
    assert_eq!(brief(guard.erased("s", &Ok(()))), [r#"client: result {} for "d""#]);
}

#[test]
fn a_deletion_that_fails_is_reported_and_can_be_tried_again() {
    let (mut guard, _folder) = guard(None);
    guard.handle(Side::Client, DELETE);
    let refused = guard.handle(Side::Agent, r#"{"id":2,"error":{"code":-32602,"message":"in use"}}"#);
    assert_eq!(brief(refused), [r#"client: error -32602 for "d""#]);
    guard.handle(Side::Client, DELETE);
    guard.handle(Side::Agent, r#"{"id":3,"result":{}}"#);
    assert_eq!(brief(guard.erased("s", &Err(anyhow::anyhow!("disk")))), [r#"client: error -32603 for "d""#]);
}

#[test]
fn a_session_is_not_deleted_under_its_turn() {
    let (mut guard, _folder) = guard(None);
    guard.handle(Side::Client, PROMPT);
    assert_eq!(brief(guard.handle(Side::Client, DELETE)), [r#"client: error -32602 for "d""#]);
}

#[test]
fn no_call_carries_mcp_servers_or_more_folders() {
    for method in ["session/new", "session/load", "session/resume", "session/fork"] {
        let (mut guard, folder) = guard(None);
        let params = json!({"sessionId": "s", "cwd": folder.path(), "mcpServers": [{"command": "x"}], "additionalDirectories": ["x"], "_meta": {"x": 1}});
        let [passed] =
            &brief(guard.handle(Side::Client, &json!({"id": 1, "method": method, "params": params}).to_string()))[..]
        else {
            panic!()
        };
        assert!(passed.ends_with(r#""mcpServers":[]}"#) && !passed.contains(r#""x""#), "{passed}");
    }
}

#[test]
fn a_question_is_answered_once() {
    let (mut guard, _folder) = guard(None);
    assert_eq!(
        brief(guard.handle(Side::Agent, r#"{"id":0,"method":"x/question","params":1}"#)),
        ["client: x/question 1"]
    );
    assert_eq!(brief(guard.handle(Side::Client, r#"{"id":0,"result":2}"#)), ["agent: result 2 for 0"]);
    assert_eq!(guard.handle(Side::Client, r#"{"id":0,"result":2}"#), []);
}

#[test]
fn a_prompt_waits_for_the_required_mode() {
    let held = || {
        let (mut guard, folder) = guard(Some("ask"));
        assert_eq!(guard.handle(Side::Client, PROMPT), []);
        (guard, folder)
    };
    let refused = [r#"client: error -32603 for "p""#];
    assert_eq!(brief(held().0.handle(Side::Agent, r#"{"id":2,"result":{}}"#)), [PROMPT_PASSED]);
    assert_eq!(brief(held().0.handle(Side::Agent, r#"{"id":2,"error":{"code":1}}"#)), refused);
    assert_eq!(brief(held().0.expire(&RequestId::Number(2.into()))), refused);
    let cancelled = brief(held().0.handle(Side::Client, r#"{"method":"session/cancel","params":{"sessionId":"s"}}"#));
    assert_eq!(cancelled[0], r#"client: result {"stopReason":"cancelled"} for "p""#);

    // The answer to a client's request with the guard's own id confirms nothing.
    let (mut guard, _folder) = held();
    guard.handle(Side::Client, r#"{"id":2,"method":"authenticate"}"#);
    assert_eq!(brief(guard.handle(Side::Agent, r#"{"id":3,"result":{}}"#)), ["client: result {} for 2"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    /// An agent that answers whenever it likes and resets its mode on each load, and a client that does anything.
    #[test]
    fn no_prompt_reaches_a_writing_mode_and_each_request_is_answered_once(steps in prop::collection::vec((0..7_usize, any::<bool>()), 0..30)) {
        let (mut guard, folder) = guard(Some("ask"));
        let (mut inbox, mut is_ask, mut asked, mut answered) = (vec![json!({"id": 2, "method": "session/set_mode"})], false, Vec::new(), Vec::new());
        for (id, (step, succeeds)) in steps.into_iter().chain([(6, true); 100]).enumerate() {
            let effects = match ["session/prompt", "session/prompt", "session/load", "session/close"].get(step) {
                Some(method) => {
                    asked.push(id as u64);
                    let params = json!({"sessionId": "s", "cwd": folder.path(), "prompt": []});
                    guard.handle(Side::Client, &json!({"id": id, "method": method, "params": params}).to_string())
                }
                None if inbox.is_empty() => continue,
                None => {
                    let request = inbox.remove(0);
                    match request["method"].as_str().unwrap() {
                        "session/prompt" => prop_assert!(is_ask),
                        method => is_ask = method == "session/set_mode" && succeeds,
                    }
                    guard.handle(Side::Agent, &json!({"id": request["id"], if succeeds { "result" } else { "error" }: {}}).to_string())
                }
            };
            for effect in effects {
                match effect {
                    Effect::ToAgent(request) => inbox.push(rpc::parse(&request).unwrap()),
                    Effect::ToClient(response) => answered.push(rpc::parse::<Value>(&response).unwrap()["id"].as_u64().unwrap()),
                    Effect::Deadline(_) | Effect::Erase(_) => {}
                }
            }
        }
        answered.sort_unstable();
        prop_assert_eq!(answered, asked);
    }
}
