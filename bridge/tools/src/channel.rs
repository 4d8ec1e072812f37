//! A private way for a child to ask us things: one line for each question, and one for each answer.
//!
//! It is found by path, so it outlasts a wrapper that closes inherited files. On Unix it is two FIFOs, so that the child
//! needs no right to open sockets.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use dexly_base::{
    process::random_token,
    wire::{
        MIB,
        line::{Line, LineReader},
    },
};

const QUESTION_LIMIT: usize = MIB;

/// It closes when it is dropped.
pub struct Channel {
    /// Where the child writes, and where it reads. On Windows they are one named pipe.
    pub paths: [PathBuf; 2],
    is_closed: Arc<AtomicBool>,
}

impl Channel {
    /// `folder` is private. `answer` runs on a thread of its own, and gets an empty question for one that is too long.
    #[cfg(unix)]
    pub fn open(folder: &Path, answer: impl Fn(&str) -> String + Send + 'static) -> io::Result<Self> {
        use std::{ffi::CString, os::unix::ffi::OsStrExt};

        remove_abandoned(folder);
        let name = format!("{}-{}", std::process::id(), random_token());
        let paths = ["questions", "answers"].map(|side| folder.join(format!("{name}.{side}")));
        let make = |path: &PathBuf| {
            let name = CString::new(path.as_os_str().as_bytes())?;
            // SAFETY: the pointer is to a valid C string.
            if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
                return Err(io::Error::last_os_error());
            }
            // For both directions, so that opening waits for nobody.
            File::options().read(true).write(true).open(path)
        };
        let (questions, answers, is_closed) = (make(&paths[0])?, make(&paths[1])?, Arc::<AtomicBool>::default());
        let closed = Arc::clone(&is_closed);
        thread::spawn(move || serve(questions, answers, &closed, &answer));
        Ok(Self { paths, is_closed })
    }

    #[cfg(windows)]
    pub fn open(_folder: &Path, answer: impl Fn(&str) -> String + Send + 'static) -> io::Result<Self> {
        use interprocess::os::windows::named_pipe::{PipeListenerOptions, pipe_mode::Bytes};

        let path = PathBuf::from(format!(r"\\.\pipe\dexly-{}", random_token()));
        let listener = PipeListenerOptions::new().path(path.as_path()).create_duplex::<Bytes>()?;
        let is_closed = Arc::<AtomicBool>::default();
        let closed = Arc::clone(&is_closed);
        // Only the first to connect is served.
        thread::spawn(move || listener.accept().map(|stream| serve(&stream, &stream, &closed, &answer)));
        Ok(Self { paths: [path.clone(), path], is_closed })
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.is_closed.store(true, Relaxed);
        // Wakes the thread. Should the pipe be full, this one must not wait.
        let pipe = File::options().read(true).write(true).open(&self.paths[0]);
        thread::spawn(move || pipe.and_then(|mut pipe| pipe.write_all(b"\n")));
        if cfg!(unix) {
            self.paths.iter().for_each(|path| drop(std::fs::remove_file(path)));
        }
    }
}

/// The child's end.
pub struct Asker {
    questions: File,
    answers: BufReader<File>,
}

impl Asker {
    pub fn open([questions, answers]: &[PathBuf; 2]) -> io::Result<Self> {
        let writing = File::options().read(true).write(true).open(questions)?;
        let reading = if questions == answers { writing.try_clone()? } else { File::open(answers)? };
        Ok(Self { questions: writing, answers: BufReader::new(reading) })
    }

    pub fn ask(&mut self, question: &str) -> io::Result<String> {
        self.questions.write_all(format!("{question}\n").as_bytes())?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer).map(|_| answer)
    }
}

fn serve(mut questions: impl Read, mut answers: impl Write, is_closed: &AtomicBool, answer: &impl Fn(&str) -> String) {
    let (mut lines, mut buffer) = (LineReader::new(QUESTION_LIMIT), [0; 8192]);
    while let Ok(length @ 1..) = questions.read(&mut buffer)
        && !is_closed.load(Relaxed)
    {
        lines.feed(&buffer[..length], &mut |line| {
            let question = match line {
                Line::Whole(bytes) => String::from_utf8_lossy(bytes),
                Line::Discarded(_) => "".into(),
                Line::TooLarge => return,
            };
            drop(answers.write_all((answer(&question) + "\n").as_bytes()));
        });
    }
}

/// Those of hosts that have ended without tidying up.
#[cfg(unix)]
fn remove_abandoned(folder: &Path) {
    use rustix::{io::Errno, process};

    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let owner = name.to_str().and_then(|name| process::Pid::from_raw(name.split('-').next()?.parse().ok()?));
        if owner.is_some_and(|owner| process::test_kill_process(owner) == Err(Errno::SRCH)) {
            drop(std::fs::remove_file(entry.path()));
        }
    }
}
