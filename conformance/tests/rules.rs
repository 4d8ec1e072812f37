//! Each rule of a session: a log that breaks it, and the nearest logs that do not.

mod common;

use common::{check_with, labelled};
use dexly_conformance::{
    rules::Policy,
    schemas::Protocol,
    transcript::{Hints, Sides},
};
use serde_json::{Value, json};

/// Each line is `>` or `<`, then `ID METHOD PARAMS`, `- METHOD PARAMS`, `ID = RESULT`, `ID ! CODE` or `update UPDATE`.
/// `# RULE` after it is the finding that it must get. No other line may get one.
fn assert_findings(protocol: Protocol, from: Option<Sides>, script: &str) {
    let mut log = String::new();
    let mut expected = Vec::new();
    for (index, line) in script.lines().map(str::trim).filter(|line| !line.is_empty()).enumerate() {
        let mut parts = line.split(" # ");
        let (side, text) = parts.next().unwrap().split_at(1);
        expected.extend(parts.map(|rule| (index + 1, rule.to_owned())));
        let value = |text: &str| serde_json::from_str::<Value>(text).unwrap();
        let mut message = match text.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["update", update] => {
                json!({ "method": "session/update", "params": { "sessionId": "s", "update": value(update) } })
            }
            ["-", method, params] => json!({ "method": method, "params": value(params) }),
            [id, "=", result] => json!({ "id": value(id), "result": value(result) }),
            [id, "!", code] => json!({ "id": value(id), "error": { "code": value(code), "message": "" } }),
            [id, method, params] => json!({ "id": value(id), "method": method, "params": value(params) }),
            _ => panic!("{line}"),
        };
        message["jsonrpc"] = "2.0".into();
        log += &format!("{side}{message}\n");
    }
    let findings =
        check_with(Hints { protocol: Some(protocol), from }, &Policy::default(), "t", labelled(&log)).unwrap();
    let found: Vec<_> = findings.listed.iter().map(|finding| (finding.line, finding.rule.to_string())).collect();
    assert_eq!(found, expected, "{script}\n{:#?}", findings.listed);
}

const TEXT: &str = r#"{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":""}}"#;
const PROMPT: &str = r#"session/prompt {"sessionId":"s","prompt":[]}"#;
const NEW: &str = r#"session/new {"cwd":"/w","mcpServers":[]}"#;
const ASK: &str = r#"session/request_permission {"sessionId":"s","toolCall":{"toolCallId":"c"},"options":[{"optionId":"yes","name":"","kind":"allow_once"}]}"#;
const CANCEL: &str = r#"- session/cancel {"sessionId":"s"}"#;

fn acp(script: &str) {
    assert_findings(Protocol::Acp, None, script);
}

/// After a handshake with these capabilities, and with the session `s`.
fn in_session(client: &str, agent: &str, script: &str) {
    acp(&format!(
        r#">1 initialize {{"protocolVersion":1,"clientCapabilities":{client}}}
        <1 = {{"protocolVersion":1,"agentCapabilities":{agent}}}
        >2 {NEW}
        <2 = {{"sessionId":"s"}}
        {script}"#
    ));
}

#[test]
fn initialize_comes_first_and_an_excerpt_gets_only_that_finding() {
    acp(&format!(
        r#">1 {PROMPT} # initialize-first
        <update {{"sessionUpdate":"tool_call_update","toolCallId":"c"}}
        <1 = {{"stopReason":"end_turn"}}
        >1 initialize {{"protocolVersion":1}}
        >2 {NEW} # initialize-first
        <1 = {{"protocolVersion":1}}
        <2 = {{"sessionId":"s"}}"#
    ));
    acp(&format!(">1 {NEW} # initialize-first"));
}

#[test]
fn a_wrong_request_is_a_violation_even_if_it_was_rejected() {
    in_session("{}", "{}", ">3 session/new {\"cwd\":\"/w\"} # schema\n<3 ! -32602");
}

