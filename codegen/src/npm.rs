//! Fetches packages into a temporary folder.

use std::{
    fs::{self, File},
    io::{Read, Seek},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::{bundle::read_json, interrupt};

const RUN_LIMIT: Duration = Duration::from_secs(30 * 60);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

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

/// Returns its output. After Ctrl-C it is stopped, with all that it has started.
pub fn run(command: &mut Command) -> Result<String> {
    interrupt::check()?;
    let output = tempfile::tempfile()?;
    let errors = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let status = wait(&mut child).inspect_err(|_| stop(&mut child))?;
    ensure!(status.success(), "{}", text_of(errors)?.lines().take(2).collect::<Vec<_>>().join("; "));
    text_of(output)
}

fn wait(child: &mut Child) -> Result<ExitStatus> {
    let start = Instant::now();
    loop {
        interrupt::check()?;
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        ensure!(start.elapsed() < RUN_LIMIT, "it took more than {} minutes", RUN_LIMIT.as_secs() / 60);
        thread::sleep(POLL_INTERVAL);
    }
}

fn stop(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}

fn text_of(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
