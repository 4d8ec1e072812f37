//! The generated types against recordings of real agents.

use std::{collections::HashMap, fmt::Debug, fs, path::Path};

use dexly_schema::{Params, Request, Sender, acp, bridge, codex, compatibility, extensions};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

const ACP_SOURCE: &str = include_str!(concat!(env!("OUT_DIR"), "/acp.rs"));
const CODEX_SOURCE: &str = include_str!(concat!(env!("OUT_DIR"), "/codex.rs"));

/// The params or the result of a message in a recording.
struct Part {
    method: String,
    is_result: bool,
    body: Value,
}

fn recorded(prefixes: &[&str]) -> Vec<Part> {
    let mut parts = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../conformance/corpus")).unwrap().flatten() {
        if !prefixes.iter().any(|prefix| entry.file_name().to_string_lossy().starts_with(prefix)) {
            continue;
        }
        let mut asked = HashMap::new();
        for line in fs::read_to_string(entry.path()).unwrap().lines() {
            let entry: Value = serde_json::from_str(line).unwrap();
            let message = &entry["message"];
            let is_client = entry["from"] == "client";
            if let Some(method) = message["method"].as_str() {
                asked.insert((is_client, message["id"].to_string()), parts.len());
                parts.push(Part { method: method.to_owned(), is_result: false, body: message["params"].clone() });
                continue;
            }
            let request = asked[&(!is_client, message["id"].to_string())];
            match message.get("result") {
                Some(result) => {
                    parts.push(Part { method: parts[request].method.clone(), is_result: true, body: result.clone() })
                }
                // The recordings include requests that are wrong on purpose.
                None => parts[request].method.clear(),
            }
        }
    }
    parts
}

/// Whether `copy` has each field of `original` that has a type. Null and empty may be dropped, and defaults added.
fn keeps(original: &Value, copy: &Value, is_typed: &impl Fn(&str) -> bool) -> bool {
    match original {
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| copy.get(name).is_some() || is_typed(name))
            .all(|(name, value)| keeps(value, &copy[name], is_typed)),
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| keeps(item, &copy[index], is_typed)),
        Value::Number(number) => number.as_f64() == copy.as_f64(),
        _ => original.is_null() || original == copy,
    }
}

fn round_trip<T: DeserializeOwned + Serialize + Debug>(
    parts: &[Part],
    method: &str,
    is_result: bool,
) -> Vec<(T, Value)> {
    let matching = parts.iter().filter(|part| part.method == method && part.is_result == is_result);
    let read = matching.map(|Part { body: original, .. }| {
        let typed: T =
            serde_json::from_value(original.clone()).unwrap_or_else(|error| panic!("{method}: {error}: {original}"));
        // `Debug` shows each field that the type has, also one that it has failed to read.
        let shown = format!("{typed:?}").replace('_', "").to_lowercase();
        let is_typed = |name: &str| shown.contains(&format!(" {}: none", name.replace('_', "").to_lowercase()));
        assert!(keeps(original, &json!(typed), &is_typed), "{method} lost something: {original}");
        assert!(!format!("{typed:?}").contains("Unrecognized"), "{method} fell through: {typed:?}");
        (typed, original.clone())
    });
    let read: Vec<_> = read.collect();
    assert!(!read.is_empty(), "no recording has {method}");
    read
}

fn params<T: Params + Debug>(parts: &[Part]) -> Vec<(T, Value)> {
    round_trip(parts, T::METHOD, false)
}

fn call<T: Request<Response: Debug> + Debug>(parts: &[Part]) -> Vec<(T::Response, Value)> {
    params::<T>(parts);
    round_trip(parts, T::METHOD, true)
}

/// A wrong variant can serialise back to the same JSON, so its name is compared with the tag.
fn assert_variant(variant: &impl Debug, tag: &Value) {
    let name: String = format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric).collect();
    assert_eq!(name.to_lowercase(), tag.as_str().unwrap().replace('_', "").to_lowercase());
}