#[test]
fn requests_and_responses_pair_up_within_a_connection() {
    in_session(
        "{}",
        "{}",
        &format!(
            r#">3 {PROMPT}
            >3 {PROMPT} # duplicate-id # unanswered
            <4 = {{}} # unexpected-response
            <null ! -32700
            >5 _own {{}}
            <5 = {{"protocolVersion":3}}
            >5 _own {{}}
            <5.0 ! -32601.0
            <{CANCEL} # wrong-sender
            >1 initialize {{"protocolVersion":1}}
            <1 = {{"protocolVersion":1}}
            >3 {PROMPT} # unknown-session
            <3 ! -32602"#
        ),
    );
}

#[test]
fn one_side_alone_says_which_results_it_could_not_check() {
    acp("<1 = {}\n<2 = {\"session_id\":\"s\"} # unknown-method");
}

#[test]
fn paths_are_absolute_on_some_system() {
    for (cwd, finding) in [
        ("/w", ""),
        (r"C:\\w", ""),
        ("c:/w", ""),
        (r"\\\\host\\w", ""),
        (".", " # absolute-path"),
        ("~/w", " # absolute-path"),
        ("C:w", " # absolute-path"),
        ("", " # absolute-path"),
    ] {
        in_session("{}", "{}", &format!(">3 session/new {{\"cwd\":\"{cwd}\",\"mcpServers\":[]}}{finding}\n<3 ! -1"));
    }
    in_session(
        r#"{"fs":{"readTextFile":true}}"#,
        r#"{"sessionCapabilities":{"list":{}}}"#,
        r#"<update {"sessionUpdate":"tool_call","toolCallId":"c","title":"","locations":[{"path":"/a"},{"path":"b"}]} # absolute-path
        <update {"sessionUpdate":"tool_call_update","toolCallId":"c","content":[{"type":"diff","path":"b","newText":""}]} # absolute-path
        <0 fs/read_text_file {"sessionId":"s","path":"a"} # absolute-path
        >0 ! -1
        >3 session/new {"cwd":"/w","mcpServers":[{"name":"","command":"./x","args":[],"env":[]}]} # absolute-path
        <3 ! -1
        >3 session/list {}
        <3 = {"sessions":[{"sessionId":"s","cwd":"w"}]} # absolute-path"#,
    );
}

#[test]
fn only_what_was_advertised_is_used() {
    let script = r#"<0 fs/write_text_file {"sessionId":"s","path":"/a","content":""} #
        >0 = null
        <1 elicitation/create {"sessionId":"s","mode":"form","message":"","requestedSchema":{}} #
        >1 = {"action":"cancel"}
        <update {"sessionUpdate":"config_option_update","configOptions":[{"id":"a","name":"","type":"boolean","currentValue":true}]} #
        >3 session/load {"sessionId":"t","cwd":"/w","mcpServers":[]} #
        <3 = null
        >4 session/prompt {"sessionId":"s","prompt":[{"type":"text","text":""},{"type":"image","data":"","mimeType":""}]} #
        <4 = {"stopReason":"end_turn"}
        >5 session/new {"cwd":"/w","mcpServers":[{"type":"http","name":"","url":"","headers":[]}]} #
        <5 ! -1
        >6 session/new {"cwd":"/w","mcpServers":[],"additionalDirectories":["/x"]} #
        <6 ! -1
        >7 session/fork {"sessionId":"s","cwd":"/w"} #
        <7 = {"sessionId":"u"}"#;
    in_session(
        r#"{"fs":{"writeTextFile":false}}"#,
        r#"{"loadSession":false}"#,
        &script.replace(" #", " # not-advertised"),
    );
    in_session(
        r#"{"fs":{"writeTextFile":true},"elicitation":{"form":{}},"session":{"configOptions":{"boolean":{}}}}"#,
        r#"{"loadSession":true,"promptCapabilities":{"image":true},"mcpCapabilities":{"http":true},"sessionCapabilities":{"fork":{},"additionalDirectories":{}}}"#,
        &script.replace(" #", ""),
    );
}

