//! The checker on the corpus, and on damaged copies of it.

use std::{fs, path::Path};

use dexly_conformance::{
    check::{
        Checker, Findings, Severity,
        output::{Format, render},
    },
    transcript::{self, Protocol},
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, json};

thread_local!(static CHECKER: Checker = Checker::default());

fn corpus() -> Vec<(String, Protocol, String)> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus")).unwrap().flatten();
    let read = files.map(|file| {
        let name = file.file_name().into_string().unwrap();
        let protocol = match name.split('-').next().unwrap() {
            "bridge" => Protocol::Bridge,
            "codex" => Protocol::Codex,
            _ => Protocol::Acp,
        };
        (name, protocol, fs::read_to_string(file.path()).unwrap())
    });
    let mut all: Vec<_> = read.collect();
    all.sort_by(|a, b| a.0.cmp(&b.0));
    all
}

fn check(protocol: Protocol, name: &str, text: &str) -> anyhow::Result<Findings> {
    CHECKER.with(|checker| checker.check(protocol, name, transcript::read(text.as_bytes(), name.to_owned())))
}

/// Messages from the client start with `>`, and those from the agent with `<`.
fn check_script(protocol: Protocol, script: &str) -> Findings {
    let entries = script.trim().lines().map(str::trim).map(|line| {
        format!(
            "{{\"ms\":0,\"from\":\"{}\",\"message\":{}}}\n",
            if line.starts_with('>') { "client" } else { "agent" },
            &line[1..]
        )
    });
    check(protocol, "t", &entries.collect::<String>()).unwrap()
}

#[test]
fn the_corpus_conforms_however_it_was_saved() {
    let mut results = Vec::new();
    for (name, protocol, text) in corpus() {
        let findings = check(protocol, &name, &text).unwrap();
        let resaved = check(protocol, &name, &format!("\u{feff}{}\r\n  \r\n", text.replace('\n', "\r\n"))).unwrap();
        assert_eq!(json!(resaved), json!(findings));
        results.push(findings);
    }
    insta::assert_snapshot!(render(Format::Text, &results, false));
    assert!(
        results.iter().all(|findings| findings.passes(false)) && !results.iter().all(|findings| findings.passes(true))
    );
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
    insta::assert_snapshot!("text", render(Format::Text, &results, false));
    assert!(!render(Format::Text, &results, false).contains("SECRET"));
    let small = [
        check_script(Protocol::Codex, r#"<{"method":"<new>"}"#),
        check_script(Protocol::Codex, r#"<{"id":1,"result":{}}"#),
    ];
    insta::assert_snapshot!("junit", render(Format::Junit, &small, false));
    insta::assert_snapshot!("json", render(Format::Json, &small, false));
}

#[test]
fn unusable_input_is_named_by_its_line() {
    for (text, expected) in [
        ("\n{", "t:2: the line is not JSON"),
        (r#"{"from":"host"}"#, "t:1: `from`"),
        (r#"{"from":"agent"}"#, "t:1: `message`"),
        ("\n", "t has no messages"),
    ] {
        let error = format!("{:#}", check(Protocol::Acp, "t", text).unwrap_err());
        assert!(error.starts_with(expected), "{error}");
    }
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
        let (name, protocol, text) = file.get(&corpus);
        let mut entries: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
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

        let damaged: String = entries.iter().map(|entry| format!("{entry}\n")).collect();
        let findings = check(*protocol, name, &damaged).unwrap();
        let mut violations: Vec<_> = findings.listed.iter().filter(|finding| finding.severity == Severity::Violation).map(|finding| (finding.line, finding.pointer.as_str())).collect();
        violations.dedup();
        prop_assert_eq!(violations, [(index + 1, pointer)]);
    }
}
