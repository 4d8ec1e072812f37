//! The mock, with clients that keep to the script and clients that leave it.

use std::{fs, path::Path};

use clap::ValueEnum;
use dexly_conformance::{
    mock::Mock,
    rules::{Policy, Rule, Severity},
    schemas::{Catalogue, Protocol},
    transcript::{Hints, Transcript},
};
use serde_json::{Value, json};

/// For the tests of the script, whose messages have only the fields that it goes by.
fn play(script: &[(&str, Value)], connection: usize, client: &[Value]) -> (Vec<Value>, Vec<String>) {
    play_with(&Policy { strict: false, allow: Rule::value_variants().to_vec() }, script, connection, client)
}

/// What the mock said, and its complaints. A notice is marked as one.
fn play_with(
    policy: &Policy,
    script: &[(&str, Value)],
    connection: usize,
    client: &[Value],
) -> (Vec<Value>, Vec<String>) {
    let log: String =
        script.iter().map(|(from, message)| format!("{}\n", json!({ "from": from, "message": message }))).collect();
    let input: String = client.iter().map(|message| format!("{message}\n")).collect();
    let catalogue = Catalogue::default();
    let mut output = Vec::new();
    let mut complaints = Vec::new();
    let transcript = Transcript::read("t", log.as_bytes(), &catalogue, Hints::default()).unwrap();
    let tell = |severity, text: &str| match severity {
        Severity::Violation => complaints.push(text.to_owned()),
        Severity::Notice => complaints.push(format!("notice: {text}")),
    };
    let kept = Mock::new(&catalogue, &transcript, connection, policy).unwrap().run(input.as_bytes(), &mut output, tell);
    assert_eq!(kept.unwrap(), complaints.iter().all(|complaint| complaint.starts_with("notice: ")));
    (serde_json::Deserializer::from_slice(&output).into_iter().map(Result::unwrap).collect(), complaints)
}

fn call(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({ "id": id.into(), "method": method, "params": params })
}

fn result(id: impl Into<Value>, result: Value) -> Value {
    json!({ "id": id.into(), "result": result })
}

#[test]
fn every_recording_is_played_to_a_client_with_other_ids_and_another_folder() {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus")).unwrap().flatten();
    for file in files.filter(|file| !file.file_name().to_string_lossy().starts_with("bridge")) {
        let text = fs::read_to_string(file.path()).unwrap();
        let read = |text: &str| -> Vec<(&str, Value)> {
            let entries = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
            entries
                .map(|entry| (if entry["from"] == "client" { "client" } else { "agent" }, entry["message"].clone()))
                .collect()
        };
        let mut live = read(&text.replace("/workspace", "/else where"));
        for (from, message) in &mut live {
            if message.get("id").is_some() && message.get("method").is_some() == (*from == "client") {
                message["id"] = format!("live-{}", message["id"]).into();
            }
        }
        let of = |side: &str| -> Vec<_> {
            live.iter().filter(|(from, _)| *from == side).map(|(_, message)| message.clone()).collect()
        };
        let (mut said, complaints) = play(&read(&text), 1, &of("client"));
        assert_eq!(complaints, [""; 0], "{:?}", file.file_name());
        // A query is answered at once, where the agent may have said something else first.
        let mut expected = of("agent");
        for messages in [&mut said, &mut expected] {
            messages.sort_by_key(|message| message.get("result").map(|_| message["id"].to_string()));
        }
        assert_eq!(said, expected, "{:?}", file.file_name());
    }
}

