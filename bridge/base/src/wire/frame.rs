//! Native-messaging frames: a 32-bit length in native byte order, then that many bytes of JSON.

use std::io::{self, BufRead, BufReader, Read};

use super::skeleton::Skeleton;

pub const MIB: usize = 1024 * 1024;
/// The most that Chrome sends in one message.
pub const INCOMING_LIMIT: usize = 64 * MIB;
const HEADER: usize = size_of::<u32>();
const READ_SIZE: usize = 64 * 1024;

/// Appends one frame whose body is whatever `body` appends.
pub fn write(out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0; HEADER]);
    body(out);
    let length = u32::try_from(out.len() - start - HEADER).expect("bodies are far below 4 GiB");
    out[start..start + HEADER].copy_from_slice(&length.to_ne_bytes());
}

/// The bodies of the frames that `write` has appended.
pub fn bodies(mut frames: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (header, rest) = frames.split_first_chunk()?;
        let (body, later_frames) = rest.split_at_checked(u32::from_ne_bytes(*header) as usize)?;
        frames = later_frames;
        Some(body)
    })
}

#[derive(Debug, PartialEq)]
pub enum Frame {
    Whole(Vec<u8>),
    /// A frame past the limit has begun. Holds the skeleton of what has arrived so far.
    TooLarge(String),
    /// That frame has been read and discarded. Holds its skeleton.
    Discarded(String),
}

pub struct FrameReader<R> {
    input: BufReader<R>,
    limit: usize,
    to_discard: Option<usize>,
}

impl<R: Read> FrameReader<R> {
    pub fn new(input: R, limit: usize) -> Self {
        Self { input: BufReader::with_capacity(READ_SIZE, input), limit, to_discard: None }
    }

    /// `None` is a clean end of input; an end inside a frame is an error.
    pub fn read(&mut self) -> io::Result<Option<Frame>> {
        // Envelope, then payload: deep enough for the ids.
        let mut skeleton = Skeleton::new(2);
        if let Some(length) = self.to_discard.take() {
            io::copy(&mut self.input.by_ref().take(length as u64), &mut skeleton)?;
            return Ok(Some(Frame::Discarded(skeleton.finish())));
        }
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut header = [0; HEADER];
        self.input.read_exact(&mut header)?;
        let length = u32::from_ne_bytes(header) as usize;
        if length > self.limit {
            self.to_discard = Some(length);
            skeleton.feed(self.input.buffer());
            return Ok(Some(Frame::TooLarge(skeleton.finish())));
        }
        let mut body = vec![0; length];
        self.input.read_exact(&mut body)?;
        Ok(Some(Frame::Whole(body)))
    }
}
