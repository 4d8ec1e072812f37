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
    pub panel: panel::Found,
}

pub fn upgrade(machine: &Machine, target: &Target, progress: Progress<'_>) -> Result<Switch> {
    ensure!(
        !system_wide::is_this_process(machine),
        "this dexly is the system's. Ask your administrator to run `dexly install --system` with a newer one"
    );
    let (_lock, mut state) = locked_state(machine, progress)?;
    let from = state.active.version.clone();
    let draft = files::draft_folder(&machine.layout.staging())?;
    let fetch = || {
        let source = Source::new(machine)?;
        progress(&format!("Looking for {PACKAGE_NAME}@{target}"));
        let to = source.resolve(&target.to_string())?;
        if let Target::Exact(named) = target {
            ensure!(to == *named, "npm delivered {to} in place of {named}");
        }
        if to == from && launcher::is_intact(machine, &state.active) {
            return Ok(state.active.clone());
        }
        progress(&format!("Downloading {PACKAGE_NAME}@{to}"));
        let bytes = source.verified_binary(&to, draft.path())?;
        // Only now, so that this advice is given for no package that would then be refused.
        ensure!(
            to >= from || matches!(target, Target::Exact(_)),
            "{target} is {to}, older than yours; `dexly upgrade {to}` installs it anyway"
        );
        progress(&format!("Checking dexly {to}"));
        let binary = draft.path().join(machine.os.executable(EXECUTABLE));
        files::write_executable(&binary, bytes.as_slice())?;
        quarantine::clear(&binary)?;
        prove(machine, &binary, &to)?;
        let release = Release { version: to, sha256: files::sha256(&binary)? };
        launcher::store(machine, &binary, &release).map(|()| release)
    };
    let release = fetch().map_err(|error| anyhow::anyhow!("{error:#}\ndexly {from} stays active."))?;
    state.advance(release);
    launcher::activate(machine, &state)?;
    Ok(Switch { from, panel: panel::of_active(machine, &state, panel::Task::Write), to: state.active.version })
}

/// The version that it leaves becomes the previous one, so a second rollback undoes the first.
pub fn rollback(machine: &Machine, progress: Progress<'_>) -> Result<Switch> {
    let (_lock, mut state) = locked_state(machine, progress)?;
    let previous = state.previous.clone().context("there is no previous version; install the one that you want")?;
    let (from, to) = (state.active.version.clone(), previous.version.clone());
    ensure!(
        launcher::is_intact(machine, &previous),
        "the copy of {to} is damaged; `dexly upgrade {to}` downloads it again"
    );
    progress(&format!("Checking dexly {to}"));
    prove(machine, &previous.binary(machine), &to)?;
    state.advance(previous);
    launcher::activate(machine, &state)?;
    Ok(Switch { from, to, panel: panel::of_active(machine, &state, panel::Task::Write) })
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

fn prove(machine: &Machine, binary: &Path, version: &Version) -> Result<()> {
    let answered = exchange::health(machine, binary)?.host_version;
    if answered != version.to_string() {
        bail!("the binary of {version} says that it is {answered}");
    }
    Ok(())
}
