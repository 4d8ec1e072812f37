//! The platforms that a release covers, and their binaries.

use std::{
    env::{self, consts},
    fmt, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::manifest::Manifest;

/// The programs for maintainers and CI, which lie beside `dexly`.
pub const TOOLS: [&str; 2] = ["dexly-conformance", "dexly-codegen"];

/// Named as Node names them.
#[derive(Clone, Copy, PartialEq)]
pub struct Platform {
    pub os: &'static str,
    pub cpu: &'static str,
}

impl Platform {
    pub fn all() -> impl Iterator<Item = Self> {
        ["darwin", "linux", "win32"].into_iter().flat_map(|os| ["arm64", "x64"].map(|cpu| Self { os, cpu }))
    }

    fn current() -> Self {
        let os = match consts::OS {
            "macos" => "darwin",
            "windows" => "win32",
            other => other,
        };
        Self { os, cpu: if consts::ARCH == "aarch64" { "arm64" } else { "x64" } }
    }

    pub fn executable(self, program: &str) -> String {
        format!("{program}{}", if self.os == "win32" { ".exe" } else { "" })
    }

    fn read_executable(self, path: &Path) -> Result<Vec<u8>> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(bytes.starts_with(self.magic()), "{} is not an executable for {}", path.display(), self.os);
        Ok(bytes)
    }

    /// How its executables start.
    fn magic(self) -> &'static [u8] {
        match self.os {
            "darwin" => b"\xcf\xfa\xed\xfe",
            "win32" => b"MZ",
            _ => b"\x7fELF",
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}", self.os, self.cpu)
    }
}

pub struct Binaries(pub Vec<(Platform, PathBuf)>);

impl Binaries {
    /// Those that are there. Each must be an executable of its system, built with this version and key.
    pub fn find(folder: Option<&Path>, Manifest { version, public_key, .. }: &Manifest) -> Result<Self> {
        let mut found: Vec<_> = match folder {
            Some(folder) => Platform::all()
                .map(|platform| (platform, folder.join(platform.to_string()).join(platform.executable("dexly"))))
                .collect(),
            None => {
                vec![(Platform::current(), env::current_exe()?.with_file_name(Platform::current().executable("dexly")))]
            }
        };
        found.retain(|(_, path)| path.is_file());
        ensure!(
            !found.is_empty(),
            "there is no dexly binary; run `cargo build --release --workspace`, or pass --binaries"
        );
        for (platform, path) in &found {
            let bytes = platform.read_executable(path)?;
            let has = |stamp: String| bytes.windows(stamp.len()).any(|window| window == stamp.as_bytes());
            let has_version = has(format!("dexly-companion-version:{version};"));
            let has_key = public_key.as_ref().is_none_or(|key| has(format!("dexly-companion-key:{key};")));
            ensure!(has_version, "{} was not built as version {version}; build it again", path.display());
            ensure!(has_key, "{} was not built with the release key; build it again", path.display());
        }
        Ok(Self(found))
    }

    /// The platforms that have both tools too, each with its folder.
    pub fn with_tools(&self) -> Result<Vec<(Platform, &Path)>> {
        let mut complete = Vec::new();
        for (platform, folder) in self.0.iter().filter_map(|(platform, dexly)| Some((*platform, dexly.parent()?))) {
            let tools = TOOLS.map(|tool| folder.join(platform.executable(tool)));
            if tools.iter().all(|tool| tool.is_file()) {
                tools.iter().try_for_each(|tool| platform.read_executable(tool).map(drop))?;
                complete.push((platform, folder));
            }
        }
        Ok(complete)
    }
}
