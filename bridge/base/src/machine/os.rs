//! The operating system as a value, so that any system can test every system's paths.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Os {
    Linux,
    MacOs,
    Windows,
}

impl Os {
    pub const CURRENT: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Linux
    };

    /// Joins `relative`, written with `/`, by this system's separator. Chrome starts a Windows host
    /// through cmd.exe, where a forward slash fails.
    pub fn join(self, base: &Path, relative: &str) -> PathBuf {
        if self != Self::Windows {
            return base.join(relative);
        }
        let mut path = OsString::from(base);
        if !path.as_encoded_bytes().ends_with(b"\\") {
            path.push("\\");
        }
        path.push(relative.replace('/', "\\"));
        path.into()
    }

    pub fn executable(self, name: &str) -> String {
        if self == Self::Windows { format!("{name}.exe") } else { name.to_owned() }
    }

    /// Node's name for the system, as in `process.platform`.
    pub fn node_name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::MacOs => "darwin",
            Self::Windows => "win32",
        }
    }
}

/// Node's name for this processor, as in `process.arch`.
pub const NODE_ARCH: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
