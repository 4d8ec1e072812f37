//! Wraps an agent's message for the extension, in fragments when it is too large for one frame.

use std::{
    io::Write,
    iter,
    sync::atomic::{AtomicU64, Ordering},
};

use dexly_schema::{bridge::kind, host::FRAME_LIMIT};

use super::frame;

/// Bytes of payload in a fragment: what Chromium delivers fastest (docs/performance.md).
const FRAGMENT_SIZE: usize = 128 * 1024;
// Escaping at most doubles JSON text.
const _: () = assert!(2 * FRAGMENT_SIZE + 1024 <= FRAME_LIMIT);

/// The opening of each message in one family of envelopes.
pub struct Family {
    whole: String,
    fragment: String,
}

impl Family {
    pub fn codex() -> Self {
        Self::new(kind::CODEX_JSONRPC, kind::CODEX_JSONRPC_CHUNK, "")
    }

    pub fn agent(id: &str) -> Self {
        Self::new(
            kind::AGENT_JSONRPC,
            kind::AGENT_JSONRPC_CHUNK,
            &format!(r#""agentId":{},"#, json_escape_simd::escape(id)),
        )
    }

    fn new(whole: &str, fragment: &str, address: &str) -> Self {
        Self {
            whole: format!(r#"{{"kind":"{whole}",{address}"payload":"#),
            fragment: format!(r#"{{"kind":"{fragment}",{address}"#),
        }
    }

    /// Appends the frames for `payload`, which must be JSON, to `out`. `flush` is called after each
    /// fragment and may empty `out`, so that a large message is never held twice.
    pub fn encode(&self, payload: &str, out: &mut Vec<u8>, mut flush: impl FnMut(&mut Vec<u8>)) {
        if self.whole.len() + payload.len() + "}".len() <= FRAME_LIMIT {
            return frame::write(out, |body| {
                body.extend_from_slice(self.whole.as_bytes());
                body.extend_from_slice(payload.as_bytes());
                body.push(b'}');
            });
        }
        static MESSAGES: AtomicU64 = AtomicU64::new(0);
        let pid = std::process::id();
        let serial = MESSAGES.fetch_add(1, Ordering::Relaxed);
        let head = &self.fragment;
        let total = pieces(payload).count();
        for (index, piece) in pieces(payload).enumerate() {
            frame::write(out, |body| {
                write!(body, r#"{head}"messageId":"{pid}-{serial}","index":{index},"total":{total},"data":"#)
                    .expect("a Vec takes every write");
                json_escape_simd::escape_into(piece, body);
                body.push(b'}');
            });
            flush(out);
        }
    }
}

/// Chrome silently corrupts a character that is cut in two.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        let (piece, rest) = text.split_at(text.floor_char_boundary(FRAGMENT_SIZE));
        text = rest;
        (!piece.is_empty()).then_some(piece)
    })
}
