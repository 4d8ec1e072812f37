use std::{path::Path, process::Command};

use anyhow::{Context, Result, ensure};

/// npm's trimmed output.
pub fn run(folder: &Path, arguments: &[&str]) -> Result<String> {
    let npm = which::which("npm").context("npm is not on PATH; install Node.js")?;
    let output = Command::new(npm).args(arguments).current_dir(folder).output().context("cannot start npm")?;
    ensure!(
        output.status.success(),
        "`npm {}` failed:\n{}",
        arguments.join(" "),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