#[test]
fn a_loaded_session_a_terminal_and_a_folder_take_the_live_names() {
    let load = |session: &str, cwd: &str| call(1, "session/load", json!({ "sessionId": session, "cwd": cwd }));
    let wait = |session: &str, terminal: &str, text: &str| {
        call(8, "terminal/output", json!({ "sessionId": session, "terminalId": terminal, "text": text }))
    };
    let script = [
        ("client", load("old", "/w")),
        ("agent", call(7, "terminal/create", json!({}))),
        ("client", result(7, json!({ "terminalId": "t1" }))),
        ("agent", wait("old", "t1", "/w/a file:///w /work /x/w older")),
    ];
    let (said, complaints) = play(&script, 1, &[load("new", r"C:\p"), result(7, json!({ "terminalId": "t2" }))]);
    assert_eq!((&said[1], complaints.len()), (&wait("new", "t2", r"C:\p/a file://C:\p /work /x/w older"), 0));
}

#[test]
fn queries_may_come_at_any_time_or_never_and_requests_sent_together_one_by_one() {
    let [list, new, status, login] = [(1, "session/list"), (2, "session/new"), (3, "auth/status"), (4, "authenticate")]
        .map(|(id, method)| call(id, method, json!({})));
    let answer = |id: i32| result(id, json!({ "to": id }));
    let script = [
        ("client", list.clone()),
        ("agent", answer(1)),
        ("client", new.clone()),
        ("client", status),
        ("client", login.clone()),
        ("agent", answer(2)),
        ("agent", answer(3)),
        ("agent", answer(4)),
    ];
    let (said, complaints) = play(&script, 1, &[login, list.clone(), new, list]);
    assert_eq!((said, complaints.len()), ([4, 1, 2, 1].map(answer).to_vec(), 0));
}

#[test]
fn each_departure_is_named_by_its_line() {
    let prompt = |session: &str| call(2, "session/prompt", json!({ "sessionId": session }));
    let choose = |option: &str| result(0, json!({ "outcome": { "outcome": "selected", "optionId": option } }));
    let initialize = call(1, "initialize", json!({ "protocolVersion": 1 }));
    let script = [
        ("client", initialize.clone()),
        ("agent", result(1, json!({ "first": true }))),
        ("client", initialize.clone()),
        ("agent", result(1, json!({}))),
        ("client", prompt("s")),
        ("agent", call(0, "session/request_permission", json!({}))),
        ("client", choose("yes")),
        ("client", json!({ "method": "session/cancel" })),
        ("agent", result(2, json!({}))),
    ];
    let client = [
        initialize.clone(),
        call(9, "logout", json!({})),
        prompt("other"),
        json!({ "method": "session/prompt" }),
        prompt("s"),
        choose("no"),
    ];
    let (said, complaints) = play(&script, 2, &client);
    let expected = [
        "t:5: the client sent `logout`, and the script has its `session/prompt`",
        "t:5: the client sent `session/prompt` for another session, and the script has its `session/prompt`",
        "t:5: the client sent `session/prompt` with no id, and the script has its `session/prompt`",
        "t:7: the client's answer to `session/request_permission` differs from the recorded one",
        "t:8: the client left before its `session/cancel`",
    ];
    assert_eq!(complaints, expected);
    assert_eq!((said.len(), &said[0], &said[1]["error"]["message"]), (4, &result(1, json!({})), &json!(expected[0])));
    assert_eq!(
        play(&script, 1, &[initialize, prompt("s")]).1,
        ["t: the client sent `session/prompt` after the end of the script"]
    );
}

#[test]
fn a_request_that_the_recorded_agent_never_answered_gets_an_error() {
    let [new, prompt] = [(1, "session/new"), (2, "session/prompt")].map(|(id, method)| call(id, method, json!({})));
    let script = [("client", new.clone()), ("agent", result(1, json!({}))), ("client", prompt.clone())];
    let (said, _) = play(&script, 1, &[new, prompt]);
    assert_eq!((&said[1]["id"], &said[1]["error"]["message"]), (&json!(2), &json!("t ends before the agent's answer")));
}

