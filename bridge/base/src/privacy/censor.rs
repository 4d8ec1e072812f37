//! Takes secrets and identities out of JSON messages. Only strings change, so no message is built or written anew.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    hash::{BuildHasher, RandomState},
    ops::Range,
};

use dexly_schema::{acp, bridge, codex};

use super::{names, scrubber::Scrubber};
use crate::wire::payload;

/// Fields that identify the machine or the account.
const IDENTITIES: [&str; 5] = ["installationId", "accountId", "chatgptAccountId", "userId", "originUrl"];
/// The fields and the variable that hold a chat's secret for the browser tools.
const CHAT_SECRETS: [&str; 3] = ["browserChat", "chat", "DEXLY_BROWSER_CHAT"];
/// Keys and ids repeat in every message, so short strings are judged once.
const REMEMBERED_LENGTH: usize = 128;
const REMEMBERED_LIMIT: usize = 4096;

/// Valid JSON, and where its strings are.
pub struct Message {
    json: String,
    strings: Vec<Text>,
}

struct Text {
    /// Between its quotes.
    range: Range<usize>,
    /// The name of the field that it is, or is an item of. Empty for a name itself.
    key: Range<usize>,
    /// Where its object starts.
    object: usize,
    replacement: Option<String>,
}

/// Where a scan of a message is.
#[derive(Default)]
struct Scope {
    /// Where the innermost open object starts.
    object: usize,
    /// That object's latest name.
    key: Range<usize>,
}

/// A message's piece of a text that is streamed.
struct StreamPiece {
    /// Its place among the message's strings.
    string_index: usize,
    /// The names of the fields whose values say which text it belongs to.
    id_fields: [&'static str; 2],
}

/// One streamed text, joined.
#[derive(Default)]
struct Stream {
    text: String,
    pieces: Vec<PieceLocation>,
}

struct PieceLocation {
    message_index: usize,
    string_index: usize,
    length: usize,
}

impl Message {
    pub fn new(json: String) -> Self {
        let bytes = json.as_bytes();
        let mut strings = Vec::new();
        let mut scope = Scope::default();
        let mut outer_scopes = Vec::new();
        let mut at = 0;
        while let Some(byte) = bytes.get(at) {
            at += 1;
            match byte {
                b'{' => {
                    let inner = Scope { object: at, key: scope.key.clone() };
                    outer_scopes.push(scope);
                    scope = inner;
                }
                b'}' => scope = outer_scopes.pop().unwrap_or_default(),
                b'"' => {
                    let range = at..string_end(bytes, at);
                    at = range.end + 1;
                    let is_key = bytes.get(at..).is_some_and(|rest| rest.trim_ascii_start().starts_with(b":"));
                    if is_key {
                        scope.key = range.clone();
                    }
                    let key = if is_key { 0..0 } else { scope.key.clone() };
                    strings.push(Text { range, key, object: scope.object, replacement: None });
                }
                _ => {}
            }
        }
        Self { json, strings }
    }

    /// The first string, at any depth, in a field of this name, still escaped.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.position(name).map(|index| &self.json[self.strings[index].range.clone()])
    }

    pub fn is_streamed(&self) -> bool {
        self.piece().is_some()
    }

    pub fn ends_a_turn(&self) -> bool {
        self.field("method") == Some("turn/completed")
            || self.field("stopReason").is_some()
            || (self.field("kind") == Some("host/error") && self.json.contains(r#""fatal":true"#))
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.strings.iter().position(|text| self.key(text) == name)
    }

    fn key(&self, text: &Text) -> &str {
        &self.json[text.key.clone()]
    }

    fn piece(&self) -> Option<StreamPiece> {
        // Codex streams in a field `delta`, and ACP in the text of a chunk.
        if let Some(string_index) = self.position("delta") {
            return Some(StreamPiece { string_index, id_fields: ["method", "itemId"] });
        }
        if !self.field("sessionUpdate")?.ends_with("_chunk") {
            return None;
        }
        Some(StreamPiece { string_index: self.position("text")?, id_fields: ["sessionId", "sessionUpdate"] })
    }

    fn unescaped(&self, index: usize) -> Cow<'_, str> {
        let range = self.strings[index].range.clone();
        if !self.json[range.clone()].contains('\\') {
            return self.json[range].into();
        }
        let quoted = self.json.get(range.start - 1..range.end + 1).unwrap_or_default();
        let parsed = serde_json::from_str(quoted).or_else(|_| serde_json::from_slice(&payload::to_line(quoted)));
        Cow::Owned(parsed.unwrap_or_default())
    }

    fn into_json(self) -> String {
        let mut json = String::with_capacity(self.json.len());
        let mut done = 0;
        for text in &self.strings {
            let Some(replacement) = &text.replacement else { continue };
            json += &self.json[done..text.range.start - 1];
            json += &json_escape_simd::escape(replacement);
            done = (text.range.end + 1).min(self.json.len());
        }
        json + &self.json[done..]
    }
}

fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(offset) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + offset] == b'"' {
            return at + offset;
        }
        at += offset + 2;
    }
    bytes.len()
}

