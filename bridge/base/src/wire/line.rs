//! Cuts a stream into lines of limited length.

use std::mem;

use super::skeleton::Skeleton;

pub enum Line<'a> {
    /// Without its newline.
    Whole(&'a [u8]),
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

    pub fn feed(&mut self, bytes: &[u8], emit: &mut impl FnMut(Line<'_>)) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            let line = &bytes[start..end];
            if self.partial.is_empty() && self.discarding.is_none() && line.len() <= self.limit {
                emit(Line::Whole(line));
            } else {
                self.hold(line, emit);
                self.end_line(emit);
            }
            start = end + 1;
        }
        self.hold(&bytes[start..], emit);
    }

    /// Ends the current line. Call it at the end of input too: a last message may lack its newline.
    pub fn end_line(&mut self, emit: &mut impl FnMut(Line<'_>)) {
        match self.discarding.take() {
            Some(skeleton) => emit(Line::Discarded(&skeleton.finish())),
            // Taking the buffer gives a large one back to the system.
            None => emit(Line::Whole(&mem::take(&mut self.partial))),
        }
    }

    fn hold(&mut self, bytes: &[u8], emit: &mut impl FnMut(Line<'_>)) {
        if self.discarding.is_none() && self.partial.len() + bytes.len() > self.limit {
            emit(Line::TooLarge);
            let held = mem::take(&mut self.partial);
            // A terminal escape in front of the message has a bracket that never closes.
            let message_start = memchr::memchr(b'{', &held).unwrap_or(0);
            let mut skeleton = Skeleton::new(1);
            skeleton.feed(&held[message_start..]);
            self.discarding = Some(skeleton);
        }
        match &mut self.discarding {
            Some(skeleton) => skeleton.feed(bytes),
            None => self.partial.extend_from_slice(bytes),
        }
    }
}
