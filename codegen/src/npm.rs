//! Fetches packages into a temporary folder.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tempfile::TempDir;

use crate::bundle::read_json;

/// A package at an exact version, as a compatibility file or `source.json` names it.
#[derive(Deserialize)]
pub struct Pin {
    pub package: String,
    pub version: String,
}

pub struct Download {
    pub folder: TempDir,
    pub package: PathBuf,
}

impl Pin {
    pub fn read(path: &Path) -> Result<Self> {
        read_json(path)
    }

    /// Runs no install script, and takes a package for any system.
    pub fn download(&self) -> Result<Download> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("package.json"), "{}")?;
        let specifier = format!("{}@{}", self.package, self.version);
        let mut npm = Command::new(which::which("npm").context("npm is not on PATH; install Node.js")?);
        npm.args([
            "install",
            "--ignore-scripts",
            "--force",
            "--omit=peer",
            "--no-audit",
            "--no-fund",
            "--loglevel=error",
            "--",
            &specifier,
        ]);
        run(npm.current_dir(&folder)).with_context(|| format!("cannot download {specifier}"))?;
        Ok(Download { package: folder.path().join("node_modules").join(&self.package), folder })
    }
}

pub fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).lines().take(3).collect::<Vec<_>>().join("; ")
    );
    Ok(())
}