#[test]
fn sessions_exist_before_they_are_used_though_an_update_may_overtake_their_creation() {
    let update = |id: &str| format!(r#"<- session/update {{"sessionId":"{id}","update":{TEXT}}}"#);
    let [a, b, c] = ["a", "b", "c"].map(update);
    in_session(
        "{}",
        r#"{"loadSession":true}"#,
        &format!(
            r#"{a} # unknown-session
            >3 {NEW}
            {b}
            {c} # unknown-session
            <3 = {{"sessionId":"b"}}
            >4 {NEW}
            <4 = {{"sessionId":"s"}} # duplicate-session
            >5 session/load {{"sessionId":"gone","cwd":"/w","mcpServers":[]}}
            <5 ! -32002
            >- session/cancel {{"sessionId":"gone"}} # unknown-session"#
        ),
    );
    for (capabilities, finding) in [("{}", " # unknown-session"), (r#"{"loadSession":true}"#, "")] {
        acp(&format!(
            "<1 = {{\"protocolVersion\":1,\"agentCapabilities\":{capabilities}}}\n{b}\n<2 = {{\"sessionId\":\"b\"}}\n{a}{finding}"
        ));
    }
}

#[test]
fn a_tool_call_is_announced_unless_it_may_be_from_before_a_resume() {
    let update = r#"{"sessionUpdate":"tool_call_update","toolCallId":"c"}"#;
    in_session("{}", "{}", &format!("<update {update} # unknown-tool-call"));
    in_session("{}", "{}", &format!("<0 {ASK}\n>0 ! -1\n<update {update}"));
    in_session(
        "{}",
        r#"{"sessionCapabilities":{"resume":{}}}"#,
        &format!(
            r#">3 session/resume {{"sessionId":"t","cwd":"/w"}}
            <- session/update {{"sessionId":"t","update":{TEXT}}} # replay-on-resume
            <3 = {{}}
            <- session/update {{"sessionId":"t","update":{update}}}"#
        ),
    );
}

#[test]
fn the_client_chooses_among_what_was_offered() {
    acp(&format!(
        r#">1 initialize {{"protocolVersion":1,"clientCapabilities":{{"auth":{{"terminal":true}}}}}}
        <1 = {{"protocolVersion":1,"agentCapabilities":{{"sessionCapabilities":{{"list":{{}}}}}},"authMethods":[{{"id":"a","name":""}},{{"id":"t","name":"","type":"terminal"}}]}}
        >2 authenticate {{"methodId":"a"}}
        <2 = {{}}
        >2 authenticate {{"methodId":"t"}} # auth-method
        <2 = {{}}
        >2 {NEW}
        <2 = {{"sessionId":"s","modes":{{"currentModeId":"m","availableModes":[{{"id":"m","name":""}}]}},"configOptions":[{{"id":"o","name":"","type":"select","currentValue":"v","options":[{{"group":"g","name":"","options":[{{"value":"v","name":""}}]}}]}}]}}
        >3 session/set_mode {{"sessionId":"s","modeId":"m"}}
        <3 = {{}}
        >3 session/set_mode {{"sessionId":"s","modeId":"x"}} # session-mode
        <3 ! -32602
        >4 session/set_config_option {{"sessionId":"s","configId":"o","value":"x"}} # config-option
        <4 ! -32602
        >4 session/set_config_option {{"sessionId":"s","configId":"o","value":"v"}}
        <4 = {{"configOptions":[]}}
        >4 session/set_config_option {{"sessionId":"s","configId":"o","value":"v"}} # config-option
        <4 ! -32602
        >5 session/list {{"cursor":"2"}} # list-cursor
        <5 = {{"sessions":[],"nextCursor":"2"}}
        >5 session/list {{"cursor":"2"}}
        <5 = {{"sessions":[]}}
        <0 {ASK}
        >0 = {{"outcome":{{"outcome":"selected","optionId":"yes"}}}}
        <0 {ASK}
        >0 = {{"outcome":{{"outcome":"selected","optionId":"always"}}}} # permission-option"#
    ));
}

#[test]
fn a_cancelled_turn_ends_as_cancelled_and_then_is_silent() {
    let selected = r#"{"outcome":{"outcome":"selected","optionId":"yes"}}"#;
    in_session(
        "{}",
        "{}",
        &format!(
            r#">3 {PROMPT}
            <update {{"sessionUpdate":"tool_call","toolCallId":"background","title":""}}
            <3 = {{"stopReason":"end_turn"}}
            >3 {PROMPT}
            <0 {ASK}
            >{CANCEL}
            >0 = {selected} # cancelled-permission
            <update {TEXT}
            <3 = {{"stopReason":"end_turn"}} # cancelled-turn
            <update {{"sessionUpdate":"usage_update","used":1,"size":2}}
            <update {{"sessionUpdate":"tool_call_update","toolCallId":"background"}}
            <update {TEXT} # update-after-cancel
            >4 {PROMPT}
            >{CANCEL}
            <4 ! -32603 # cancelled-turn
            >{CANCEL}
            >5 {PROMPT}
            <update {TEXT}
            <1 {ASK}
            >1 = {selected}
            <5 = {{"stopReason":"end_turn"}}"#
        ),
    );
}

#[test]
fn terminals_and_elicitations_are_used_while_they_live() {
    let (create, own) =
        (r#"terminal/create {"sessionId":"s","command":"ls"}"#, r#"{"sessionId":"s","terminalId":"t"}"#);
    let visit = r#"elicitation/create {"sessionId":"s","mode":"url","message":"","url":"https://a.example","elicitationId":"e"}"#;
    in_session(
        r#"{"terminal":true,"elicitation":{"url":{}}}"#,
        "{}",
        &format!(
            r#"<0 {create}
            >0 = {{"terminalId":"t"}}
            <1 terminal/release {own}
            >1 = {{}}
            <2 terminal/kill {own} # unknown-terminal
            >2 ! -1
            <3 {create} # terminal-release
            >3 = {{"terminalId":"u"}}
            <4 {visit}
            >4 = {{"action":"decline"}}
            <4 {visit}
            >4 = {{"action":"accept"}}
            <4 {visit} # elicitation-id
            >4 = {{"action":"accept"}}
            <- elicitation/complete {{"elicitationId":"e"}}
            <- elicitation/complete {{"elicitationId":"f"}} # elicitation-id"#
        ),
    );
}

#[test]
fn codex_has_its_handshake_threads_turns_and_items_in_order() {
    let initialize = |muted: &str| {
        format!(
            r#">1 initialize {{"clientInfo":{{"name":"","version":""}},"capabilities":{{"optOutNotificationMethods":[{muted}]}}}}
            <1 = {{"userAgent":"","codexHome":"/h","platformFamily":"","platformOs":""}}"#
        )
    };
    let turn = |id: &str| format!(r#"{{"threadId":"t","turn":{{"id":"{id}","items":[],"status":"completed"}}}}"#);
    let item = |time: &str| {
        format!(r#"{{"threadId":"t","turnId":"1","{time}AtMs":0,"item":{{"type":"contextCompaction","id":"i"}}}}"#)
    };
    let delta = r#"item/agentMessage/delta {"threadId":"t","turnId":"1","itemId":"i","delta":""}"#;
    let [first, second, started, completed] = [turn("1"), turn("2"), item("started"), item("completed")];
    let [plain, muted] = ["", r#""item/started""#].map(initialize);
    let script = format!(
        r#">9 model/list {{}} # initialize-first
        <9 ! -32600
        {plain}
        >2 model/list {{}} # initialized
        <2 ! -1
        >1 initialize {{"clientInfo":{{"name":"","version":""}}}} # initialize-once
        <1 ! -32600
        >3 turn/start {{"threadId":"x","input":[]}} # unknown-thread
        <3 ! -32600
        <- turn/completed {second}
        <- turn/started {first}
        <- turn/started {first} # turn-order
        <- {delta} # item-order
        <- item/started {started}
        <- {delta}
        <- turn/completed {first}
        <- item/completed {completed}
        <- item/completed {completed} # item-order
        <- turn/completed {second} # turn-order
        {muted}
        >- initialized null
        <- turn/started {first}
        <- {delta}"#
    );
    assert_findings(Protocol::Codex, Some(Sides::Both), &script);
}

#[test]
fn a_bare_error_that_may_answer_either_side_is_called_ambiguous() {
    let log = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":1}}
        {"jsonrpc":"2.0","id":0,"result":{"protocolVersion":1}}
        {"jsonrpc":"2.0","id":1,"method":"session/new","params":{"cwd":"/w","mcpServers":[]}}
        {"jsonrpc":"2.0","id":1,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c"},"options":[]}}
        {"jsonrpc":"2.0","id":1,"result":{"sessionId":"s"}}
        {"jsonrpc":"2.0","id":1,"method":"session/prompt","params":{"sessionId":"s","prompt":[]}}
        {"jsonrpc":"2.0","id":1,"error":{"code":-1,"message":""}}
        {"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn"}}"#;
    let findings = check_with(Hints::default(), &Policy::default(), "t", log).unwrap();
    let found: Vec<_> = findings.listed.iter().map(|finding| (finding.line, finding.rule.to_string())).collect();
    assert_eq!(found, [(7, "ambiguous-sender".to_owned())]);
}

/// A tool call of the session `s` with this `_meta`, and the rule that it must break.
fn tool_call_with(meta: &str, rule: &str) {
    let update = format!(r#"{{"sessionUpdate":"tool_call","toolCallId":"c","title":"","_meta":{meta}}}"#);
    in_session("{}", "{}", &format!("<update {update}{rule}"));
}

#[test]
fn a_field_of_ours_fits_its_schema() {
    tool_call_with(r#"{"dexly":{"files":[{"change":"move","from":"/a","path":"/b"}]}}"#, "");
    tool_call_with(r#"{"dexly":{"files":[{"change":"melt","path":"/b"}]}}"#, " # extension");
    tool_call_with(r#"{"terminal_info":{"terminal_id":7}}"#, " # extension");
}

#[test]
fn an_unknown_field_is_a_notice_only_under_our_own_key() {
    tool_call_with(r#"{"dexly":{"subagent":"kid"}}"#, " # unknown-field");
    tool_call_with(r#"{"other":{"subagent":"kid"},"terminal_info":{"terminal_id":"c","more":1}}"#, "");
}

#[test]
fn a_field_of_ours_is_unknown_in_another_place() {
    tool_call_with(r#"{"dexly":{"turnId":"t"}}"#, " # unknown-field");
    let plan = r#"{"sessionUpdate":"plan","entries":[],"_meta":{"dexly":{"turnId":"t"}}}"#;
    in_session("{}", "{}", &format!("<update {plan} # unknown-field"));
}

#[test]
fn our_requests_and_their_results_fit_their_schemas() {
    in_session(
        "{}",
        "{}",
        r#">3 _session/steering {"sessionId":"s","prompt":[],"_meta":{"steering":{"idleBehavior":"promptRequired"}}}
        <3 = {"outcome":"promptRequired","reason":"noRunningTurn"}
        >4 _session/steering {"sessionId":"s"} # extension
        <4 = {"outcome":"lost"} # extension
        >5 _session/steering {"sessionId":"s","prompt":[],"_meta":{"steering":{"idleBehavior":"wait"}}} # extension
        <5 ! -32602
        >6 _dexly/models {}
        <6 = {"models":{}} # extension"#,
    );
}

#[test]
fn another_agents_models_are_not_taken_for_our_catalog() {
    acp("<1 = {}\n<2 = {\"models\":{\"currentModelId\":\"m\"}} # unknown-method");
}

#[test]
fn an_errors_reason_is_one_of_ours() {
    let rules_for = |data: &str| {
        let log = format!(r#"<{{"jsonrpc":"2.0","id":1,"error":{{"code":-32602,"message":"","data":{data}}}}}"#);
        let hints = Hints { protocol: Some(Protocol::Acp), from: Some(Sides::Agent) };
        let findings = check_with(hints, &Policy::default(), "t", labelled(&log)).unwrap();
        findings.listed.iter().map(|finding| finding.rule.to_string()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(rules_for(r#"{"dexly":{"reason":"model_not_chosen"}}"#), "");
    assert_eq!(rules_for(r#"{"reason":"whim"}"#), "");
    assert_eq!(rules_for(r#"{"dexly":{"reason":"whim"}}"#), "extension");
}
