//! Finds the messages in a line of an agent's output, which may also hold logs and terminal escapes.

use serde::de::IgnoredAny;

use super::{
    frame::MIB,
    line::Line,
    rpc::{RpcError, Unreadable},
    skeleton,
};

/// The longest line taken from an agent. Resumed threads of more than 128 MB have been seen.
pub const LINE_LIMIT: usize = 256 * MIB;

#[derive(Debug, PartialEq)]
pub enum Event<'a> {
    /// One JSON object or batch, exactly as the agent wrote it.
    Message(&'a str),
    /// The current line has passed the limit.
    TooLarge,
    /// A message was too large, or was not JSON. `method` is its method, if that could be read.
    Lost { message: Unreadable, method: Option<String> },
}

pub fn events(line: Line<'_>, emit: &mut impl FnMut(Event<'_>)) {
    match line {
        Line::Whole(line) => messages(line, emit),
        Line::TooLarge => emit(Event::TooLarge),
        Line::Discarded(skeleton) => emit(lost(skeleton, RpcError::INVALID_REQUEST, too_large())),
    }
}

pub fn too_large() -> String {
    format!("The agent's message is larger than {} MiB and was not delivered. Ask for less at once.", LINE_LIMIT / MIB)
}

fn lost(outer: &str, code: i64, problem: String) -> Event<'static> {
    Event::Lost { message: Unreadable::new(outer, code, problem), method: skeleton::salvage(outer, "method") }
}

/// Reports text that is not JSON as a lost message, if it has a field of JSON-RPC. A log line may start with a brace too.
fn report_broken(text: &str, emit: &mut impl FnMut(Event<'_>)) {
    let outer = skeleton::outer_level(text);
    if [r#""jsonrpc":"#, r#""method":"#, r#""result":"#, r#""error":"#].iter().any(|key| outer.contains(key)) {
        emit(lost(&outer, RpcError::PARSE_ERROR, "The agent's message is not JSON and was not delivered.".into()));
    }
}

/// A message starts a line, follows another message, or follows the carriage return that ends a progress
/// display. JSON further into a log line is a quotation, and relaying it would invent a message.
fn messages(line: &[u8], emit: &mut impl FnMut(Event<'_>)) {
    let repaired;
    let mut rest = match simdutf8::basic::from_utf8(line) {
        Ok(text) => text,
        Err(_) => {
            repaired = String::from_utf8_lossy(line);
            &repaired
        }
    };
    loop {
        let decoration_length = rest.len() - after_decoration(rest.as_bytes()).len();
        rest = &rest[decoration_length..];
        if starts_an_object_or_batch(rest) {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
            match values.next() {
                Some(Ok(_)) => {
                    let (message, after) = rest.split_at(values.byte_offset());
                    emit(Event::Message(message));
                    rest = after;
                    continue;
                }
                // What was read is not read again, so a line costs no more than its length.
                Some(Err(error)) if !error.is_eof() => {
                    let fault = rest.floor_char_boundary(error.column().saturating_sub(2));
                    let end = rest[fault..].find('\r').map_or(rest.len(), |length| fault + length);
                    report_broken(&rest[..end], emit);
                    rest = &rest[end..];
                }
                _ => return report_broken(rest, emit),
            }
        }
        match rest.split_once('\r') {
            Some((_, after)) => rest = after,
            None => return,
        }
    }
}

fn starts_an_object_or_batch(text: &str) -> bool {
    text.starts_with('{') || text.strip_prefix('[').is_some_and(|batch| batch.trim_start().starts_with('{'))
}

/// Skips white space, control characters, terminal escapes, byte-order marks and replaced bytes. It stops only
/// between characters.
fn after_decoration(mut bytes: &[u8]) -> &[u8] {
    fn after(bytes: &[u8], is_last: impl Fn(u8) -> bool) -> &[u8] {
        bytes.iter().position(|byte| is_last(*byte)).map_or(&[], |index| &bytes[index + 1..])
    }
    loop {
        bytes = match bytes {
            [0x1b, b'[', rest @ ..] => after(rest, |byte| (0x40..=0x7e).contains(&byte)),
            // Window titles and the like end with BEL or with ESC and a backslash.
            [0x1b, b']' | b'P' | b'_' | b'^', rest @ ..] => match memchr::memchr2(0x07, 0x1b, rest) {
                Some(end) => &rest[end..],
                None => &[],
            },
            [0x1b, b'(' | b')', b' '..=b'~', rest @ ..] | [0x1b, b'0'..=b'z', rest @ ..] => rest,
            [0xef, 0xbb, 0xbf, rest @ ..] | [0xef, 0xbf, 0xbd, rest @ ..] | [0..=b' ', rest @ ..] => rest,
            _ => return bytes,
        }
    }
}