/// Scrubs the messages of one recording.
pub struct Censor {
    scrubber: Scrubber,
    placeholders: Placeholders,
    remembered: HashMap<String, Verdict>,
}

#[derive(Clone)]
struct Verdict {
    replacement: Option<String>,
    /// As the name of a field, it makes the value private.
    is_private_name: bool,
}

/// Equal secrets get equal numbers, so ids still pair. A number, unlike a digest, cannot be tested against a guess.
#[derive(Default)]
struct Placeholders {
    hasher: RandomState,
    numbers: HashMap<u64, usize>,
}

impl Placeholders {
    fn of(&mut self, secret: &str) -> String {
        let next = self.numbers.len() + 1;
        format!("[redacted-{}]", self.numbers.entry(self.hasher.hash_one(secret)).or_insert(next))
    }
}

impl Censor {
    pub fn new(scrubber: Scrubber) -> Self {
        Self { scrubber, placeholders: Placeholders::default(), remembered: HashMap::new() }
    }

    /// A text that is streamed in pieces is seen whole only within one call.
    pub fn scrub(&mut self, mut messages: Vec<Message>) -> impl Iterator<Item = String> {
        self.scrub_streams(&mut messages);
        messages.into_iter().map(|mut message| {
            self.scrub_fields(&mut message);
            message.into_json()
        })
    }

    /// A model streams a few characters at a time, so each text is scrubbed whole and dealt out to its pieces again.
    fn scrub_streams(&mut self, messages: &mut [Message]) {
        for Stream { text, pieces } in join_streams(messages) {
            let scrubbed = self.scrubber.replace(&text, |secret| self.placeholders.of(secret));
            let mut rest: &str = &scrubbed;
            for (position, piece) in pieces.iter().enumerate() {
                let is_last = position + 1 == pieces.len();
                let length = if is_last { rest.len() } else { rest.ceil_char_boundary(piece.length) };
                messages[piece.message_index].strings[piece.string_index].replacement = Some(rest[..length].to_owned());
                rest = &rest[length..];
            }
        }
    }

    fn scrub_fields(&mut self, message: &mut Message) {
        // Where each private name starts.
        let mut private_keys = HashSet::new();
        // The object and the name of each field that a sibling makes private.
        let mut private_siblings = HashSet::new();
        for index in 0..message.strings.len() {
            let text = &message.strings[index];
            if text.replacement.is_some() {
                continue;
            }
            let Verdict { replacement, is_private_name } = self.judge(&message.unescaped(index));
            match message.key(text) {
                "" if is_private_name => {
                    private_keys.insert(text.range.start);
                }
                // ACP lists variables and headers as pairs.
                "name" if is_private_name => {
                    private_siblings.insert((text.object, "value"));
                }
                "installationId" => {
                    private_siblings.insert((text.object, "serverName"));
                }
                _ => {}
            }
            message.strings[index].replacement = replacement;
        }
        if private_keys.is_empty() && private_siblings.is_empty() {
            return;
        }
        for index in 0..message.strings.len() {
            let text = &message.strings[index];
            if private_keys.contains(&text.key.start) || private_siblings.contains(&(text.object, message.key(text))) {
                message.strings[index].replacement = Some(self.placeholders.of(&message.unescaped(index)));
            }
        }
    }

    fn judge(&mut self, text: &str) -> Verdict {
        let is_short = text.len() <= REMEMBERED_LENGTH;
        if is_short && let Some(known) = self.remembered.get(text) {
            return known.clone();
        }
        let replacement = match self.scrubber.replace(text, |secret| self.placeholders.of(secret)) {
            Cow::Owned(scrubbed) if !(is_short && is_a_protocols_word(text)) => Some(scrubbed),
            _ => None,
        };
        let verdict = Verdict {
            replacement,
            is_private_name: is_short
                && (names::is_secret(text) || IDENTITIES.contains(&text) || CHAT_SECRETS.contains(&text)),
        };
        if is_short {
            if self.remembered.len() == REMEMBERED_LIMIT {
                self.remembered.clear();
            }
            self.remembered.insert(text.to_owned(), verdict.clone());
        }
        verdict
    }
}

fn join_streams(messages: &[Message]) -> Vec<Stream> {
    let mut streams = HashMap::<_, Stream>::new();
    for (message_index, message) in messages.iter().enumerate() {
        let Some(StreamPiece { string_index, id_fields }) = message.piece() else { continue };
        let stream = streams.entry(id_fields.map(|name| message.field(name))).or_default();
        let text = message.unescaped(string_index);
        stream.text += &text;
        stream.pieces.push(PieceLocation { message_index, string_index, length: text.len() });
    }
    streams.into_values().collect()
}

/// A user may be called `code` or `text`, and a recording must still conform.
fn is_a_protocols_word(text: &str) -> bool {
    [acp::WORDS, bridge::WORDS, codex::WORDS].iter().flat_map(|words| words.lines()).any(|word| word == text)
}