#[test]
fn acp_recordings_keep_their_variants_and_fields() {
    let parts = recorded(&["opencode", "dsh"]);
    call::<acp::InitializeRequest>(&parts);
    call::<acp::NewSessionRequest>(&parts);
    call::<acp::PromptRequest>(&parts);
    call::<acp::SetSessionConfigOptionRequest>(&parts);
    let outcomes = call::<acp::RequestPermissionRequest>(&parts);
    assert!(outcomes.iter().any(|(typed, _)| matches!(typed.outcome, acp::RequestPermissionOutcome::Selected(_))));
    for (typed, original) in &outcomes {
        assert_variant(&typed.outcome, &original["outcome"]["outcome"]);
    }
    for (typed, original) in params::<acp::SessionNotification>(&parts) {
        assert_variant(&typed.update, &original["update"]["sessionUpdate"]);
    }
    let audio = json!({"type": "audio", "data": "", "mimeType": "audio/wav"});
    assert_variant(&serde_json::from_value::<acp::ContentBlock>(audio.clone()).unwrap(), &audio["type"]);
}

#[test]
fn codex_recordings_keep_their_variants_and_fields() {
    let parts = recorded(&["codex"]);
    call::<codex::InitializeParams>(&parts);
    call::<codex::ThreadStartParams>(&parts);
    call::<codex::ThreadResumeParams>(&parts);
    call::<codex::TurnStartParams>(&parts);
    call::<codex::FileChangeRequestApprovalParams>(&parts);
    params::<codex::TurnCompletedNotification>(&parts);
    params::<codex::ThreadTokenUsageUpdatedNotification>(&parts);
    for (typed, original) in call::<codex::CommandExecutionRequestApprovalParams>(&parts) {
        assert_variant(&typed.decision, &original["decision"]);
    }
    for (typed, original) in params::<codex::ItemCompletedNotification>(&parts) {
        assert_variant(&typed.item, &original["item"]["type"]);
    }
}

#[test]
fn what_a_newer_codex_adds_is_read_as_unrecognized() {
    let turn = json!({"id": "t", "status": "paused", "new": 1, "items": [{"type": "hologram"}], "error": {"message": "", "codexErrorInfo": {"new": {}}}});
    let turn: codex::Turn = serde_json::from_value(turn).unwrap();
    assert_eq!(turn.status, codex::TurnStatus::Unrecognized);
    assert_eq!(turn.items, [codex::ThreadItem::Unrecognized(json!({"type": "hologram"}))]);
}

/// An untagged enum takes the first variant that fits. Each one here must have variants that cannot be confused.
#[test]
fn the_generated_surface_is_reviewed() {
    let mut surface = String::new();
    for (name, source) in [("acp", ACP_SOURCE), ("codex", CODEX_SOURCE)] {
        assert!(!source.contains("Variant0"), "a union of {name} has numbered variants");
        let lines: Vec<_> = source.lines().collect();
        for pair in lines.windows(2).filter(|pair| pair[0].starts_with("#[serde(") && pair[1].starts_with("pub enum")) {
            surface += &format!("{name} {} {}\n", pair[1].split(' ').nth(2).unwrap(), pair[0]);
        }
    }
    for method in bridge::METHODS.iter().chain(extensions::METHODS) {
        surface += &format!(
            "{} {:?} {} {}\n",
            method.name,
            method.sender,
            method.params.unwrap_or("-"),
            method.result.unwrap_or("-")
        );
    }
    insta::assert_snapshot!(surface);
}

#[test]
fn acps_table_ties_a_method_to_its_sender_and_its_result() {
    let row = |name| acp::METHODS.iter().find(|method| method.name == name).unwrap();
    assert_eq!(row("session/prompt").sender, Sender::Client);
    assert_eq!(row("session/prompt").result, Some("PromptResponse"));
    assert_eq!(row("session/update").sender, Sender::Agent);
    assert!(!row("session/update").is_request);
    assert_eq!(row("$/cancel_request").sender, Sender::Either);
}

#[test]
fn each_compatibility_file_has_valid_capabilities() {
    use compatibility::{codex, cursor, deepseek, opencode};
    for facts in [codex::FACTS, opencode::FACTS, deepseek::FACTS, cursor::FACTS] {
        let capabilities = facts.capabilities();
        assert_eq!(
            capabilities.runtime_profiles.contains(&bridge::Profile::WebReadonly),
            capabilities.web_safety.is_some()
        );
    }
}

#[test]
fn a_violation_names_the_field_and_hides_its_value() {
    let request = json!({"kind": "host/connect", "requestId": "1", "params": {"profile": "a secret"}});
    let violation = bridge::validate(bridge::Action::HostConnect, &request).unwrap_err();
    assert_eq!(violation.pointer, "/params/profile");
    assert!(!violation.problem.contains("secret"));
}
