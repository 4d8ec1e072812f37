//! Upgrade and rollback. A version becomes active only after it has answered a health request here.

use std::{fmt, fs, path::Path, str::FromStr};

use anyhow::{Context, Result, bail, ensure};
use dexly_base::machine::{
    Machine, Progress, files,
    layout::{EXECUTABLE, LOCK},
    quarantine,
    version::PACKAGE_NAME,
};
use dexly_schema::bridge::Channel;
use semver::Version;

use super::{
    download::Source,
    exchange, launcher, panel,
    state::{Release, State},
    system_wide,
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
        if let Ok(channel) = text.parse() {
            return Ok(Self::Channel(channel));
        }
        let version = text.parse().ok();
        version.map(Self::Exact).context("name a channel (latest, beta or canary) or an exact version such as 2.1.0")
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
    pub panel: panel::PanelStatus,
}

pub fn upgrade(machine: &Machine, target: &Target, progress: Progress<'_>) -> Result<Switch> {
    ensure!(
        !system_wide::is_this_process(machine),
        "this dexly is the system's. Ask your administrator to run `dexly install --system` with a newer one"
    );
    let (_lock, mut state) = locked_state(machine, progress)?;
    let from = state.active.version.clone();
    let draft = files::draft_folder(&machine.layout.staging())?;
    let release = fetch(machine, target, &state.active, draft.path(), progress)
        .map_err(|error| anyhow::anyhow!("{error:#}\ndexly {from} stays active."))?;
    state.advance(release);
    launcher::activate(machine, &state)?;
    let panel = panel::run_in_active_version(machine, &state, panel::Task::Write);
    Ok(Switch { from, to: state.active.version, panel })
}

/// Downloads the target into `draft`, verifies it, runs it and stores it, unless it is the active release.
fn fetch(
    machine: &Machine,
    target: &Target,
    active: &Release,
    draft: &Path,
    progress: Progress<'_>,
) -> Result<Release> {
    let source = Source::new(machine)?;
    progress(&format!("Looking for {PACKAGE_NAME}@{target}"));
    let version = source.resolve(&target.to_string())?;
    if let Target::Exact(named) = target {
        ensure!(version == *named, "npm delivered {version} in place of {named}");
    }
    if version == active.version && launcher::is_intact(machine, active) {
        return Ok(active.clone());
    }
    progress(&format!("Downloading {PACKAGE_NAME}@{version}"));
    let bytes = source.verified_binary(&version, draft)?;
    // This follows the verification, so that its advice is given for no package that would then be refused.
    ensure!(
        version >= active.version || matches!(target, Target::Exact(_)),
        "{target} is {version}, older than yours; `dexly upgrade {version}` installs it anyway"
    );
    progress(&format!("Checking dexly {version}"));
    let binary = draft.join(machine.os.executable(EXECUTABLE));
    files::write_executable(&binary, bytes.as_slice())?;
    quarantine::clear(&binary)?;
    prove(machine, &binary, &version)?;
    let release = Release { version, sha256: files::sha256(&binary)? };
    launcher::store(machine, &binary, &release)?;
    Ok(release)
}

/// The version that it leaves becomes the previous one, so a second rollback undoes the first.
pub fn rollback(machine: &Machine, progress: Progress<'_>) -> Result<Switch> {
    let (_lock, mut state) = locked_state(machine, progress)?;
    let previous = state.previous.clone().context("there is no previous version; install the one that you want")?;
    let from = state.active.version.clone();
    let to = previous.version.clone();
    ensure!(
        launcher::is_intact(machine, &previous),
        "the copy of {to} is damaged; `dexly upgrade {to}` downloads it again"
    );
    progress(&format!("Checking dexly {to}"));
    prove(machine, &previous.binary(machine), &to)?;
    state.advance(previous);
    launcher::activate(machine, &state)?;
    Ok(Switch { from, to, panel: panel::run_in_active_version(machine, &state, panel::Task::Write) })
}

fn locked_state(machine: &Machine, progress: Progress<'_>) -> Result<(fs::File, State)> {
    let read = || {
        let state = State::read(&machine.layout)
            .map_err(|error| anyhow::anyhow!("{error:#}. Run `dexly install` to repair it"))?;
        state.context("the companion is not installed; run `dexly install`")
    };
    // Once before the lock too, because taking it creates our folder.
    read()?;
    let lock = files::lock(&machine.layout, LOCK, progress)?;
    Ok((lock, read()?))
}

fn prove(machine: &Machine, binary: &Path, version: &Version) -> Result<()> {
    let answered = exchange::health(machine, binary)?.host_version;
    if answered != version.to_string() {
        bail!("the binary of {version} says that it is {answered}");
    }
    Ok(())
}
