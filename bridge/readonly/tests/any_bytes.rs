//! No bytes make a reader panic, or cost the message that follows them. `PROPTEST_CASES` makes this a long fuzz run.

use std::collections::BTreeMap;

use dexly_base::{
    privacy::{self, Censor, Scrubber},
    wire::{
        envelope::Family,
        frame::{self, FrameReader},
        line::{Line, LineReader},
        output::{self, Event},
        payload,
        rpc::Message,
        skeleton,
    },
};
use dexly_readonly::guard::{Guard, GuardRules, Side};
use dexly_schema::{acp, codex};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

const NEXT: &str = r#"{"id":"next"}"#;
/// What the readers give a meaning to, with `|` between.
const PIECES: &str = concat!(
    "\x1b|\x1b(|\x1b[|\x1b]|\x1bP|\x07|\r|\n|\0| |é|😀|\u{feff}|\u{fffd}|{|}|[|]|\"|\\|:|,|\\u|\\ud83d|\\ude00|1|-|1e999|NaN|null|",
    r#"{"id":1,|"id":|"method":|"params":{|"result":|"error":|"method":"session/prompt"|"sessionId":"s"|"prompt":[|"#,
    r#"{"method":"item/agentMessage/delta","params":{"delta":"|"}}|sk-|Bearer |api_key=|https://|@|a.b|-----BEGIN "#,
);

fn any_bytes() -> impl Strategy<Value = Vec<u8>> {
    let known = select(PIECES.split('|').collect::<Vec<_>>()).prop_map(|piece| piece.as_bytes().to_vec());
    let piece = prop_oneof![6 => known, 1 => prop::collection::vec(any::<u8>(), 1..5)];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

/// The messages in an agent's output.
fn messages(bytes: &[u8], limit: usize, read_size: usize) -> Vec<String> {
    let mut lines = LineReader::new(limit);
    let mut found = Vec::new();
    let mut keep = |line: Line<'_>| {
        output::events(line, &mut |event| match event {
            Event::Message(message) => found.push(message.to_owned()),
            Event::Lost { message, .. } => drop(message.remedy()),
            Event::TooLarge => {}
        });
    };
    for read in bytes.chunks(read_size) {
        lines.feed(read, &mut keep);
    }
    lines.end_line(&mut keep);
    found
}

fn read_as_a_message(text: &str) {
    payload::depth(text);
    payload::to_line(text);
    skeleton::outer_level(text);
    if let Ok(Message::Request(_, call) | Message::Notification(call)) = Message::parse(text) {
        let _ = call.decode::<acp::ClientRequest>();
        let _ = call.decode::<codex::AgentNotification>();
    }
    let mut guard = Guard::new(GuardRules::default());
    guard.handle(Side::Client, text);
    guard.handle(Side::Agent, text);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_reader_survives(inputs in prop::collection::vec(any_bytes(), 8), limit in 16..200_usize, read_size in 1..40_usize) {
        let mut censor = Censor::new(Scrubber::new(&BTreeMap::new()));
        for bytes in inputs {
            let found = messages(&[&bytes, &b"\n"[..], NEXT.as_bytes()].concat(), limit, read_size);
            prop_assert_eq!(found.last().map(String::as_str), Some(NEXT));
            for message in &found {
                prop_assert!(serde_json::from_str::<serde::de::IgnoredAny>(message).is_ok());
                Family::codex().encode(message, &mut Vec::new(), Vec::clear);
                read_as_a_message(message);
            }
            let _scrubbed: Vec<_> = censor.scrub(found.into_iter().map(privacy::Message::new).collect()).collect();

            let text = String::from_utf8_lossy(&bytes);
            read_as_a_message(&text);
            Scrubber::new(&BTreeMap::new()).text(&privacy::without_escapes(&text));

            let mut framed = Vec::new();
            frame::write(&mut framed, |body| body.extend(&bytes));
            framed.extend(&bytes);
            let mut frames = FrameReader::new(&framed[..], limit);
            prop_assert!(matches!(frames.read(), Ok(Some(_))));
            while let Ok(Some(_)) = frames.read() {}
        }
    }
}