/// The sample that conforms: a handshake, a session, and a turn with a permission request.
fn sample() -> Vec<(&'static str, Value)> {
    let entries =
        include_str!("../examples/passes.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    entries
        .map(|entry| (if entry["from"] == "client" { "client" } else { "agent" }, entry["message"].clone()))
        .collect()
}

const NEW_SESSION: usize = 1;
const PERMISSION: usize = 3;

fn play_sample(policy: &Policy, change: impl FnOnce(&mut Vec<Value>)) -> (Vec<Value>, Vec<String>) {
    let mut client = sample().into_iter().filter(|(from, _)| *from == "client").map(|(_, message)| message).collect();
    change(&mut client);
    play_with(policy, &sample(), 1, &client)
}

/// The client first asks for its session with one param set, and then as it should.
fn try_session_with(name: &str, value: Value) -> impl FnOnce(&mut Vec<Value>) {
    move |client| {
        let mut wrong = client[NEW_SESSION].clone();
        wrong["params"][name] = value;
        client.insert(NEW_SESSION, wrong);
    }
}

#[test]
fn a_request_that_breaks_the_schema_or_a_rule_gets_an_error_and_the_script_waits() {
    for (cwd, rule) in [(json!(7), "[schema]"), (json!("here"), "[absolute-path]")] {
        let (said, complaints) = play_sample(&Policy::default(), try_session_with("cwd", cwd));
        assert_eq!(complaints.len(), 1, "{complaints:?}");
        assert!(complaints[0].starts_with("message 3: session/new: /params/cwd "), "{complaints:?}");
        assert!(complaints[0].ends_with(rule), "{complaints:?}");
        assert_eq!(said[1]["error"], json!({ "code": -32602, "message": complaints[0] }));
        assert_eq!(said.last().unwrap()["result"]["stopReason"], "end_turn");
    }
}

#[test]
fn a_wrong_answer_is_reported_and_the_turn_goes_on() {
    let (said, complaints) = play_sample(&Policy::default(), |client| client[PERMISSION]["result"]["_meta"] = json!(7));
    assert_eq!(complaints.len(), 1, "{complaints:?}");
    assert!(complaints[0].contains("session/request_permission: /result/_meta "), "{complaints:?}");
    assert_eq!(said.last().unwrap()["result"]["stopReason"], "end_turn");
}

#[test]
fn a_notice_refuses_a_request_only_under_strict() {
    let notice = "message 3: session/new: /params/colour is not in the schema [unknown-field]";
    let (_, complaints) = play_sample(&Policy::default(), |client| client[NEW_SESSION]["params"]["colour"] = json!(1));
    assert_eq!(complaints, [format!("notice: {notice}")]);
    let (said, complaints) =
        play_sample(&Policy { strict: true, allow: Vec::new() }, try_session_with("colour", json!(1)));
    assert_eq!(complaints, [notice]);
    assert_eq!(said[1]["error"]["message"], notice);
}

#[test]
fn an_allowed_rule_refuses_nothing() {
    let policy = Policy { strict: true, allow: vec![Rule::UnknownField] };
    let (_, complaints) = play_sample(&policy, |client| client[NEW_SESSION]["params"]["colour"] = json!(1));
    assert_eq!(complaints, [""; 0]);
}

#[test]
fn an_id_with_a_point_answers_the_request_without_one() {
    let (said, complaints) = play_sample(&Policy::default(), |client| client[PERMISSION]["id"] = json!(1.0));
    assert_eq!(complaints, [""; 0]);
    assert_eq!(said.last().unwrap()["result"]["stopReason"], "end_turn");
}

#[test]
fn each_connection_of_a_port_is_held_to_its_own_protocol() {
    let catalogue = Catalogue::default();
    let corpus = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus")).unwrap().flatten();
    let port = corpus.map(|file| file.path()).find(|path| path.to_string_lossy().ends_with("then-opencode-web.jsonl"));
    let transcript = Transcript::open(&port.unwrap(), &catalogue, Hints::default()).unwrap();
    let policy = Policy::default();
    let protocol = |connection| Mock::new(&catalogue, &transcript, connection, &policy).unwrap().protocol;
    assert_eq!(protocol(1), Protocol::Codex);
    assert_eq!(protocol(2), Protocol::Acp);
}
