//! The two FIFOs.

use std::{
    ffi::CString,
    fs::{self, File},
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use dexly_base::process::random_token;
use rustix::{
    io::Errno,
    process::{Pid, test_kill_process},
};

/// The FIFOs are removed when this is dropped. Our ends then close as soon as the child has gone.
pub struct Pipes {
    pub requests: PathBuf,
    pub answers: PathBuf,
    /// Stand in for the child's ends, so that no open waits and no read ends before the child has come.
    placeholders: Vec<File>,
}

/// Our ends.
pub struct Listener {
    requests: File,
    answers: File,
}

pub fn create(folder: &Path) -> io::Result<(Pipes, Listener)> {
    remove_abandoned(folder);
    let name = format!("{}-{}", std::process::id(), random_token());
    let mut pipes = Pipes {
        requests: folder.join(format!("{name}.requests")),
        answers: folder.join(format!("{name}.answers")),
        placeholders: Vec::new(),
    };
    for path in [&pipes.requests, &pipes.answers] {
        make_fifo(path)?;
        pipes.placeholders.push(File::options().read(true).write(true).open(path)?);
    }
    let requests = File::open(&pipes.requests)?;
    let answers = File::options().write(true).open(&pipes.answers)?;
    Ok((pipes, Listener { requests, answers }))
}

impl Listener {
    /// Returns where to read and where to write.
    pub fn accept(self) -> io::Result<(File, File)> {
        Ok((self.requests, self.answers))
    }
}

impl Drop for Pipes {
    fn drop(&mut self) {
        // What stays is removed by a later host.
        let _ = fs::remove_file(&self.requests);
        let _ = fs::remove_file(&self.answers);
    }
}

fn make_fifo(path: &Path) -> io::Result<()> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the pointer is to a valid C string.
    let status = unsafe { libc::mkfifo(name.as_ptr(), 0o600) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Removes the FIFOs of hosts that have ended without tidying up. Each name starts with its host's process id.
fn remove_abandoned(folder: &Path) {
    let owner_of = |file: &Path| Pid::from_raw(file.file_name()?.to_str()?.split('-').next()?.parse().ok()?);
    for file in dexly_base::machine::files::entries(folder) {
        if owner_of(&file).is_some_and(|owner| test_kill_process(owner) == Err(Errno::SRCH)) {
            let _ = fs::remove_file(file);
        }
    }
}
