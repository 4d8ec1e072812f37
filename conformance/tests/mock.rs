//! The mock, with clients that keep to the script and clients that leave it.

use std::{fs, path::Path};

use dexly_conformance::{
    mock,
    schemas::Catalogue,
    transcript::{Hints, Transcript},
};
use serde_json::{Value, json};

/// What the mock said, and its complaints.
fn play(script: &[(&str, Value)], connection: usize, client: &[Value]) -> (Vec<Value>, Vec<String>) {
    let log: String =
        script.iter().map(|(from, message)| format!("{}\n", json!({ "from": from, "message": message }))).collect();
    let input: String = client.iter().map(|message| format!("{message}\n")).collect();
    let catalogue = Catalogue::default();
    let mut output = Vec::new();
    let mut complaints = Vec::new();
    let transcript = Transcript::read("t", log.as_bytes(), &catalogue, Hints::default()).unwrap();
    let kept =
        mock::run(&transcript, connection, input.as_bytes(), &mut output, |text| complaints.push(text.to_owned()));
    assert_eq!(kept.unwrap(), complaints.is_empty());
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
