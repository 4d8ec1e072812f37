//! What each message gets, when its tasks end at once.

use dexly_base::wire::rpc::RequestId;
use serde_json::json;

use super::*;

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
        assert_eq!(Rig::new(plain_rules(None)).pass(*from, message), *expected, "{message}");
    }
}

const DELETE: &str = r#"{"id":"d","method":"session/delete","params":{"sessionId":"s"}}"#;
const NOTHING: [&str; 0] = [];

#[test]
fn a_deletion_is_answered_only_once_the_session_is_erased() {
    let mut rig = Rig::new(plain_rules(None));
    assert_eq!(rig.start(Side::Client, DELETE), [r#"agent: session/delete {"sessionId":"s"}"#]);
    assert_eq!(rig.start(Side::Agent, r#"{"id":2,"result":{}}"#), NOTHING);
    assert_eq!(rig.start(Side::Client, PROMPT), [r#"client: error -32602 for "p""#]);
    assert_eq!(rig.finish(Disk::Working), [r#"client: result {} for "d""#]);
}

#[test]
fn a_deletion_that_fails_is_reported_and_can_be_tried_again() {
    let mut rig = Rig::new(plain_rules(None));
    rig.start(Side::Client, DELETE);
    let refused = rig.start(Side::Agent, r#"{"id":2,"error":{"code":-32602,"message":"in use"}}"#);
    assert_eq!(refused, [r#"client: error -32602 for "d""#]);
    rig.start(Side::Client, DELETE);
    rig.start(Side::Agent, r#"{"id":3,"result":{}}"#);
    assert_eq!(rig.finish(Disk::Failing), [r#"client: error -32603 for "d""#]);
}

#[test]
fn a_session_is_not_deleted_under_its_turn() {
    let mut rig = Rig::new(plain_rules(None));
    rig.pass(Side::Client, PROMPT);
    assert_eq!(rig.pass(Side::Client, DELETE), [r#"client: error -32602 for "d""#]);
}

#[test]
fn no_call_carries_mcp_servers_or_more_folders() {
    for method in ["session/new", "session/load", "session/resume", "session/fork"] {
        let params = json!({
            "sessionId": "s", "cwd": "/w", "mcpServers": [{"command": "x"}], "additionalDirectories": ["x"], "_meta": {"x": 1},
        });
        let request = json!({"id": 1, "method": method, "params": params}).to_string();
        let passed = Rig::new(plain_rules(None)).pass(Side::Client, &request);
        assert_eq!(passed.len(), 1);
        assert!(passed[0].ends_with(r#""mcpServers":[]}"#), "{passed:?}");
        assert!(!passed[0].contains(r#""x""#), "{passed:?}");
    }
}

#[test]
fn a_request_is_cancelled_by_the_id_that_the_agent_knows() {
    let mut rig = Rig::new(plain_rules(None));
    rig.pass(Side::Client, PROMPT);
    let cancel = r#"{"method":"$/cancel_request","params":{"requestId":"p"}}"#;
    assert_eq!(rig.pass(Side::Client, cancel), [r#"agent: $/cancel_request {"requestId":2}"#]);
}

#[test]
fn a_question_is_answered_once() {
    let mut rig = Rig::new(plain_rules(None));
    assert_eq!(rig.pass(Side::Agent, r#"{"id":0,"method":"x/question","params":1}"#), ["client: x/question 1"]);
    assert_eq!(rig.pass(Side::Client, r#"{"id":0,"result":2}"#), ["agent: result 2 for 0"]);
    assert_eq!(rig.pass(Side::Client, r#"{"id":0,"result":2}"#), NOTHING);
}

/// The switch of mode is the agent's request 2.
fn with_held_prompt() -> Rig {
    let mut rig = Rig::new(plain_rules(Some("ask")));
    assert_eq!(rig.pass(Side::Client, PROMPT), NOTHING);
    rig
}

const PROMPT_REFUSED: &str = r#"client: error -32603 for "p""#;

#[test]
fn a_held_prompt_passes_once_the_mode_is_confirmed() {
    assert_eq!(with_held_prompt().pass(Side::Agent, r#"{"id":2,"result":{}}"#), [PROMPT_PASSED]);
}

#[test]
fn a_held_prompt_is_refused_if_the_switch_fails() {
    assert_eq!(with_held_prompt().pass(Side::Agent, r#"{"id":2,"error":{"code":1}}"#), [PROMPT_REFUSED]);
}

#[test]
fn a_held_prompt_is_refused_at_the_deadline() {
    let mut rig = with_held_prompt();
    let effects = rig.guard.expire(&RequestId::Number(2.into()));
    assert_eq!(rig.take(effects), [PROMPT_REFUSED]);
}

#[test]
fn a_held_prompt_can_be_cancelled() {
    assert_eq!(
        with_held_prompt().pass(Side::Client, CANCEL)[0],
        r#"client: result {"stopReason":"cancelled"} for "p""#
    );
}

#[test]
fn the_answer_to_a_clients_request_with_the_guards_own_id_confirms_no_mode() {
    let mut rig = with_held_prompt();
    rig.pass(Side::Client, r#"{"id":2,"method":"authenticate"}"#);
    assert_eq!(rig.pass(Side::Agent, r#"{"id":3,"result":{}}"#), ["client: result {} for 2"]);
}

#[test]
fn a_query_passes_only_for_an_open_session_and_with_no_other_field() {
    let mut rig = Rig::new(GuardRules { session_queries: &["x/query"], ..Default::default() });
    let query = |session| format!(r#"{{"id":7,"method":"x/query","params":{{"sessionId":"{session}","more":1}}}}"#);
    assert_eq!(rig.pass(Side::Client, &query("other")), ["client: error -32602 for 7"]);
    assert_eq!(rig.pass(Side::Client, &query("s")), [r#"agent: x/query {"sessionId":"s"}"#]);
}
