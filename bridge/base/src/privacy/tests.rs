use std::collections::BTreeSet;

use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{RngSeed, TestRunner},
};
use serde_json::{Value, json};

use super::{Censor, Identity, Message, Scrubber, names, without_escapes};

fn scrubber() -> Scrubber {
    let variables = [
        ("MY_TOKEN", "known-value"),
        ("SECRET_KEY_BASE", "plain42"),
        ("KEY_FILE", "/etc/hosts"),
        ("PWD", "/some/folder"),
    ];
    Scrubber::new(&variables.map(|(name, value)| (name.into(), value.into())).into())
}

fn censored(messages: &[Value]) -> Vec<Value> {
    let messages = messages.iter().map(|message| Message::new(format!("{message:#}"))).collect();
    Censor::new(scrubber()).scrub(messages).map(|json| serde_json::from_str(&json).unwrap()).collect()
}

#[test]
fn each_kind_of_secret_is_replaced() {
    for (text, expected) in [
        ("Authorization: Basic dXNlcjpwYXNz\nnext", "Authorization: #\nnext"),
        ("sent bearer abc.def-12345 twice", "sent bearer # twice"),
        (r#"{"api_key": "two words", "n": 1}"#, r#"{"api_key": #, "n": 1}"#),
        (r#"{\"clientSecret\":\"abc\"}"#, r#"{\"clientSecret\":#}"#),
        ("OPENAI_API_KEY=abc url?access_token=def&x=1", "OPENAI_API_KEY=# url?access_token=#&x=1"),
        ("DB_PASS=abc PGPASSWORD=é //r/:_auth=YTpi Pwd=x;", "DB_PASS=# PGPASSWORD=# //r/:_auth=# Pwd=#;"),
        ("STRIPE_KEY: abc, :password => 'x'", "STRIPE_KEY: #, :password => #"),
        ("run --api-key abc now; curl -u me:pw; mysql -h h -ppw", "run --api-key # now; curl -u me:# mysql -h h -p#"),
        (
            "machine h login me password pw <password>pw</password>",
            "machine h login me password # <password>#</password>",
        ),
        ("https://me:p@ss@example.com/x", "https://#example.com/x"),
        ("bad sk-proj-0123456789abcdef, eyJhbGciOiJI.eyJzdWIi.c2ln", "bad #, #"),
        ("\x1b[31msk-proj-0123456789abcdef\x1b[0m", "\x1b[31m#\x1b[0m"),
        (r"one\nsk-proj-0123456789abcdef\u001b[1msk_live_0123456789ab", r"one\n#\u001b[1m#"),
        ("TOKEN=\x1b[1mabc\x1b[0m", "TOKEN=\x1b[1m#\x1b[0m"),
        ("for a.b+c@example.co.uk.", "for #."),
        ("a\n-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----\nb", "a\n#\nb"),
        ("-----BEGIN PGP PRIVATE KEY BLOCK-----\n\nlQ\n=ab\n-----END PGP PRIVATE KEY BLOCK-----", "#"),
        ("MIIE\nAB==\n-----END PRIVATE KEY-----", "#"),
        ("the known-value and plain42 here", "the # and # here"),
        ("new prefix zq_7Hk2LmPq9XcV4bNw8RtY1sDf.", "new prefix #."),
        ("/work/cache/01a2cc60-3138-7542-aae8-3486b624aecc/index.json", "/work/cache/#/index.json"),
    ] {
        assert_eq!(scrubber().text(text).replace("[redacted]", "#"), expected);
    }
}

#[test]
fn what_is_no_secret_stays() {
    for text in [
        "npm i @openai/codex@0.147.0: 12 tokens used at http://127.0.0.1:80/v1 (task-management-service)",
        r#"{"sortKey": "updated_at", "progressToken": 7, "refreshToken": false, "path": "a", "authMode": "chatgpt"}"#,
        "auth: failed to refresh; pass: 12; key: value; bypass=1; max_tokens=100; PWD=/some/folder /etc/hosts",
        "/usr/lib/node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex npm_config_prefix",
        "rollout-2026-12-31T13-50-26 claude-sonnet-4-5-20250929 Meta-Llama-3_1-8B-Instruct-Q4_K_M XMLHttpRequestUpload",
        "JOBOBJECT_EXTENDED_LIMIT_INFORMATION src/lib/html/css/js/tsx/index xxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
    ] {
        assert_eq!(scrubber().text(text), text);
    }
}

/// Each protocol's definitions.
fn protocols() -> [Value; 3] {
    [dexly_schema::codex::DEFINITIONS, dexly_schema::acp::DEFINITIONS, dexly_schema::bridge::DEFINITIONS]
        .map(|definitions| serde_json::from_str(definitions).unwrap())
}

/// `value` and every value inside it.
fn all_values(value: &Value) -> Vec<&Value> {
    let mut values = vec![value];
    match value {
        Value::Object(fields) => values.extend(fields.values().flat_map(all_values)),
        Value::Array(items) => values.extend(items.iter().flat_map(all_values)),
        _ => {}
    }
    values
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// Otherwise a recording would no longer conform.
#[test]
fn no_field_with_fixed_values_is_named_as_a_secret() {
    for definitions in protocols() {
        for (name, field) in all_values(&definitions).into_iter().flat_map(properties) {
            let reference =
                [field, &field["anyOf"][0], &field["allOf"][0]].into_iter().find_map(|form| form["$ref"].as_str());
            let target = reference.and_then(|path| definitions.get(path.rsplit('/').next()?)).unwrap_or(field);
            let is_fixed =
                [target, &target["oneOf"][0]].iter().any(|form| form["enum"].is_array() || form["const"].is_string());
            assert!(!(is_fixed && names::is_secret(name)), "{name}");
        }
    }
}

/// Otherwise a recording would no longer conform.
#[test]
fn no_name_or_fixed_value_of_the_protocols_is_touched() {
    let scrubber = scrubber();
    for definitions in protocols() {
        let mut words = BTreeSet::new();
        for schema in all_values(&definitions) {
            words.extend(properties(schema).map(|(name, _)| name.as_str()));
            words.extend(schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str));
            words.extend(schema["const"].as_str());
        }
        assert!(words.len() > 50);
        for word in words {
            assert_eq!(scrubber.text(word), word);
        }
    }
}

#[test]
fn generated_words_are_removed_whatever_their_alphabet() {
    const SAMPLES: usize = 1000;
    let mut runner = TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..Default::default() });
    let scrubber = scrubber();
    let alphabets = [
        ("0123456789abcdef", 32),
        ("0123456789abcdefghijklmnopqrstuvwxyz", 32),
        ("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 32),
        ("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", 24),
        ("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/", 40),
        ("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_", 43),
    ];
    for (alphabet, length) in alphabets {
        let words = prop::collection::vec(prop::sample::select(alphabet.as_bytes()), length);
        let mut missed = 0;
        for _ in 0..SAMPLES {
            let word = String::from_utf8(words.new_tree(&mut runner).unwrap().current()).unwrap();
            let left = scrubber.text(&word).replace("[redacted]", "").len();
            if left > length / 2 {
                missed += 1;
            }
        }
        assert!(missed <= SAMPLES / 100, "{missed} words of {alphabet}");
    }
}

#[test]
fn the_home_the_user_and_secrets_are_replaced_as_wholes() {
    let home = if cfg!(windows) { r"C:\a b" } else { "/home/a b" };
    let identity = Identity { homes: vec![home.into()], user: Some("mate".into()), computer: None };
    let url = url::Url::from_file_path(home).unwrap();
    assert_eq!(
        scrubber().hiding(identity, "~").text(&format!("{home}/x {url}/y {home}c /mnt/mate material known-value")),
        format!("~/x file://~/y {home}c /mnt/user material [redacted]")
    );
}

#[test]
fn a_name_that_the_protocols_use_is_replaced_only_in_text() {
    let identity = Identity { homes: Vec::new(), user: Some("code".into()), computer: Some("tool".into()) };
    let message = json!({ "code": 1, "sessionUpdate": "tool_call", "method": "item/tool/call", "text": "code@tool" });
    let scrubbed = Censor::new(scrubber().hiding(identity, "~")).scrub(vec![Message::new(message.to_string())]).next();
    assert_eq!(scrubbed, Some(message.to_string().replace("code@tool", "user@host")));
}

#[test]
fn colours_and_titles_are_removed() {
    assert_eq!(without_escapes("\x1b[1;31mERROR\x1b[0m \x1b]0;title\x07ok\x1b(B\n"), "ERROR ok\n");
}

#[test]
fn in_messages_equal_values_get_equal_placeholders() {
    let first = "01a2cc60-3138-7542-aae8-3486b624aecc";
    let second = "01a2cc60-6a50-7210-8eab-eb80be98a47b";
    let pair = json!({"value": "x", "name": "API_KEY"});
    assert_eq!(
        censored(&[
            json!({"id": first, "sortKey": "updated_at", "env": [pair, {"name": "A", "value": "\"kept\""}]}),
            json!({second: [first], "password": "x", "serverName": "mine", "installationId": "i", "cookie": ["x"]}),
        ]),
        [
            json!({"id": "[redacted-1]", "sortKey": "updated_at", "env": [{"value": "[redacted-2]", "name": "API_KEY"}, {"name": "A", "value": "\"kept\""}]}),
            json!({"[redacted-3]": ["[redacted-1]"], "password": "[redacted-2]", "serverName": "[redacted-4]", "installationId": "[redacted-5]", "cookie": ["[redacted-2]"]}),
        ]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_stays_json(text in r#"(é|😀|\\|"|\x1b\[|\x1b|token=|://|@|\\n|a1B2c3D4e5| |-u |\n){0,24}"#) {
        prop_assert_eq!(censored(&[json!({ &text: text, "delta": text })]).len(), 1);
    }
}
