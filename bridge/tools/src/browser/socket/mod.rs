//! A host's private socket, or named pipe. Each has one file in the sockets' folder, whose name starts with its time.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use dexly_base::{
    machine::{files, layout::SOCKET_SUFFIX},
    process::random_token,
    wire::line::{Line, LineReader},
};

#[cfg(unix)]
pub use self::unix::{Listener, connect, listen};
#[cfg(windows)]
pub use self::windows::{Listener, connect, listen};

const READ_SIZE: usize = 8192;

pub struct Stream {
    pub input: Box<dyn Read + Send>,
    pub output: Box<dyn Write + Send>,
}

pub fn new_file(folder: &Path) -> PathBuf {
    let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    folder.join(format!("{millis:014}-{}{SOCKET_SUFFIX}", &random_token()[..8]))
}

pub fn newest_first(folder: &Path) -> Vec<PathBuf> {
    let mut sockets = files::entries(folder);
    sockets.retain(|file| file.to_string_lossy().ends_with(SOCKET_SUFFIX));
    sockets.sort_by(|first, second| second.cmp(first));
    sockets
}

/// Whether a connect has failed because the socket's host has ended.
pub fn is_abandoned(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound)
}

/// Returns when the input ends, or when `take` returns false.
pub fn read_lines(mut input: impl Read, limit: usize, mut take: impl FnMut(Line<'_>) -> bool) {
    let mut lines = LineReader::new(limit);
    let mut buffer = [0; READ_SIZE];
    let mut goes_on = true;
    while goes_on && let Ok(length @ 1..) = input.read(&mut buffer) {
        lines.feed(&buffer[..length], &mut |line| goes_on = goes_on && take(line));
    }
}
