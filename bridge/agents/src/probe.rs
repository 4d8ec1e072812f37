//! Asks a program for its version, once for each state of its file. `opencode --version` takes seconds.

use std::{
    fs,
    path::PathBuf,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{Machine, Probing, files},
    privacy,
    process::{self, Output, TimedOut},
};
use serde::{Deserialize, Serialize};

use super::program::Program;

const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Until a program that hung is asked again, by anything but a connect.
const HANG_MEMORY: Duration = Duration::from_secs(10 * 60);

/// The program may be fine.
#[derive(Debug, thiserror::Error)]
pub enum NoAnswer {
    #[error("{0}. Connecting asks it again")]
    Hung(TimedOut),
    #[error("it has not been asked yet. A health request asks it")]
    NotAsked,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Known {
    identity: String,
    version: Option<String>,
    hung_at: Option<SystemTime>,
}

pub fn version(machine: &Machine, program: &Program) -> Result<String> {
    let entry = Entry::of(machine, program, "")?;
    if let Some(version) = entry.read().and_then(|known| known.version) {
        return Ok(version);
    }
    let version = ask(machine, program)?;
    entry.write(Known { version: Some(version.clone()), ..Known::default() });
    Ok(version)
}

/// For a program that is used whatever it says, so that even its silence is worth remembering.
pub fn version_or_none(machine: &Machine, program: &Program) -> Option<String> {
    let entry = Entry::of(machine, program, "").ok()?;
    if let Some(known) = entry.read() {
        return known.version;
    }
    let version = ask(machine, program);
    if !matches!(version.as_ref().map_err(anyhow::Error::downcast_ref), Err(Some(NoAnswer::NotAsked))) {
        entry.write(Known { version: version.as_ref().ok().cloned(), ..Known::default() });
    }
    version.ok()
}

pub fn ask(machine: &Machine, program: &Program) -> Result<String> {
    let what = format!("`{} --version`", program.path.display());
    let stdout = run(machine, program, "--version", TIME_LIMIT)?.success(&what)?;
    parse(&privacy::without_escapes(&stdout)).with_context(|| format!("{what} printed no version"))
}

/// Runs the program with one argument, as far as `machine.probing` allows, and remembers a hang.
pub fn run(machine: &Machine, program: &Program, argument: &str, limit: Duration) -> Result<Output> {
    let entry = Entry { is_shim: false, ..Entry::of(machine, program, argument)? };
    let hung_at = entry.read().and_then(|known| known.hung_at);
    let hung_lately = hung_at.and_then(|time| time.elapsed().ok()).is_some_and(|age| age < HANG_MEMORY);
    match machine.probing {
        Probing::Never | Probing::UnlessItHung if hung_lately => {
            return Err(NoAnswer::Hung(TimedOut { program: program.path.display().to_string(), limit }).into());
        }
        Probing::Never => {
            machine.has_spared_a_probe.store(true, Relaxed);
            return Err(NoAnswer::NotAsked.into());
        }
        Probing::UnlessItHung | Probing::Always => {}
    }
    match process::run(&program.launch(machine).args([argument]), limit).map_err(anyhow::Error::downcast) {
        Ok(output) => {
            if hung_at.is_some() {
                entry.write(Known::default());
            }
            Ok(output)
        }
        Err(Ok(timed_out)) => {
            entry.write(Known { hung_at: Some(SystemTime::now()), ..Known::default() });
            Err(NoAnswer::Hung(timed_out).into())
        }
        Err(Err(error)) => Err(error),
    }
}

/// The version that ends the last line to end in one: `codex-cli 0.147.0`, `v22.19.0`, `2026.05.24-abc1234`.
fn parse(output: &str) -> Option<String> {
    let is_version = |word: &&str| {
        let numbers: Vec<_> = word.split(['-', '+']).next().unwrap_or_default().split('.').collect();
        word.len() <= 64 && numbers.len() == 3 && numbers.iter().all(|number| number.parse::<u64>().is_ok())
    };
    let last_words = output.lines().rev().filter_map(|line| line.split_whitespace().next_back());
    last_words.map(|word| word.trim_start_matches('v')).find(is_version).map(str::to_owned)
}

/// One small file for each program and subject, so that hosts side by side need no lock.
struct Entry {
    path: PathBuf,
    identity: String,
    /// A version manager's shim stays the same when the program behind it changes.
    is_shim: bool,
}

impl Entry {
    fn of(machine: &Machine, program: &Program, subject: &str) -> Result<Self> {
        let metadata = program.path.metadata().with_context(|| format!("cannot read {}", program.path.display()))?;
        // npm gives every file the same modification time, so that alone would not tell two versions apart.
        #[cfg(unix)]
        let file = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(windows)]
        let file = metadata.created().ok();
        let identity = format!("{file:?} {} {:?} {:?}", metadata.len(), metadata.modified().ok(), program.interpreter);
        let name = files::short_digest(&[program.path.as_os_str().as_encoded_bytes(), subject.as_bytes()].concat());
        let is_shim = program.path.parent().is_some_and(|folder| {
            folder.ends_with("shims") || folder == machine.folder("VOLTA_HOME", ".volta").join("bin")
        });
        Ok(Self { path: machine.layout.cached_version(&name), identity, is_shim })
    }

    fn read(&self) -> Option<Known> {
        if self.is_shim {
            return None;
        }
        serde_json::from_slice::<Known>(&fs::read(&self.path).ok()?)
            .ok()
            .filter(|known| known.identity == self.identity)
    }

    /// A cache that cannot be written only costs time.
    fn write(&self, known: Known) {
        if self.is_shim {
            return;
        }
        let known = Known { identity: self.identity.clone(), ..known };
        drop(files::write(&self.path, &serde_json::to_vec(&known).expect("it has only string keys")));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_are_read_from_each_agents_output() {
        for (output, expected) in [
            ("codex-cli 0.147.0\r\n", Some("0.147.0")),
            ("update 9.9.9 is out\n0.1.0-rc.8\n\n", Some("0.1.0-rc.8")),
            ("v22.19.0\n", Some("22.19.0")),
            ("2026.05.24-10-11-12-abc1234\n", Some("2026.05.24-10-11-12-abc1234")),
            ("usage: 1.2\n", None),
        ] {
            assert_eq!(super::parse(output).as_deref(), expected);
        }
    }
}
