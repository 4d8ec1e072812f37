//! What the guard adds for an agent that we do not pin.

use serde_json::json;

use super::{GuardRules, Rig, Side, confined_rules};
use crate::guard::Guard;

const OPEN: &str = r#"{"id":"o","method":"session/new","params":{"cwd":"/w","_meta":{"tools":["Bash"]}}}"#;

/// The guard's messages once the agent has answered the query for its tools in this way.
fn initialize(answer: &str) -> (Rig, Vec<String>) {
    let rules = GuardRules { tool_query: Some("x/tools"), ..confined_rules() };
    let mut rig = Rig { guard: Guard::new(rules), tasks: Vec::new() };
    rig.pass(Side::Client, r#"{"id":"i","method":"initialize","params":{}}"#);
    assert_eq!(rig.pass(Side::Agent, r#"{"id":1,"result":{}}"#), ["agent: x/tools {}"]);
    let messages = rig.pass(Side::Agent, &format!(r#"{{"id":2,{answer}}}"#));
    (rig, messages)
}

#[test]
fn a_session_opens_once_the_agent_has_listed_no_tool() {
    let (mut rig, messages) = initialize(r#""result":{"tools":[]}"#);
    assert!(messages[0].starts_with("client: result"), "{messages:?}");
    assert!(rig.pass(Side::Client, OPEN)[0].starts_with("agent: session/new"));
}

#[test]
fn no_session_opens_after_any_other_answer() {
    for answer in [
        r#""result":{"tools":[{"name":"new"}]}"#,
        r#""result":{"tools":[],"errors":[{}]}"#,
        r#""result":{}"#,
        r#""error":{"code":-32601,"message":"unknown"}"#,
    ] {
        let (mut rig, messages) = initialize(answer);
        assert_eq!(messages, [r#"client: error -32603 for "i""#], "{answer}");
        assert_eq!(rig.pass(Side::Client, OPEN), [r#"client: error -32602 for "o""#], "{answer}");
    }
}

#[test]
fn a_session_opens_with_our_meta_in_place_of_the_clients() {
    let mut rig = Rig::new(GuardRules { session_meta: Some(json!({ "tools": [] })), ..confined_rules() });
    let expected = r#"agent: session/new {"cwd":"/ours","mcpServers":[],"_meta":{"tools":[]}}"#;
    assert_eq!(rig.pass(Side::Client, OPEN), [expected]);
}
