//! Runs the user's npm, with their registry settings and no shell.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};

use super::{files, node, system::Machine};
use crate::process::{self, Launch};

/// For one npm command. The largest download is about 300 MB.
const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
const SCRIPT: &str = "npm/bin/npm-cli.js";
const QUIET: [&str; 4] = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];

pub struct Npm {
    launch: Launch,
}

impl Npm {
    pub fn find(machine: &Machine) -> Result<Self> {
        let node = node::candidates(machine)
            .next()
            .context("Node.js was not found. Install it, then run `dexly install` in a terminal")?;
        Self::with_node(machine, &node)
    }

    /// The captured npm, or else the one beside `node` or on PATH, or else the script that came with `node`.
    pub fn with_node(machine: &Machine, node: &Path) -> Result<Self> {
        let mut machine = machine.clone();
        machine.prepend_to_search_path(node.parent().map(Path::to_owned));
        let mut candidates: Vec<_> = machine.tools.get("npm").cloned().into_iter().collect();
        candidates.extend(machine.programs("npm"));
        // On Windows only Volta's npm is a program. Any other is a shim, so its script is started instead.
        if let Some(prefix) = node::default_prefix(machine.os, node) {
            candidates.push(node::global_modules(machine.os, &prefix).join(SCRIPT));
        }
        for npm in candidates {
            let Ok(real) = dunce::canonicalize(&npm) else { continue };
            let is_script = real.ends_with("npm-cli.js");
            let launch = if is_script { machine.launch(node).args([real]) } else { machine.launch(&npm) };
            return Ok(Self { launch });
        }
        bail!("npm was not found. Install it, then run `dexly install` in a terminal")
    }

    /// Returns npm's output, trimmed.
    pub fn run(&self, arguments: &[&dyn AsRef<OsStr>]) -> Result<String> {
        self.run_in(&self.launch.cwd, arguments)
    }

    fn run_in(&self, folder: &Path, arguments: &[&dyn AsRef<OsStr>]) -> Result<String> {
        let (verb, rest) = arguments.split_first().context("npm needs a command")?;
        let launch = Launch { cwd: folder.to_owned(), ..self.launch.clone() }.args([verb]).args(QUIET).args(rest);
        let what = format!("`npm {}`", verb.as_ref().to_string_lossy());
        let stdout = process::run(&launch, TIME_LIMIT)?.success(&what)?;
        Ok(stdout.trim().to_owned())
    }

    /// Downloads one package's tarball into an empty folder. None of its dependencies is fetched, and nothing of it runs.
    pub fn fetch_tarball(&self, folder: &Path, specifier: &str) -> Result<PathBuf> {
        mark_as_project(folder)?;
        self.run_in(folder, &[&"pack", &"--ignore-scripts", &"--pack-destination=.", &"--", &specifier])?;
        let tarball =
            files::entries(folder).into_iter().find(|file| file.extension().is_some_and(|kind| kind == "tgz"));
        tarball.with_context(|| format!("npm reported success and fetched no {specifier}; check npm's settings"))
    }

    /// Installs `name@version` into an empty folder, and returns the package's own folder.
    pub fn install_into(&self, folder: &Path, name: &str, version: &str, options: &[&str]) -> Result<PathBuf> {
        mark_as_project(folder)?;
        self.add(folder, &[format!("{name}@{version}")], options)?;
        let package = folder.join("node_modules").join(name);
        anyhow::ensure!(package.is_dir(), "npm reported success and installed no {name}; check npm's settings");
        Ok(package)
    }

    /// Adds packages to a folder that `install_into` has filled.
    pub fn add(&self, folder: &Path, specifiers: &[String], options: &[&str]) -> Result<()> {
        let mut arguments: Vec<&dyn AsRef<OsStr>> =
            vec![&"install", &"--global=false", &"--include=optional", &"--package-lock=true"];
        for option in options {
            arguments.push(option);
        }
        arguments.push(&"--");
        for specifier in specifiers {
            arguments.push(specifier);
        }
        self.run_in(folder, &arguments)?;
        Ok(())
    }
}

/// Stops npm from climbing to a project above. `--prefix` would hide the global npmrc.
fn mark_as_project(folder: &Path) -> Result<()> {
    files::write(&folder.join("package.json"), br#"{"private":true}"#)
}
