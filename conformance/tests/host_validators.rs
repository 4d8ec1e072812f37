//! The host's generated validators agree with the `jsonschema` library.

use std::path::Path;

use dexly_codegen::bundle::Bundle;
use dexly_schema::bridge;
use jsonschema::Validator;
use serde_json::{Value, json};

const PLACES: [&str; 11] = [
    "",
    "/kind",
    "/requestId",
    "/params",
    "/params/allAgents",
    "/params/agentId",
    "/params/profile",
    "/params/distTag",
    "/params/version",
    "/params/except",
    "/params/direction",
];

fn strange_values() -> Vec<Value> {
    let others =
        json!([null, true, 0, 1.5, [], ["code"], ["code", 1], {}, {"path": 1}, "", "x", "code", "beta", "host/health"]);
    let mut values = others.as_array().unwrap().clone();
    // Length counts characters, and not bytes.
    values.push("é".repeat(1024).into());
    values.push("é".repeat(1025).into());
    values
}

/// A valid request, and each copy of it with one part replaced or removed.
fn requests(kind: &str) -> Vec<Value> {
    let params = json!({
        "allAgents": true, "agentId": "a", "profile": "code", "distTag": "beta", "version": null, "path": "~",
        "chatId": "c", "snapshotId": "s", "direction": "undo", "except": ["a"],
    });
    let valid = json!({"kind": kind, "requestId": "1", "params": params});
    let mut requests = vec![valid.clone()];
    for place in PLACES {
        for value in strange_values() {
            let mut changed = valid.clone();
            *changed.pointer_mut(place).unwrap() = value;
            requests.push(changed);
        }
        if let Some((parent, name)) = place.rsplit_once('/') {
            let mut changed = valid.clone();
            changed.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(name);
            requests.push(changed);
        }
    }
    requests
}

fn library_validator(definition: &str) -> Validator {
    let bundle = Bundle::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../schema/bridge.schema.json")).unwrap();
    jsonschema::draft202012::new(&bundle.standalone(definition).unwrap()).unwrap()
}

#[test]
fn each_request_gets_the_verdict_of_the_library() {
    let mut verdicts = Vec::new();
    for method in bridge::METHODS {
        let library = library_validator(method.params.unwrap());
        for request in requests(method.name) {
            let ours = bridge::validate(method.name.parse().unwrap(), &request);
            assert_eq!(ours.is_ok(), library.is_valid(&request), "{request}");
            if let (Err(ours), Err(theirs)) = (&ours, library.validate(&request)) {
                // Inside an `anyOf` ours goes on to the field, where the library stops.
                assert!(ours.pointer.starts_with(&theirs.instance_path().to_string()), "{ours} for {request}");
            }
            verdicts.push(ours.is_ok());
        }
    }
    assert!(verdicts.contains(&true));
    assert!(verdicts.contains(&false));
}
