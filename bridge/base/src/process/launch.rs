//! How to start a program.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fmt::Debug,
    io,
    path::PathBuf,
    process::Command,
    sync::Arc,
};

/// There is no shell, and `env` is the whole environment.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
    pub leftovers: Leftovers,
    pub confinement: Option<Arc<dyn Confine>>,
    /// If we are killed outright, so is the child. The sandboxes of a Codex that is killed tidy up, while a Codex that
    /// ends in order kills them.
    pub is_killed_with_us: bool,
}

/// Limits what a child can do.
pub trait Confine: Debug + Send + Sync {
    /// After this the child starts confined, or not at all.
    fn apply(&self, command: &mut Command) -> io::Result<()>;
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

/// What a stop takes besides the child itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Leftovers {
    /// Every process that can be traced to the child.
    #[default]
    Traceable,
    /// Also our orphans that nothing traces to any child. For the one agent that a process owns.
    All,
    /// Nothing. A sign-in command may have started the user's browser.
    None,
}

/// Some of the commands that a child runs.
#[derive(Clone, Copy)]
pub enum Commands<'a> {
    All,
    /// Those with `mark`, a `NAME=VALUE`, in their environment, but for the `spared` oldest.
    Marked {
        mark: &'a str,
        spared: usize,
    },
}

/// Unguessable text, as 32 hexadecimal digits.
pub fn random_token() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    format!("{:032x}", u128::from_ne_bytes(bytes))
}
