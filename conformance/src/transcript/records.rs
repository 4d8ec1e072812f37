//! Cuts text into JSON records: one on each line, the items of an array, or objects that are spread over lines.

use std::{
    io::{self, BufRead, Read},
    mem,
};

use anstream::adapter::strip_bytes;
use dexly_base::wire::MIB;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::json::{ENTRY_LIMIT, parse, problem};

const ESCAPE: u8 = 0x1b;

pub enum Record {
    Json(Value),
    /// A line that does not try to be JSON.
    Text,
    Remark,
    /// What is wrong with it.
    Broken(String),
}

pub struct Records<R> {
    input: Counted<R>,
    is_in_array: bool,
    has_failed: bool,
}

struct Counted<R> {
    inner: R,
    line: usize,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.line += buffer[..count].iter().filter(|byte| **byte == b'\n').count();
        Ok(count)
    }
}

impl<R: BufRead> Iterator for Records<R> {
    /// With the line that it starts on.
    type Item = (usize, Record);

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        self.read().unwrap_or_else(|error| {
            self.has_failed = true;
            Some((self.input.line, Record::Broken(format!("cannot be read: {error}"))))
        })
    }
}

impl<R: BufRead> Records<R> {
    pub fn new(input: R) -> Self {
        Self { input: Counted { inner: input, line: 1 }, is_in_array: false, has_failed: false }
    }

    fn read(&mut self) -> io::Result<Option<(usize, Record)>> {
        while let Some(first) = self.skip_space()? {
            let line = self.input.line;
            let record = match (first, self.is_in_array) {
                (b']', true) => {
                    self.input.inner.consume(1);
                    self.is_in_array = false;
                    None
                }
                (_, true) => Some(self.spread_value("")?),
                (b'[', false) => self.open_array()?,
                _ => self.whole_line()?,
            };
            if let Some(record) = record {
                return Ok(Some((line, record)));
            }
        }
        Ok(mem::take(&mut self.is_in_array).then(|| (self.input.line, Record::Broken("is cut off".to_owned()))))
    }

    /// Returns the byte that comes next.
    fn skip_space(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.input.inner.fill_buf()?.first().copied() {
                Some(byte) if byte.is_ascii_whitespace() || byte == b',' && self.is_in_array => {
                    self.input.line += usize::from(byte == b'\n');
                    self.input.inner.consume(1);
                }
                next => return Ok(next),
            }
        }
    }

    fn skip_line(&mut self) -> io::Result<()> {
        self.input.inner.skip_until(b'\n').map(|_| self.input.line += 1)
    }

    /// A log line may start with a bracket too.
    fn open_array(&mut self) -> io::Result<Option<Record>> {
        let line = self.input.line;
        self.input.inner.consume(1);
        self.is_in_array = matches!(self.skip_space()?, Some(b'{' | b']'));
        if !self.is_in_array && self.input.line == line {
            self.skip_line()?;
        }
        Ok((!self.is_in_array).then_some(Record::Text))
    }

    fn whole_line(&mut self) -> io::Result<Option<Record>> {
        let mut bytes = Vec::new();
        if self.input.inner.by_ref().take(ENTRY_LIMIT as u64).read_until(b'\n', &mut bytes)? == ENTRY_LIMIT {
            self.skip_line()?;
            return Ok(Some(Record::Broken(format!("is longer than the limit of {} MiB", ENTRY_LIMIT / MIB))));
        }
        self.input.line += 1;
        // A log line's colour often ends at the start of the next line.
        if bytes.first() == Some(&ESCAPE) {
            bytes = strip_bytes(&bytes).into_vec();
        }
        // Joined files have a BOM in the middle.
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        Ok(Some(match bytes.strip_prefix(b"{").map(<[u8]>::trim_ascii_start) {
            None if bytes.is_empty() => return Ok(None),
            None if ["#", "//", "```"].iter().any(|mark| bytes.starts_with(mark.as_bytes())) => Record::Remark,
            Some([]) => match self.skip_space()? {
                Some(b'"') | None => self.spread_value("{")?,
                _ => Record::Text,
            },
            Some([b'"' | b'}', ..]) => match str::from_utf8(bytes) {
                Ok(text) => parse(text).map_or_else(Record::Broken, Record::Json),
                Err(_) => Record::Broken("is not UTF-8; save the log as that".to_owned()),
            },
            _ => Record::Text,
        }))
    }

    /// `start` has been read already.
    fn spread_value(&mut self, start: &str) -> io::Result<Record> {
        let rest = start.as_bytes().chain(&mut self.input).take(ENTRY_LIMIT as u64);
        match Box::<RawValue>::deserialize(&mut serde_json::Deserializer::from_reader(rest)) {
            Ok(text) => Ok(parse(text.get()).map_or_else(Record::Broken, Record::Json)),
            Err(error) => {
                self.is_in_array = false;
                self.skip_line().map(|()| Record::Broken(problem(&error)))
            }
        }
    }
}
