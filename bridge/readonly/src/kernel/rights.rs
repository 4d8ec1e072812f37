//! What the kernel lets a confined child do.

use std::{io, path::PathBuf, process::Command};

use dexly_base::process::Confine;

/// Each path is a file, or a folder with all below it. One that does not exist gives nothing.
#[derive(Clone, Debug, Default)]
pub struct Rights {
    pub read: Vec<PathBuf>,
    /// It may also read these. It can make no link there, so what we write there later stays there.
    pub write: Vec<PathBuf>,
    /// It may also read these.
    pub execute: Vec<PathBuf>,
}

impl Confine for Rights {
    #[cfg(target_os = "linux")]
    fn apply(&self, command: &mut Command) -> io::Result<()> {
        super::linux::confine(command, self).map_err(io::Error::other)
    }

    #[cfg(not(target_os = "linux"))]
    fn apply(&self, _command: &mut Command) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// How much of `Rights` this system enforces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confinement {
    None,
    /// Before Linux 6.2 the child can still empty a file.
    ButTruncationAndSignals,
    /// Before Linux 6.12 it can still signal the user's other processes.
    ButSignals,
    Full,
}

impl Confinement {
    pub fn of_this_system() -> Self {
        #[cfg(target_os = "linux")]
        // SAFETY: with the flag 1 this only asks for Landlock's version, and reads no pointer.
        let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, 1_usize) };
        #[cfg(not(target_os = "linux"))]
        let version = 0;
        match version {
            ..1 => Self::None,
            1..3 => Self::ButTruncationAndSignals,
            3..6 => Self::ButSignals,
            6.. => Self::Full,
        }
    }
}
