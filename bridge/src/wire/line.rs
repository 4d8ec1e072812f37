//! Cuts an agent's output into lines, and finds the messages in them.

use std::mem;

use serde::de::IgnoredAny;

use super::{MIB, skeleton::Skeleton};

/// The longest line taken from an agent. Resumed threads of more than 128 MB have been seen.
pub const LINE_LIMIT: usize = 256 * MIB;

#[derive(Debug, PartialEq)]
pub enum Event<'a> {
    /// One JSON object or batch, exactly as the agent wrote it.
    Message(&'a str),
    /// The current line has passed the limit.
    TooLarge,
    /// That line has ended. Holds its skeleton.
    Discarded(&'a str),
}

pub struct LineReader {
    limit: usize,
    partial: Vec<u8>,
    discarding: Option<Skeleton>,
}

impl LineReader {
    pub fn new(limit: usize) -> Self {
        Self { limit, partial: Vec::new(), discarding: None }
    }

    pub fn feed(&mut self, bytes: &[u8], emit: &mut impl FnMut(Event<'_>)) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            let line = &bytes[start..end];
            if self.partial.is_empty() && self.discarding.is_none() && line.len() <= self.limit {
                messages(line, emit);
            } else {
                self.hold(line, emit);
                self.end_line(emit);
            }
            start = end + 1;
        }
        self.hold(&bytes[start..], emit);
    }

    /// Ends the current line. Call it at the end of input too: a last message may lack its newline.
    pub fn end_line(&mut self, emit: &mut impl FnMut(Event<'_>)) {
        match self.discarding.take() {
            Some(skeleton) => emit(Event::Discarded(&skeleton.finish())),
            // Taking the buffer gives a large one back to the system.
            None => messages(&mem::take(&mut self.partial), emit),
        }
    }

    fn hold(&mut self, bytes: &[u8], emit: &mut impl FnMut(Event<'_>)) {
        if self.discarding.is_none() && self.partial.len() + bytes.len() > self.limit {
            emit(Event::TooLarge);
            self.discarding.insert(Skeleton::new(1)).feed(after_decoration(&mem::take(&mut self.partial)));
        }
        match &mut self.discarding {
            Some(skeleton) => skeleton.feed(bytes),
            None => self.partial.extend_from_slice(bytes),
        }
    }
}

/// A message starts a line, follows another message, or follows the carriage return that ends a progress
/// display. JSON further into a log line is a quotation, and relaying it would invent a message.
fn messages(line: &[u8], emit: &mut impl FnMut(Event<'_>)) {
    let repaired;
    let mut rest = match str::from_utf8(line) {
        Ok(text) => text,
        Err(_) => {
            repaired = String::from_utf8_lossy(line);
            &repaired
        }
    };
    loop {
        rest = &rest[rest.len() - after_decoration(rest.as_bytes()).len()..];
        if rest.starts_with('{') || rest.strip_prefix('[').is_some_and(|batch| batch.trim_start().starts_with('{')) {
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
                    rest = &rest[rest.floor_char_boundary(error.column().saturating_sub(2))..]
                }
                _ => return,
            }
        }
        match rest.split_once('\r') {
            Some((_, after)) => rest = after,
            None => return,
        }
    }
}

/// Skips white space, control characters, terminal escapes, byte-order marks and replaced bytes.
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
            [0x1b, b'(' | b')', _, rest @ ..] | [0x1b, b'0'..=b'z', rest @ ..] => rest,
            [0xef, 0xbb, 0xbf, rest @ ..] | [0xef, 0xbf, 0xbd, rest @ ..] | [0..=b' ', rest @ ..] => rest,
            _ => return bytes,
        }
    }
}
