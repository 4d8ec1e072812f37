//! Drains a child's stderr and keeps its end.

use std::{
    collections::VecDeque,
    io::{self, Read, Write},
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use super::{launch::Launch, sync::lock};
use crate::privacy::{self, Scrubber};

const TAIL_LIMIT: usize = 64 * 1024;
/// Kept in front of the tail, so that a secret across the tail's edge is seen whole.
const MARGIN: usize = 16 * 1024;
/// A process that we could not stop may hold the pipe open.
const END_GRACE: Duration = Duration::from_millis(100);

const QUOTED_LINES: usize = 20;

pub struct Tail {
    window: Window,
    scrubber: Scrubber,
    ended: Mutex<mpsc::Receiver<()>>,
}

/// Raw bytes. Redacting them only when they are read costs a chatty child nothing, and sees across reads.
#[derive(Clone, Default)]
struct Window(Arc<Mutex<VecDeque<u8>>>);

impl Write for Window {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut window = lock(&self.0);
        window.extend(bytes);
        let excess = window.len().saturating_sub(TAIL_LIMIT + MARGIN);
        window.drain(..excess);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Tail {
    pub fn drain(mut stderr: impl Read + Send + 'static, launch: &Launch) -> Self {
        let window = Window::default();
        // Nothing is sent: the channel closes when stderr ends.
        let (running, ended) = mpsc::channel();
        let mut shared = window.clone();
        thread::spawn(move || {
            drop(io::copy(&mut stderr, &mut shared));
            drop(running);
        });
        Self { window, scrubber: Scrubber::new(&launch.env), ended: Mutex::new(ended) }
    }

    /// The tail, without colour codes or secrets.
    pub fn finish(&self) -> String {
        let _ended_or_held_open = lock(&self.ended).recv_timeout(END_GRACE);
        let bytes: Vec<_> = lock(&self.window.0).iter().copied().collect();
        if bytes.is_empty() {
            return String::new();
        }
        // A colour code may stand before a secret, or inside one.
        let with_colours = self.scrubber.text(&String::from_utf8_lossy(&bytes));
        let text = self.scrubber.text(&privacy::without_escapes(&with_colours));
        let has_lost_its_start = bytes.len() == TAIL_LIMIT + MARGIN;
        let text = if has_lost_its_start { without_cut_line(&text) } else { &text };
        let start = text.ceil_char_boundary(text.len().saturating_sub(TAIL_LIMIT));
        text[start..].to_owned()
    }
}

/// The window's first line may have lost the label that marks the rest of it as secret.
fn without_cut_line(text: &str) -> &str {
    let line_length = text.find('\n').map_or(usize::MAX, |end| end + 1);
    &text[text.ceil_char_boundary(line_length.min(MARGIN / 2))..]
}

/// As much of a tail as an error for people should quote.
pub fn last_lines(tail: &str) -> String {
    let lines: Vec<_> = tail.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tail(stderr: String) -> String {
        Tail::drain(io::Cursor::new(stderr), &Launch::default()).finish()
    }

    #[test]
    fn a_secret_across_either_edge_is_not_shown() {
        let secret = "sent Bearer QQQQQQQQQQQQQQQQQQQQ";
        for edge in [TAIL_LIMIT, TAIL_LIMIT + MARGIN] {
            for (inside, separator) in [(8, "\n"), (24, "\n"), (8, " "), (24, " ")] {
                // Colour codes vanish, so the text that is left reaches back to the edge.
                let mut after = format!("{separator}{}", "\x1b[0m".repeat(edge / 8));
                after += &". ".repeat(edge)[..edge - inside - after.len()];
                let shown = tail(format!("{}{secret}{after}", "before\n".repeat(5000)));
                let case = format!("{edge} {inside} {separator:?}");
                assert!(!shown.contains('Q'), "{case}");
                assert!(shown.ends_with(&after[after.len() - 9..]), "{case}");
            }
        }
    }

    #[test]
    fn the_last_64_kib_are_kept() {
        let stderr: String = (0..30_000).map(|line| format!("é {line}\n")).collect();
        let shown = tail(stderr.clone());
        assert!(stderr.ends_with(&shown));
        assert!((TAIL_LIMIT - 1..=TAIL_LIMIT).contains(&shown.len()), "{}", shown.len());
    }
}
