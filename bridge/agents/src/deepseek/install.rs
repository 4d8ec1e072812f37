//! Installs the pinned DeepSeek Harness, and proves that it boots.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use dexly_base::machine::{Machine, Progress, files, npm::Npm, quarantine};
use dexly_schema::compatibility::deepseek as pin;
use serde_json::Value;

use super::{
    boot::prove_boot,
    start::{self, entry_script, suitable_node},
};
use crate::install::{build_managed, managed_folder, prove_version};

/// How often missing peer dependencies are added, since those have peer dependencies of their own.
const PEER_ROUNDS: usize = 8;

pub fn install(machine: &Machine, progress: Progress<'_>) -> Result<()> {
    let node = suitable_node(machine)?;
    let prove = |folder: &Path, scratch: &Path| {
        progress("Checking that DeepSeek Harness boots");
        let script = entry_script(&folder.join("node_modules").join(pin::PACKAGE))
            .context("the package has no `dsh` program")?;
        let program = start::program(machine, &script)?;
        prove_version(machine, &pin::FACTS, &program)?;
        prove_boot(machine, &program, scratch)
    };
    let existing = managed_folder(machine, &pin::FACTS);
    if existing.exists()
        && let Some(parent) = existing.parent()
        && prove(&existing, files::draft_folder(parent)?.path()).is_ok()
    {
        return Ok(());
    }
    let npm = Npm::with_node(machine, &node.path)?;
    build_managed(machine, &pin::FACTS, |folder| {
        progress(&format!("Downloading {}@{}; this takes a few minutes", pin::PACKAGE, pin::VERSION));
        let publish_times = npm.run(&[&"view", &pin::PACKAGE, &"time", &"--json"])?;
        let cutoff = release_day_end(&publish_times).map(|time| format!("--before={time}"));
        // npm's own resolution of the harness's peers had not finished after 15 minutes, so they are added by name.
        let mut options = vec!["--legacy-peer-deps"];
        options.extend(cutoff.as_deref());
        npm.install_into(folder, pin::PACKAGE, pin::VERSION, &options)?;
        for _ in 0..PEER_ROUNDS {
            let lock_file = serde_json::from_slice(&fs::read(folder.join("package-lock.json"))?)?;
            let peers = missing_peers(&lock_file);
            if peers.is_empty() {
                break;
            }
            progress(&format!("Downloading {} more packages that it needs", peers.len()));
            npm.add(folder, &peers, &options)?;
        }
        quarantine::clear(folder)?;
        prove(folder, &folder.with_file_name("boot"))
    })
}

/// The harness's version ranges admit later packages that it cannot boot with. Resolving them as of the
/// day of its release gives the set that it was released with.
fn release_day_end(publish_times: &str) -> Option<String> {
    let times: Value = serde_json::from_str(publish_times).ok()?;
    let (day, _time) = times[pin::VERSION].as_str()?.split_once('T')?;
    Some(format!("{day}T23:59:59Z"))
}

/// A specifier for each required peer that the lock file lacks.
fn missing_peers(lock: &Value) -> Vec<String> {
    let mut missing = BTreeMap::new();
    for package in lock["packages"].as_object().into_iter().flat_map(|packages| packages.values()) {
        for (name, range) in package["peerDependencies"].as_object().into_iter().flatten() {
            let is_optional = package["peerDependenciesMeta"][name]["optional"] == true;
            let is_installed = lock["packages"].get(format!("node_modules/{name}")).is_some();
            if !is_optional && !is_installed {
                missing.insert(name, format!("{name}@{}", range.as_str().unwrap_or("*")));
            }
        }
    }
    missing.into_values().collect()
}
