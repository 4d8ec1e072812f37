use std::{sync::mpsc, thread};

use dexly_base::{
    machine::{layout::Layout, os::Os},
    process::fake::PATIENCE,
};
use dexly_schema::{bridge::BrowserAnswerParams, to_json};
use serde_json::{Value, json};

use super::{Browsers, SocketServer, tools::checked_arguments};

fn refusal(tool: &str, arguments: Value) -> String {
    checked_arguments(tool, arguments).unwrap_err().root_cause().to_string()
}

#[test]
fn a_number_or_a_boolean_as_a_value_becomes_its_text() {
    let steps = json!([{ "action": "wait", "value": 250 }, { "action": "fill", "value": true }]);
    let checked = checked_arguments("act", json!({ "steps": steps })).unwrap();
    assert_eq!(checked["steps"][0]["value"], "250");
    assert_eq!(checked["steps"][1]["value"], "true");
}

#[test]
fn a_null_is_left_out_and_an_empty_text_stays() {
    let checked = checked_arguments("act", json!({ "steps": [{ "action": "fill", "ref": null, "value": "" }] }));
    assert_eq!(checked.unwrap(), json!({ "steps": [{ "action": "fill", "value": "" }] }));
}

#[test]
fn a_refusal_names_the_place_and_what_it_takes() {
    let too_many = vec![json!({ "action": "reload" }); 21];
    let cases = [
        ("look", json!({ "part": 0 }), "arguments.part must be at least 1"),
        ("look", json!({ "part": 1.5 }), "arguments.part must be of type integer"),
        ("look", json!({ "css": "a" }), "arguments has no field `css`; it takes find, ref, part, styles"),
        ("logs", json!({ "all": "yes" }), "arguments.all must be of type boolean"),
        ("screenshot", json!({ "full": true }), "arguments has no field `full`; it takes none"),
        ("evaluate", json!({}), "arguments.script is required"),
        ("act", json!({ "steps": [] }), "arguments.steps must have 1 to 20 items"),
        ("act", json!({ "steps": too_many }), "arguments.steps must have 1 to 20 items"),
        (
            "act",
            json!({ "steps": [{ "action": "hover" }] }),
            "arguments.steps[0].action must be one of go, reload, click, fill, select, press, scroll, wait",
        ),
    ];
    for (tool, arguments, expected) in cases {
        assert_eq!(refusal(tool, arguments), expected);
    }
}

#[test]
fn a_call_crosses_the_socket_in_a_folder_with_a_long_path() {
    let folder = tempfile::tempdir().unwrap();
    let layout = Layout::new(folder.path().join("long".repeat(30)), Os::CURRENT);
    let (sender, messages) = mpsc::channel();
    let server = SocketServer::open(&layout, move |message| sender.send(to_json(message)).unwrap_or_default()).unwrap();
    let caller = thread::spawn(move || Browsers::new(&layout, None, None).call("look", json!({}), &|| false));

    let call = messages.recv_timeout(PATIENCE).unwrap();
    assert_eq!(call["tool"], "look");
    let call_id = call["callId"].as_str().unwrap().to_owned();
    assert!(server.answer(BrowserAnswerParams { call_id, text: "a page".into(), image: None, is_error: false }));
    assert_eq!(caller.join().unwrap().unwrap().text, "a page");
}
