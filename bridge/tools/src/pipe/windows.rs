//! The two named pipes. Only the first client to connect is served.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use dexly_base::process::random_token;
use interprocess::os::windows::named_pipe::{DuplexPipeStream, PipeListener, PipeListenerOptions, pipe_mode::Bytes};

/// For the listener to notice the clients that wake it.
const WAKE_TIME: Duration = Duration::from_secs(1);

pub struct Pipes {
    pub requests: PathBuf,
    pub answers: PathBuf,
}

/// Our ends.
pub struct Listener {
    requests: PipeListener<Bytes, Bytes>,
    answers: PipeListener<Bytes, Bytes>,
}

pub fn create(_folder: &Path) -> io::Result<(Pipes, Listener)> {
    let new_path = || PathBuf::from(format!(r"\\.\pipe\dexly-{}", random_token()));
    let listen = |path: &Path| PipeListenerOptions::new().path(path).create_duplex::<Bytes>();
    let pipes = Pipes { requests: new_path(), answers: new_path() };
    let listener = Listener { requests: listen(&pipes.requests)?, answers: listen(&pipes.answers)? };
    Ok((pipes, listener))
}

impl Listener {
    /// Waits for the child. Returns where to read and where to write.
    pub fn accept(self) -> io::Result<(DuplexPipeStream<Bytes>, DuplexPipeStream<Bytes>)> {
        Ok((self.requests.accept()?, self.answers.accept()?))
    }
}

impl Drop for Pipes {
    /// Wakes a listener that no child has come to. Once a child has come, these opens fail.
    fn drop(&mut self) {
        let connect = |path: &Path| File::options().read(true).write(true).open(path);
        let requests = connect(&self.requests);
        let answers = connect(&self.answers);
        // A listener passes over a client that has already left, so these stay for a moment.
        thread::spawn(move || {
            thread::sleep(WAKE_TIME);
            drop(requests);
            drop(answers);
        });
    }
}
