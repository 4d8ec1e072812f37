//! Fetches packages into a temporary folder.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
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

    pub fn specifier(&self) -> String {
        format!("{}@{}", self.package, self.version)
    }

    /// The same package at `version`, which may be a tag. Fails if the registry has none such.
    pub fn at(&self, version: &str) -> Result<Self> {
        // npm would take anything else for a path or an address.
        let is_plain = version.starts_with(|first: char| first.is_ascii_alphanumeric())
            && version.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
        ensure!(is_plain, "`{version}` is no version");
        let specifier = format!("{}@{version}", self.package);
        let folder = tempfile::tempdir()?;
        let answer = run(command(folder.path())?.args(["view", "--json", "--", &specifier, "version"]))
            .with_context(|| format!("cannot find {specifier}"))?;
        let version = match serde_json::from_str(&answer).unwrap_or_default() {
            Value::String(version) => version,
            Value::Array(versions) => bail!("{specifier} is a range; name one of {}", Value::from(versions)),
            _ => bail!("there is no {specifier}; `npm view {} versions` lists those that there are", self.package),
        };
        Ok(Self { package: self.package.clone(), version })
    }

    /// Takes a package for any system.
    pub fn download(&self) -> Result<Download> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("package.json"), "{}")?;
        let specifier = self.specifier();
        run(command(folder.path())?.args(["install", "--force", "--omit=peer", "--", &specifier]))
            .with_context(|| format!("cannot download {specifier}"))?;
        Ok(Download { package: folder.path().join("node_modules").join(&self.package), folder })
    }
}

/// An npm in `folder` that runs no install script.
pub fn command(folder: &Path) -> Result<Command> {
    let mut npm = Command::new(which::which("npm").context("npm is not on PATH; install Node.js")?);
    npm.args(["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]).current_dir(folder);
    Ok(npm)
}

/// Returns its output.
pub fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", errors.lines().take(2).collect::<Vec<_>>().join("; "));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
