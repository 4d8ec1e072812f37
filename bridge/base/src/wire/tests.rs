use dexly_schema::{acp, host::FRAME_LIMIT};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{
    envelope::Family,
    frame::{self, Frame, FrameReader},
    line::LineReader,
    output::{self, Event, LINE_LIMIT},
    payload,
    rpc::{self, CallError, Message, Pending, RequestId, RpcError, Unreadable, Waiting},
    skeleton::Skeleton,
};

fn bodies(stream: &[u8]) -> Vec<String> {
    let mut reader = FrameReader::new(stream, FRAME_LIMIT);
    let frames = std::iter::from_fn(|| reader.read().unwrap());
    frames
        .map(|frame| match frame {
            Frame::Whole(body) => String::from_utf8(body).unwrap(),
            other => panic!("a frame is over the limit: {other:?}"),
        })
        .collect()
}

fn encode(family: &Family, payload: &str) -> Vec<String> {
    let mut stream = Vec::new();
    family.encode(payload, &mut stream, |_| {});
    bodies(&stream)
}

fn events(output: &[u8], limit: usize, read_size: usize) -> Vec<String> {
    let mut reader = LineReader::new(limit);
    let mut seen = Vec::new();
    let mut emit = |event: Event<'_>| {
        seen.push(match event {
            Event::Message(text) => text.to_owned(),
            Event::TooLarge => "too large".to_owned(),
            Event::Lost { message, .. } => format!("{:?}", message.waiting),
        });
    };
    for bytes in output.chunks(read_size) {
        reader.feed(bytes, &mut |line| output::events(line, &mut emit));
    }
    reader.end_line(&mut |line| output::events(line, &mut emit));
    seen
}

