//! The checker on the corpus, and on damaged copies of it.

mod common;

use std::{fs, path::Path};

use clap::ValueEnum;
use common::{check_with, labelled};
use dexly_conformance::{
    check::{
        Findings,
        output::{Format, render},
    },
    rules::{Policy, Rule},
    schemas::Protocol,
    transcript::{Hints, Sides},
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, json};

fn corpus() -> Vec<(String, String)> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus")).unwrap().flatten();
    let mut all: Vec<_> =
        files.map(|file| (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap())).collect();
    all.sort();
    all
}

fn entries(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn lines(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}

fn check(name: &str, log: impl AsRef<[u8]>) -> anyhow::Result<Findings> {
    check_with(Hints::default(), &Policy::default(), name, log)
}

fn check_script(protocol: Protocol, script: &str) -> Findings {
    check_with(Hints { protocol: Some(protocol), from: Some(Sides::Both) }, &Policy::default(), "t", labelled(script))
        .unwrap()
}

/// Without the lines, which differ from shape to shape.
fn gist(findings: &Findings) -> (usize, usize, Vec<(Rule, String)>) {
    let listed = findings.listed.iter().filter(|finding| finding.rule != Rule::StrayOutput);
    (findings.messages, findings.unusable, listed.map(|finding| (finding.rule, finding.sentence())).collect())
}

#[test]
fn the_corpus_is_judged_the_same_however_it_was_saved() {
    let mut results = Vec::new();
    for (name, text) in corpus() {
        let findings = check(&name, &text).unwrap();
        let windows = format!("\u{feff}{}\r\n  \r\n", text.replace('\n', "\r\n"));
        let powershell: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for resaved in [windows.as_bytes(), &powershell, text.trim_end().as_bytes()] {
            assert_eq!(json!(check(&name, resaved).unwrap()), json!(findings));
        }
        results.push(findings);
    }
    insta::assert_snapshot!(render(Format::Text, &results));
}

#[test]
fn every_shape_of_a_log_gives_the_same_findings() {
    for (name, text) in corpus().into_iter().filter(|(name, _)| !name.starts_with("bridge")) {
        let all = entries(&text);
        let side =
            |entry: &Value, [client, agent]: [&'static str; 2]| if entry["from"] == "client" { client } else { agent };
        let bare = || all.iter().map(|entry| entry["message"].clone());
        let inspector = all.iter().map(|entry| {
            json!({ "ts": 1, "direction": side(entry, ["fromClient", "fromAgent"]), "json": entry["message"].to_string() })
        });
        let zed = all.iter().map(|entry| {
            let message = &entry["message"];
            let (kind, params) = match (message.get("method"), message.get("id")) {
                (None, _) => ("response", message.get("result").unwrap_or(&message["error"])),
                (_, Some(_)) => ("request", &message["params"]),
                (_, None) => ("notification", &message["params"]),
            };
            let direction = side(entry, ["outgoing", "incoming"]);
            json!({ "_direction": direction, "_type": kind, "id": message["id"], "method": message["method"], "params": params })
        });
        let zed: Value = zed.collect();
        let shapes = [
            lines(bare()),
            bare().map(|message| format!("{message:#}\n")).collect(),
            bare()
                .map(|message| {
                    format!("\x1b[32m[INFO] {{a}} ready\n\x1b[0m{message}\n[1] done\n{{\"msg\":\"\",\"id\":1}}\n")
                })
                .collect(),
            lines(inspector),
            format!("# From a bug report\n```json\n{text}```\n"),
            zed.to_string(),
            format!("{zed:#}"),
        ];
        let expected = gist(&check(&name, &text).unwrap());
        for (index, shape) in shapes.iter().enumerate() {
            assert_eq!(gist(&check(&name, shape).unwrap()), expected, "{name} in shape {index}");
        }
    }
}

#[test]
fn one_side_alone_has_no_finding_that_both_together_lack() {
    for (name, text) in corpus() {
        let (_, _, of_both) = gist(&check(&name, &text).unwrap());
        for (side, sides) in [("client", Sides::Client), ("agent", Sides::Agent)] {
            let own: Vec<_> = entries(&text).into_iter().filter(|entry| entry["from"] == side).collect();
            let bare = lines(own.iter().map(|entry| entry["message"].clone()));
            let told = Hints { from: name.starts_with("bridge").then_some(sides), ..Hints::default() };
            for log in [lines(own), bare] {
                let findings = check_with(told, &Policy::default(), &name, log).unwrap();
                assert_eq!(findings.sides, Some(sides), "{name}");
                let new: Vec<_> = gist(&findings).2.into_iter().filter(|finding| !of_both.contains(finding)).collect();
                assert_eq!(new, [], "the {side} of {name}");
            }
        }
    }
    let wrong = check("t", r#"{"jsonrpc":"2.0","id":3,"result":{"stopReason":"done"}}"#).unwrap();
    assert_eq!((wrong.listed[0].rule, &*wrong.listed[0].method), (Rule::Schema, "session/prompt"));
}

#[test]
fn an_allowed_rule_is_counted_and_fails_nothing() {
    let (name, text) = corpus().into_iter().find(|(name, _)| name.starts_with("opencode")).unwrap();
    let all = check(&name, &text).unwrap();
    let policy = Policy { strict: true, allow: all.listed.iter().map(|finding| finding.rule).collect() };
    let allowed = check_with(Hints::default(), &policy, &name, &text).unwrap();
    assert_eq!((all.passes(), allowed.passes(), allowed.allowed), (false, true, all.violations + all.notices));
}

#[test]
fn the_rules_keep_their_names_and_the_manual_has_each() {
    insta::assert_snapshot!(dexly_conformance::rules::list());
    let manual = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/rules.md")).unwrap();
    for rule in Rule::value_variants() {
        assert!(manual.contains(&format!("[`{rule}`]")), "{rule}");
    }
}

#[test]
fn findings_name_the_wrong_field() {
    let acp = r#"
        <{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":7}}}}
        <{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"content":{"type":"text","text":"SECRET"}}}}
        <{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"c","title":"","status":"done"}}}
        >{"jsonrpc":"2.0","id":0,"method":"session/prompt","params":{"sessionId":"s","prompt":[{"type":"hologram"}]}}
        <{"jsonrpc":"2.0","id":0,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c"},"options":[],"new":1}}
        >{"jsonrpc":"2.0","id":0,"result":{"outcome":{"outcome":"selected"}}}
        >{"id":0,"result":{}}
        >{"jsonrpc":"2.0","method":"session/update"}
        <{"jsonrpc":"2.0","method":"x/<new>\u001b"}
        <"text""#;
    let bridge = r#"
        >{"kind":"host/connect","requestId":"1","params":{"profile":"x"}}
        <{"kind":"host/error","action":"host/connect","requestId":"1","code":"invalid_request","message":"","fatal":false}
        >{"kind":"host/disconnect","requestId":"2"}
        <{"kind":"host/result","action":"host/disconnect","requestId":"2","result":{}}
        <{"kind":"host/error","action":null,"requestId":"2","code":"busy","message":""}
        >{"kind":"host/health","requestId":"3"}
        <{"kind":"codex/jsonrpc-chunk","messageId":"a","index":0,"total":3,"data":"{"}
        <{"kind":"codex/jsonrpc-chunk","messageId":"a","index":2,"total":3,"data":"}"}
        <{"kind":"codex/jsonrpc-chunk","messageId":"b","index":0,"total":1,"data":"{"}
        <{"kind":"codex/jsonrpc-chunk","messageId":"c","index":0,"total":1,"data":"{}"}
        <{"kind":"codex/jsonrpc-chunk","messageId":"d","index":0,"total":2,"data":"{"}
        <{"kind":"codex/jsonrpc","payload":{"method":"turn/completed","params":{"threadId":"t"}}}"#;
    let results = [check_script(Protocol::Acp, acp), check_script(Protocol::Bridge, bridge)];
    insta::assert_snapshot!("text", render(Format::Text, &results));
    assert!(!render(Format::Text, &results).contains("SECRET"));
    let small = [
        check_script(Protocol::Codex, r#"<{"method":"<new>"}"#),
        check_script(Protocol::Codex, r#"<{"id":1,"result":{}}"#),
    ];
    insta::assert_snapshot!("junit", render(Format::Junit, &small));
    insta::assert_snapshot!("json", render(Format::Json, &small));
}

#[test]
fn an_unusable_or_ambiguous_file_names_the_cause() {
    for (text, expected) in [
        ("\n{\"a\" 1}", "t:2: the message is not JSON"),
        (r#"{"from":"host"}"#, "t:1: `from`"),
        (r#"{"from":"agent"}"#, "t:1: `message`"),
        ("\n", "t has no messages"),
        (r#"{"id":1,"result":{}}"#, "t: no message shows its protocol; give --protocol"),
        (
            r#"{"method":"$/cancel_request","params":{"requestId":1}}"#,
            "t: its messages do not show who sent them; give --from",
        ),
    ] {
        let error = format!("{:#}", check("t", text).err().unwrap());
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn an_unusable_line_hides_no_other_finding() {
    let wrong = r#"{"jsonrpc":"2.0","method":"session/update","params":{}}"#;
    let deep = format!(r#"{{"method":"_m","params":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    let findings = check("t", format!("{wrong}\n{deep}\n{wrong}\n{}", &wrong[..30])).unwrap();
    assert_eq!(
        findings.errors,
        ["t:2: the message is too deep: the limit is 127 levels", "t:4: the message is cut off"]
    );
    assert_eq!(findings.listed.iter().map(|finding| finding.line).collect::<Vec<_>>(), [1, 1, 3, 3]);
    let junit = render(Format::Junit, &[findings]);
    assert!(
        junit.contains(r#"errors="1""#) && junit.contains("is cut off") && junit.contains("t:3: violation"),
        "{junit}"
    );
}

#[test]
fn a_connection_in_a_later_version_of_acp_is_not_judged_by_this_one() {
    let connection = |version: u8| {
        format!(
            r#">{{"jsonrpc":"2.0","id":1,"method":"initialize","params":{{"protocolVersion":2}}}}
            <{{"jsonrpc":"2.0","id":1,"result":{{"protocolVersion":{version}}}}}
            <{{"jsonrpc":"2.0","method":"session/update"}}
            "#
        )
    };
    let findings = check_script(Protocol::Acp, &[2, 1].map(connection).concat());
    assert_eq!(findings.errors, ["t:2: this connection speaks version 2 of ACP, and only version 1 can be checked"]);
    assert_eq!(findings.listed.iter().map(|finding| finding.line).collect::<Vec<_>>(), [6]);
}

/// Required wherever they occur in the corpus, by a reading of the schemas that is independent of the checker.
const REQUIRED: [&str; 22] = [
    "/params/sessionId",
    "/params/update/sessionUpdate",
    "/params/update/toolCallId",
    "/params/update/content/text",
    "/params/options/0/optionId",
    "/params/prompt/0/text",
    "/params/item/id",
    "/params/item/type",
    "/params/item/command",
    "/params/itemId",
    "/params/delta",
    "/params/input",
    "/params/turn/status",
    "/params/tokenUsage/total/inputTokens",
    "/result/stopReason",
    "/result/outcome/optionId",
    "/result/decision",
    "/result/thread/id",
    "/result/turn/id",
    "/result/agents/1/capabilities/images",
    "/payload/params/item/id",
    "/payload/params/sessionId",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_to_a_required_field_is_caught_at_its_line(file: Index, place: Index, removes: bool) {
        let corpus = corpus();
        let (name, text) = file.get(&corpus);
        let mut entries = entries(text);
        // What a peer answered with an error is wrong on purpose, or of no known method.
        let is_refused = |entry: &Value| entries.iter().any(|other| other["message"].get("error").is_some() && other["message"]["id"] == entry["message"]["id"]);
        let candidates = entries.iter().enumerate().filter(|(_, entry)| !is_refused(entry) && entry["message"]["method"] != "session/set_model");
        let places: Vec<_> = candidates
            .flat_map(|(index, entry)| REQUIRED.into_iter().filter(|pointer| entry["message"].pointer(pointer).is_some()).map(move |pointer| (index, pointer)))
            .collect();
        let (index, pointer) = *place.get(&places);
        let (parent, field) = pointer.rsplit_once('/').unwrap();
        let parent = entries[index]["message"].pointer_mut(parent).unwrap().as_object_mut().unwrap();
        if removes { parent.shift_remove(field) } else { parent.insert(field.into(), json!(1.5)) };

        let known: Vec<_> = check(name, text).unwrap().listed.iter().map(|finding| (finding.line, finding.rule)).collect();
        let findings = check(name, lines(entries)).unwrap();
        let new = findings.listed.iter().filter(|finding| finding.rule == Rule::Schema && !known.contains(&(finding.line, finding.rule)));
        let mut violations: Vec<_> = new.map(|finding| (finding.line, finding.pointer.as_str())).collect();
        violations.dedup();
        prop_assert_eq!(violations, [(index + 1, pointer)]);
    }
}

fn assert_strictly_fine(name: &str, log: &str, from: Option<Sides>) {
    let policy = Policy { strict: true, ..Policy::default() };
    let findings = check_with(Hints { protocol: None, from }, &policy, name, log).unwrap();
    assert!(findings.messages > 0, "{name} is empty");
    assert!(findings.passes(), "{name}: {:#?}", findings.listed);
}

#[test]
fn what_released_versions_of_dexly_acp_said_passes_the_strict_check() {
    assert_strictly_fine("2.0.0", include_str!("released/2.0.0.jsonl"), None);
    assert_strictly_fine("2.1.0", include_str!("released/2.1.0.jsonl"), None);
}

/// The agent's calls in a snapshot of the translation, each of which is a method and its params.
fn calls_in_snapshot(snapshot: &str) -> String {
    let (_, to_client) = snapshot.split_once("# To the client").unwrap();
    let mut log = String::new();
    for (method, params) in to_client.lines().filter_map(|line| line.split_once(' ')) {
        if method == "result" {
            continue;
        }
        let mut message = json!({ "jsonrpc": "2.0", "method": method });
        message["params"] = serde_json::from_str(params).unwrap();
        message["params"]["sessionId"] = "s".into();
        if method != "session/update" {
            message["id"] = log.len().into();
        }
        log += &format!("{message}\n");
    }
    log
}

#[test]
fn the_snapshots_of_dexly_acp_pass_the_strict_check() {
    let recorded = Path::new(env!("CARGO_MANIFEST_DIR")).join("../bridge/codex/src/acp/recorded");
    let folders = fs::read_dir(recorded).unwrap().map(|entry| entry.unwrap().path());
    let versions: Vec<_> = folders.filter(|path| path.is_dir()).collect();
    assert!(!versions.is_empty());
    for version in versions {
        let files = fs::read_dir(&version).unwrap().map(|entry| entry.unwrap().path());
        let snapshots: Vec<_> = files.filter(|file| file.extension().is_some_and(|ending| ending == "snap")).collect();
        assert!(!snapshots.is_empty(), "{version:?} has no snapshots");
        for file in snapshots {
            let log = calls_in_snapshot(&fs::read_to_string(&file).unwrap());
            assert_strictly_fine(&file.display().to_string(), &log, Some(Sides::Agent));
        }
    }
}
