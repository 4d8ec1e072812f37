//! The npm package behind an agent's command: which version it is, and what of it must run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dexly_agents::program::Program;
use dexly_base::machine::{Machine, files, node, os::NODE_ARCH, places};
use semver::{Version, VersionReq};
use serde::Deserialize;

use super::row::Row;
use crate::kernel::program;

pub struct Package {
    pub node: PathBuf,
    pub script: PathBuf,
    root: PathBuf,
}

#[derive(Deserialize)]
struct Manifest {
    name: String,
    version: String,
}

impl Package {
    /// Fails unless `program` leads to the row's package, in a version that the row knows.
    pub fn find(machine: &Machine, program: &Program, row: &Row) -> Result<Self> {
        let node = real_node(machine, program)?;
        let mut commands = vec![program.path.clone()];
        if let Some(name) = program.path.file_name() {
            // Behind the shim of asdf or mise, and of Volta.
            commands.push(node.with_file_name(name));
            commands.push(places::volta_package(machine, &row.package).join("bin").join(name));
        }
        let mut scripts = commands.iter().filter(|command| command.exists()).map(|command| files::real_path(command));
        let found = scripts.find_map(|script| Some((manifest_above(&script, &row.package)?, script)));
        let ((root, manifest), script) = found.with_context(|| {
            format!(
                "{} is not the program of the npm package {package}, so Ask cannot tell what it would do. Run `npm install -g {package}` and then `dexly install`, or use Code",
                program.path.display(),
                package = row.package
            )
        })?;
        check_version(&manifest.version, row)?;
        Ok(Self { node, script, root })
    }

    /// It, and the packages that it depends on.
    pub fn code(&self) -> PathBuf {
        let modules = self.root.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        modules.unwrap_or(&self.root).to_owned()
    }

    pub fn executables(&self, row: &Row) -> Vec<PathBuf> {
        let find = |template: &String| {
            let relative = template.replace("{arch}", NODE_ARCH);
            self.root.ancestors().map(|folder| folder.join("node_modules").join(&relative)).find(|path| path.is_file())
        };
        row.executables.iter().filter_map(find).collect()
    }
}

fn real_node(machine: &Machine, program: &Program) -> Result<PathBuf> {
    let node = program.interpreter.clone().or_else(|| machine.programs("node").next());
    let node = node.or_else(|| node::candidates(machine).next());
    let node = node.context("Node.js was not found. Install it, then run `dexly install`")?;
    let is_shim = program::is_wrapper(&node, "node") || node.parent().is_some_and(|folder| folder.ends_with("shims"));
    let behind = is_shim.then(|| program::runtime_behind(machine.launch(&node))).flatten();
    Ok(behind.unwrap_or(node))
}

fn manifest_above(script: &Path, package: &str) -> Option<(PathBuf, Manifest)> {
    script.ancestors().skip(1).find_map(|folder| {
        let manifest: Manifest = files::read_json(&folder.join("package.json")).ok()?;
        (manifest.name == package).then(|| (folder.to_owned(), manifest))
    })
}

fn check_version(version: &str, row: &Row) -> Result<()> {
    let Row { package, versions, .. } = row;
    let known = VersionReq::parse(versions)?;
    // A preview counts as the release that it leads to.
    let release = Version::parse(version).map(|version| Version::new(version.major, version.minor, version.patch));
    ensure!(
        release.is_ok_and(|release| known.matches(&release)),
        "{package} is at {version}, and Ask knows the versions {versions}. Run `npm install -g {package}` for a newer one or `dexly upgrade` for a newer Ask, or use Code"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{super::row, *};

    #[test]
    fn only_a_version_from_the_tested_one_to_the_next_major_passes() {
        let row = row::by_id("gemini").unwrap();
        for (version, passes) in
            [("0.72.0", true), ("0.90.1-preview.2", true), ("0.71.9", false), ("1.0.0", false), ("next", false)]
        {
            assert_eq!(check_version(version, row).is_ok(), passes, "{version}");
        }
    }
}
