//! Upgrade and rollback. A version becomes active only after it has answered a health request here.

use std::{fmt, fs, path::Path, str::FromStr};

use anyhow::{Context, Result, bail, ensure};
use dexly_schema::bridge::Channel;
use semver::Version;

use super::{
    Progress, exchange, files,
    install::LOCK,
    launcher,
    layout::EXECUTABLE,
    machine::Machine,
    npm::Npm,
    quarantine,
    state::{Release, State},
    version,
};

/// All that is ever put after `@` in an npm specifier.
#[derive(Clone, Debug)]
pub enum Target {
    Channel(Channel),
    Exact(Version),
}

impl FromStr for Target {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let target = text.parse().map(Self::Channel).ok().or_else(|| text.parse().map(Self::Exact).ok());
        target.context("name a channel (latest, beta or canary) or an exact version such as 2.1.0")
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Channel(channel) => channel.fmt(out),
            Self::Exact(version) => version.fmt(out),
        }
    }
}

pub struct Switch {
    pub from: Version,
    pub to: Version,
}

pub fn upgrade(machine: &Machine, target: &Target, progress: Progress<'_>) -> Result<Switch> {
    let (_lock, mut state) = locked_state(machine, progress)?;
    let from = state.active.version.clone();
    let draft = files::draft_folder(&machine.layout.staging())?;
    let fetch = || {
        let name = version::package_name();
        progress(&format!("Downloading {name}@{target}"));
        let package =
            Npm::find(machine)?.install_into(draft.path(), &name, &target.to_string(), &["--ignore-scripts"])?;
        let to = package_version(&package)?;
        match target {
            Target::Exact(named) => ensure!(to == *named, "npm delivered {to} in place of {named}"),
            Target::Channel(_) => {
                ensure!(to >= from, "{target} is {to}, older than yours; `dexly upgrade {to}` installs it anyway")
            }
        }
        if to == from && launcher::is_intact(machine, &state.active) {
            return Ok(state.active.clone());
        }
        progress(&format!("Checking dexly {to}"));
        let binary = native_binary(machine, &package, &to)?;
        quarantine::clear(&binary)?;
        prove(machine, &binary, &to)?;
        let release = Release { version: to, sha256: files::sha256(&binary)? };
        launcher::store(machine, &binary, &release).map(|()| release)
    };
    let release = fetch().map_err(|error| anyhow::anyhow!("{error:#}\ndexly {from} stays active."))?;
    state.advance(release);
    launcher::activate(machine, &state)?;
    Ok(Switch { from, to: state.active.version })
}

/// The version that it leaves becomes the previous one, so a second rollback undoes the first.
pub fn rollback(machine: &Machine, progress: Progress<'_>) -> Result<Switch> {
    let (_lock, mut state) = locked_state(machine, progress)?;
    let previous =
        state.previous.clone().context("there is no previous version; `dexly upgrade VERSION` installs any version")?;
    let (from, to) = (state.active.version.clone(), previous.version.clone());
    ensure!(
        launcher::is_intact(machine, &previous),
        "the copy of {to} is damaged; `dexly upgrade {to}` downloads it again"
    );
    progress(&format!("Checking dexly {to}"));
    prove(machine, &launcher::binary(machine, &previous), &to)?;
    state.advance(previous);
    launcher::activate(machine, &state)?;
    Ok(Switch { from, to })
}

fn locked_state(machine: &Machine, progress: Progress<'_>) -> Result<(fs::File, State)> {
    let read = || {
        let state = State::read(&machine.layout)
            .map_err(|error| anyhow::anyhow!("{error:#}. Run `dexly install` to repair it"))?;
        state.context("the companion is not installed; run `dexly install`")
    };
    // Once before the lock too, because taking it creates our folder.
    read()?;
    Ok((files::lock(&machine.layout, LOCK, progress)?, read()?))
}

fn package_version(package: &Path) -> Result<Version> {
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(package.join("package.json"))?)?;
    manifest["version"].as_str().unwrap_or_default().parse().context("the package has no version")
}

/// From whichever platform package npm chose to put beside the launcher package.
fn native_binary(machine: &Machine, package: &Path, version: &Version) -> Result<std::path::PathBuf> {
    let prefix = format!("{}-{}-", package.display(), machine.os.node_name());
    let platforms = files::entries(package.parent().unwrap_or(package))
        .into_iter()
        .filter(|folder| folder.to_string_lossy().starts_with(&prefix));
    let mut binaries = platforms.map(|folder| folder.join("bin").join(machine.os.executable(EXECUTABLE)));
    let ours = binaries.find(|binary| fs::read(binary).is_ok_and(|bytes| version::is_stamped(&bytes, version)));
    ours.with_context(|| format!("version {version} of the package has no native dexly for this system"))
}

fn prove(machine: &Machine, binary: &Path, version: &Version) -> Result<()> {
    let answered = exchange::health(machine, binary)?.host_version;
    if answered != version.to_string() {
        bail!("the binary of {version} says that it is {answered}");
    }
    Ok(())
}
