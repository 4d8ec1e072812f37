//! Asks a program for its version, once for each state of its file. `opencode --version` takes seconds.

use std::{
    fs,
    path::PathBuf,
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
/// The longest word that is taken for a version.
const VERSION_LENGTH_LIMIT: usize = 64;

/// The program has neither answered nor failed, so it may be fine.
#[derive(Debug, thiserror::Error)]
pub enum NoAnswer {
    #[error("{0}. Connecting asks it again")]
    Hung(TimedOut),
    #[error("it has not been asked yet. A health request asks it")]
    NotAsked,
}

pub fn was_not_asked(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(NoAnswer::NotAsked))
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Remembered {
    identity: String,
    version: Option<String>,
    mentions_acp: Option<bool>,
    hung_at: Option<SystemTime>,
}

pub fn version(machine: &Machine, program: &Program) -> Result<String> {
    let cache = CacheFile::for_version(machine, program)?;
    if let Some(version) = cache.read().and_then(|remembered| remembered.version) {
        return Ok(version);
    }
    let version = ask(machine, program)?;
    cache.write(Remembered { version: Some(version.clone()), ..Remembered::default() });
    Ok(version)
}

/// For a program that is used whatever it says, so that even its silence is worth remembering.
/// The only error is `NoAnswer::NotAsked`.
pub fn optional_version(machine: &Machine, program: &Program) -> Result<Option<String>, NoAnswer> {
    let Ok(cache) = CacheFile::for_version(machine, program) else { return Ok(None) };
    if let Some(remembered) = cache.read() {
        return Ok(remembered.version);
    }
    let version = match ask(machine, program) {
        Ok(version) => Some(version),
        Err(error) if was_not_asked(&error) => return Err(NoAnswer::NotAsked),
        Err(_) => None,
    };
    cache.write(Remembered { version: version.clone(), ..Remembered::default() });
    Ok(version)
}

/// As `optional_version`, where a program that was not asked counts as silent.
pub fn version_or_none(machine: &Machine, program: &Program) -> Option<String> {
    optional_version(machine, program).ok().flatten()
}

/// Whether its help speaks of ACP, which tells an agent from an unrelated program of the same name.
pub fn mentions_acp(machine: &Machine, program: &Program) -> Result<bool, NoAnswer> {
    let Ok(cache) = CacheFile::new(machine, program, "acp") else { return Ok(false) };
    if let Some(is_mentioned) = cache.read().and_then(|remembered| remembered.mentions_acp) {
        return Ok(is_mentioned);
    }
    let help = match run(machine, program, "--help", TIME_LIMIT).map_err(anyhow::Error::downcast) {
        Ok(output) => privacy::without_escapes(&output.stdout).to_string(),
        Err(Ok(no_answer)) => return Err(no_answer),
        Err(Err(_cannot_start)) => String::new(),
    };
    let is_mentioned = help.split(|character: char| !character.is_alphanumeric()).any(|word| word == "acp");
    cache.write(Remembered { mentions_acp: Some(is_mentioned), ..Remembered::default() });
    Ok(is_mentioned)
}

/// Asks even if a version is remembered.
pub fn ask(machine: &Machine, program: &Program) -> Result<String> {
    let what = format!("`{} --version`", program.path.display());
    let stdout = run(machine, program, "--version", TIME_LIMIT)?.success(&what)?;
    parse(&privacy::without_escapes(&stdout)).with_context(|| format!("{what} printed no version"))
}

/// Runs the program with one argument, as far as `machine.probing` allows, and remembers a hang.
pub fn run(machine: &Machine, program: &Program, argument: &str, limit: Duration) -> Result<Output> {
    let cache = CacheFile::new(machine, program, argument)?;
    let hung_at = cache.read().and_then(|remembered| remembered.hung_at);
    let hung_lately = hung_at.and_then(|time| time.elapsed().ok()).is_some_and(|age| age < HANG_MEMORY);
    match machine.probing {
        Probing::Never | Probing::UnlessItHung if hung_lately => {
            return Err(NoAnswer::Hung(TimedOut { program: program.path.display().to_string(), limit }).into());
        }
        Probing::Never => return Err(NoAnswer::NotAsked.into()),
        Probing::UnlessItHung | Probing::Always => {}
    }
    match process::run(&program.launch(machine).args([argument]), limit) {
        Ok(output) => {
            if hung_at.is_some() {
                cache.write(Remembered::default());
            }
            Ok(output)
        }
        Err(error) => {
            let timed_out = error.downcast::<TimedOut>()?;
            cache.write(Remembered { hung_at: Some(SystemTime::now()), ..Remembered::default() });
            Err(NoAnswer::Hung(timed_out).into())
        }
    }
}

/// The version that ends the last line to end in one: `codex-cli 0.147.0`, `v22.19.0`, `2026.05.24-abc1234`.
fn parse(output: &str) -> Option<String> {
    let last_words = output.lines().rev().filter_map(|line| line.split_whitespace().next_back());
    last_words.map(|word| word.trim_start_matches('v')).find(|word| is_version(word)).map(str::to_owned)
}

fn is_version(word: &str) -> bool {
    let before_suffix = word.split(['-', '+']).next().unwrap_or_default();
    let numbers: Vec<_> = before_suffix.split('.').collect();
    word.len() <= VERSION_LENGTH_LIMIT
        && numbers.len() == 3
        && numbers.iter().all(|number| number.parse::<u64>().is_ok())
}

/// One small file for each program and subject, so that hosts side by side need no lock.
struct CacheFile {
    path: PathBuf,
    /// Changes whenever the program's file does.
    identity: String,
    is_disabled: bool,
}

impl CacheFile {
    /// A version manager's shim stays the same when the program behind it changes, so its version is not remembered.
    fn for_version(machine: &Machine, program: &Program) -> Result<Self> {
        let volta_shims = machine.folder("VOLTA_HOME", ".volta").join("bin");
        let is_shim = program.path.parent().is_some_and(|folder| folder.ends_with("shims") || folder == volta_shims);
        Ok(Self { is_disabled: is_shim, ..Self::new(machine, program, "")? })
    }

    fn new(machine: &Machine, program: &Program, subject: &str) -> Result<Self> {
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
        Ok(Self { path: machine.layout.cached_version(&name), identity, is_disabled: false })
    }

    fn read(&self) -> Option<Remembered> {
        if self.is_disabled {
            return None;
        }
        let remembered: Remembered = serde_json::from_slice(&fs::read(&self.path).ok()?).ok()?;
        (remembered.identity == self.identity).then_some(remembered)
    }

    /// A cache that cannot be written only costs time.
    fn write(&self, remembered: Remembered) {
        if self.is_disabled {
            return;
        }
        let remembered = Remembered { identity: self.identity.clone(), ..remembered };
        drop(files::write(&self.path, &serde_json::to_vec(&remembered).expect("it has only string keys")));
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