#[test]
fn each_envelope_has_its_shape() {
    let large = json!({ "text": "x".repeat(FRAME_LIMIT) }).to_string();
    let mut shown = Vec::new();
    for family in [Family::codex(), Family::agent("opencode")] {
        shown.extend(encode(&family, r#"{"id":1, "result":{"n":9007199254740993}}"#));
        let mut last: Value = serde_json::from_str(encode(&family, &large).last().unwrap()).unwrap();
        last["messageId"] = "[id]".into();
        last["data"] = last["data"].as_str().unwrap().trim_start_matches('x').to_owned().into();
        shown.push(last.to_string());
    }
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn fragments_start_one_byte_past_the_limit() {
    let overhead = r#"{"kind":"codex/jsonrpc","payload":{"t":""}}"#.len();
    let frames = |length| encode(&Family::codex(), &json!({ "t": "x".repeat(length) }).to_string());
    assert_eq!(frames(FRAME_LIMIT - overhead).iter().map(String::len).collect::<Vec<_>>(), [FRAME_LIMIT]);
    assert!(frames(FRAME_LIMIT - overhead + 1).len() > 1);
}

#[test]
fn messages_are_found_in_dirty_output() {
    let cases: &[(&[u8], &[&str])] = &[
        (b"starting\n\n  \n{\"a\":1}\r\n", &[r#"{"a":1}"#]),
        (b"42\n\"text\"\nnull\n[1,2]\n[INFO] up\n{broken\n", &[]),
        (b"DEBUG sent {\"id\":1,\"result\":{}}\n", &[]),
        (b"\x1b]0;{title}\x07\x1b[2K\x1b[?25l{\"a\":1}\x1b[0m\n", &[r#"{"a":1}"#]),
        (b"\x1b]777;notify;{\"b\":2}\x1b\\\x1b(B{\"a\":1}\n", &[r#"{"a":1}"#]),
        (b"\xef\xbb\xbf{\"a\":1}\n\xff\xfe{\"b\":2}\n", &[r#"{"a":1}"#, r#"{"b":2}"#]),
        ("\x1b(é\n\x1b)😀{\"a\":0}\n{\"a\":1}\n".as_bytes(), &[r#"{"a":1}"#]),
        (b"10%\r{50%\r{\"a\":1}\n", &[r#"{"a":1}"#]),
        (b"{\"a\":1}{\"b\":2} done\n", &[r#"{"a":1}"#, r#"{"b":2}"#]),
        (b"{\"a\":\"\xff\"}\n", &["{\"a\":\"\u{fffd}\"}"]),
        (b"{\"a\":\"\\ud83d\"}\n", &[r#"{"a":"\ud83d"}"#]),
        (b"{\"a\":NaN}\n{\"a\":\"\t\"}\n", &[]),
        (b"[{\"a\":1}]\n{\"last\":\"\xf0\x9f\x98\x80\"}", &[r#"[{"a":1}]"#, r#"{"last":"😀"}"#]),
    ];
    for (output, expected) in cases {
        for read_size in [1, 3, 4096] {
            assert_eq!(events(output, LINE_LIMIT, read_size), *expected, "{}", output.escape_ascii());
        }
    }
}

fn waiting(text: &str) -> Option<Waiting> {
    Unreadable::new(text, RpcError::INVALID_REQUEST, "").waiting
}

#[test]
fn a_message_that_is_not_json_keeps_its_id() {
    let receiver = "Some(Receiver(Number(Number(1))))";
    for (line, expected) in [
        (r#"{"id":1,"result":{"n":NaN}}"#, receiver),
        (r#"{"result":-Infinity,"x":{"id":2},"y":",\"id\":3","id":1}"#, receiver),
        ("{\"error\":\"a\tb\",\"id\":1}", receiver),
        (r#"{"jsonrpc":"2.0","id":1,"result":{"cut":"of"#, receiver),
        (r#"{"params":NaN,"id":"q","method":"m"}"#, r#"Some(Sender(Text("q")))"#),
    ] {
        assert_eq!(events(format!("{line}\n").as_bytes(), LINE_LIMIT, 4096), [expected], "{line}");
    }
}

#[test]
fn a_log_line_in_braces_is_no_lost_message() {
    assert!(events(b"{\"id\":1, level: info}\n", LINE_LIMIT, 4096).is_empty());
}

#[test]
fn the_sender_of_a_lost_request_is_left_waiting() {
    assert_eq!(waiting(r#"{"id":"x","method":"m"}"#), Some(Waiting::Sender(RequestId::Text("x".into()))));
}

fn decode_notification(text: &str) -> Result<acp::ClientNotification, CallError> {
    match Message::parse(text).unwrap() {
        Message::Notification(call) => call.decode(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_wrong_method_is_told_from_unreadable_params() {
    assert!(matches!(decode_notification(r#"{"method":"nope","params":1}"#), Err(CallError::OtherMethod)));
    assert!(matches!(decode_notification(r#"{"id":null,"method":"session/cancel"}"#), Err(CallError::BadParams(..))));
}

#[test]
fn half_a_surrogate_pair_in_params_is_read_as_a_replacement() {
    let decoded = decode_notification(r#"{"method":"session/cancel","params":{"sessionId":"\ud83d"}}"#);
    let Ok(acp::ClientNotification::SessionCancel(cancel)) = decoded else { panic!("it is not read as a cancel") };
    assert_eq!(*cancel.session_id, "\u{fffd}");
}

#[test]
fn an_error_response_is_read_as_it_was_written() {
    let id = RequestId::Number(2.into());
    let response = rpc::error(Some(&id), &RpcError::internal("no"));
    assert_eq!(Message::parse(&response), Ok(Message::Response(id, Err(RpcError::internal("no")))));
}

#[test]
fn an_answer_finds_its_request_once() {
    let mut pending = Pending::default();
    pending.insert("first");
    let second = pending.insert("second");
    assert_eq!(pending.take(&second), Some("second"));
    assert_eq!(pending.take(&second), None);
}

#[test]
fn an_id_in_quotes_is_not_the_number() {
    let mut pending = Pending::default();
    assert_eq!(pending.insert("first"), RequestId::Number(1.into()));
    assert_eq!(pending.take(&RequestId::Text("1".into())), None);
}

#[test]
fn a_line_past_the_limit_fails_alone_and_keeps_its_id() {
    let filler = r#"\"id\":9,{["#.repeat(1000);
    let output =
        format!("{{\"result\":{{\"id\":8,\"t\":\"{filler}\"}},\"x\":\"{filler}\",\"id\":7}}\n{{\"next\":1}}\n");
    for read_size in [1, 7, 100_000] {
        assert_eq!(
            events(output.as_bytes(), 100, read_size),
            ["too large", "Some(Receiver(Number(Number(7))))", r#"{"next":1}"#]
        );
    }
}

#[test]
fn a_frame_past_the_limit_fails_alone() {
    let mut stream = Vec::new();
    frame::write(&mut stream, |body| body.extend(br#"{"payload":{"params":{"a":[1]},"id":"x","method":"m"}}"#));
    frame::write(&mut stream, |body| body.extend(b"{}"));
    let mut reader = FrameReader::new(stream.as_slice(), 10);
    assert!(matches!(reader.read().unwrap(), Some(Frame::TooLarge(_))));
    let skeleton = r#"{"payload":{"params":{},"id":"x","method":"m"}}"#;
    assert_eq!(reader.read().unwrap(), Some(Frame::Discarded(skeleton.into())));
    assert_eq!(reader.read().unwrap(), Some(Frame::Whole(b"{}".into())));
    assert_eq!(reader.read().unwrap(), None);
}

#[test]
fn an_end_inside_a_frame_is_an_error() {
    for stream in [&[1_u8, 0][..], &[&9_u32.to_ne_bytes()[..], b"{}"].concat()] {
        assert!(FrameReader::new(stream, 100).read().is_err());
    }
}

#[test]
fn a_payload_becomes_one_readable_line() {
    for (json, expected) in [
        (r#"["\ud83d", "\ude00", "\ud83d\ude00"]"#, r#"["\ufffd", "\ufffd", "\ud83d\ude00"]"#),
        (r#"{"\uD83D\uD83D\uDE00":"\\ud83d"}"#, r#"{"\ufffd\uD83D\uDE00":"\\ud83d"}"#),
        ("{\r\n\"a\": \"\u{2028}…\u{2029}\"\n}", r#"{  "a": "\u2028…\u2029" }"#),
    ] {
        assert_eq!(String::from_utf8(payload::to_line(json)).unwrap(), format!("{expected}\n"));
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        "[\"\\\\\n\u{0}a{}é€😀\u{2028}]{0,8}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(".{0,3}", inner, 0..4).prop_map(|map| json!(map)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_payload_in_any_split_joins_to_the_same_json(
        shape in any_json(),
        unit in "[\"\\\\\u{1}aé€😀]{1,5}",
        size in prop_oneof![0..200_usize, FRAME_LIMIT - 200..FRAME_LIMIT + 200, FRAME_LIMIT..2 * FRAME_LIMIT],
        read_sizes in prop::collection::vec(prop_oneof![1..8_usize, 1..100_000_usize], 1..6),
    ) {
        let escaped_length = json!(unit).to_string().len() - 2;
        let payload = json!({ "shape": shape, "text": unit.repeat(size / escaped_length) });
        let output = format!("{payload}\n");
        let mut reader = LineReader::new(LINE_LIMIT);
        let mut stream = Vec::new();
        let mut rest = output.as_bytes();
        for read_size in read_sizes.iter().cycle() {
            if rest.is_empty() {
                break;
            }
            let bytes = rest.split_off(..rest.len().min(*read_size)).unwrap();
            reader.feed(bytes, &mut |line| output::events(line, &mut |event| match event {
                Event::Message(text) => Family::codex().encode(text, &mut stream, |_| {}),
                other => panic!("{other:?}"),
            }));
        }
        let frames: Vec<Value> = bodies(&stream).iter().map(|body| serde_json::from_str(body).unwrap()).collect();
        if let [whole] = frames.as_slice() {
            prop_assert_eq!(&whole["payload"], &payload);
        } else {
            for (index, fragment) in frames.iter().enumerate() {
                prop_assert_eq!(&fragment["index"], index);
                prop_assert_eq!(&fragment["total"], frames.len());
                prop_assert_eq!(&fragment["messageId"], &frames[0]["messageId"]);
            }
            let joined: String = frames.iter().map(|fragment| fragment["data"].as_str().unwrap()).collect();
            prop_assert!(joined == output.trim_end());
        }
    }

    #[test]
    fn any_json_reaches_the_agent_unchanged_on_one_line(value in any_json()) {
        let line = String::from_utf8(payload::to_line(&format!("{value:#}"))).unwrap();
        prop_assert_eq!(line.find(['\n', '\r', '\u{2028}']), Some(line.len() - 1));
        prop_assert_eq!(serde_json::from_str::<Value>(&line).unwrap(), value);
    }

    #[test]
    fn a_skeleton_finds_the_id_behind_any_value(value in any_json(), read_size in 1..20_usize) {
        let mut skeleton = Skeleton::new(1);
        let response = json!({ "result": value, "id": 5 }).to_string();
        for bytes in response.as_bytes().chunks(read_size) {
            skeleton.feed(bytes);
        }
        prop_assert_eq!(waiting(&skeleton.finish()), Some(Waiting::Receiver(RequestId::Number(5.into()))));
    }
}
