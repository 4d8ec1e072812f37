//! Runs the user's npm, with their registry settings and no shell.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};

use super::{files, node, system::Machine};
use crate::process::{self, Launch};

/// For one npm command. The largest download is about 300 MB.
const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
const SCRIPT: &str = "npm/bin/npm-cli.js";
const QUIET: [&str; 4] = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];

pub struct Npm(Launch);

impl Npm {
    pub fn find(machine: &Machine) -> Result<Self> {
        let node = node::candidates(machine).next();
        Self::with_node(
            machine,
            &node.context("Node.js was not found. Install it, then run `dexly install` in a terminal")?,
        )
    }

    /// The npm that came with `node`, or else the captured one, or else the one on PATH.
    pub fn with_node(machine: &Machine, node: &Path) -> Result<Self> {
        let mut machine = machine.clone();
        machine.set_search_path(node.parent().map(Path::to_owned).into_iter().chain(machine.search_path()));
        let bundled =
            node::default_prefix(machine.os, node).map(|prefix| node::global_modules(machine.os, &prefix).join(SCRIPT));
        // On Windows only Volta's is a program. Otherwise it is a shim, so its script is started instead.
        let commands = machine.tools.get("npm").cloned().into_iter().chain(machine.programs("npm"));
        let npm = commands.chain(bundled).find_map(|npm| dunce::canonicalize(&npm).ok().map(|real| (npm, real)));
        let (npm, real) = npm.context("npm was not found. Install it, then run `dexly install` in a terminal")?;
        Ok(Self(if real.ends_with("npm-cli.js") { machine.launch(node).args([real]) } else { machine.launch(&npm) }))
    }

    /// Its trimmed output.
    pub fn run(&self, arguments: &[&dyn AsRef<OsStr>]) -> Result<String> {
        self.run_in(&self.0.cwd, arguments)
    }

    fn run_in(&self, folder: &Path, arguments: &[&dyn AsRef<OsStr>]) -> Result<String> {
        let launch = Launch { cwd: folder.to_owned(), ..self.0.clone() }
            .args(arguments.iter().take(1))
            .args(QUIET)
            .args(arguments.iter().skip(1));
        let what =
            format!("`npm {}`", arguments.first().map(|verb| verb.as_ref().to_string_lossy()).unwrap_or_default());
        Ok(process::run(&launch, TIME_LIMIT)?.success(&what)?.trim().to_owned())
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
        let fixed = ["install", "--global=false", "--include=optional", "--package-lock=true"];
        let words: Vec<_> =
            fixed.iter().chain(options).chain(&["--"]).copied().chain(specifiers.iter().map(String::as_str)).collect();
        self.run_in(folder, &words.iter().map(|word| word as &dyn AsRef<OsStr>).collect::<Vec<_>>()).map(drop)
    }
}

/// Stops npm from climbing to a project above. `--prefix` would hide the global npmrc.
fn mark_as_project(folder: &Path) -> Result<()> {
    files::write(&folder.join("package.json"), br#"{"private":true}"#)
}
