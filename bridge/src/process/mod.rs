//! Starts a child, keeps its stderr tail, and stops its whole tree.
//!
//! Every child must start here: on Linux this module reaps any other child as an orphan.

mod inbox;
mod peer;
mod run;
mod tail;
mod tree;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;
pub use self::{
    inbox::Lane,
    os::{on_stop_signal, raw_stdout, wait_for_stdin_hangup},
    peer::{Exit, Listener, Peer},
    run::{Output, run},
    tail::Tail,
    tree::{Leftovers, Tree, stop_all},
};

/// How to start a program. There is no shell, and `env` is the whole environment.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
    pub leftovers: Leftovers,
}

impl Launch {
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.into(), value.as_ref().to_owned());
        self
    }
}

/// A panic ends the process, so a poisoned lock is never seen outside tests.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Unguessable text, as 32 hexadecimal digits.
pub fn random_token() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    format!("{:032x}", u128::from_ne_bytes(bytes))
}
