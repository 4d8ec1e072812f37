//! The side panel, which each binary carries and writes into our folder.
//!
//! An upgrade is run by the earlier binary, so the active one is always asked to do the writing.

use std::{
    fs,
    io::{self, Cursor, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, ensure};
use dexly_base::{
    machine::{HOME_VARIABLE, Machine, files, layout::Layout},
    process,
};
use flate2::read::GzDecoder;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::state::State;

/// The hidden subcommand that calls `write` or `is_current`.
pub const COMMAND: &str = "panel";
/// Its exit code when the folders are not as they should be.
pub const STALE: u8 = 3;
pub const HOW_TO_GET: &str = "With Node installed, run `node release/extension/setup.mjs` in the checkout.";
/// Every panel of ours has this file, which tells it from someone else's folder of the same name.
const MARK: &str = "DEXLY-NOTICES.txt";
/// A Snap's file picker gives Firefox only the file that was chosen, and not its folder. Only Linux has Snaps.
pub const HAS_FIREFOX_ZIP: bool = cfg!(target_os = "linux");
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// The name and the gzipped content of each file of one browser's panel.
pub type Build = &'static [(&'static str, &'static [u8])];

/// Both are empty in a binary that was built without the panel.
pub struct Builds {
    pub chromium: Build,
    pub firefox: Build,
}

impl Builds {
    pub fn are_present(&self) -> bool {
        !self.chromium.is_empty() && !self.firefox.is_empty()
    }
}

pub enum Task {
    Write,
    Check,
}

pub enum PanelStatus {
    Current,
    Stale {
        /// What the active version has said, word for word, or why it did not run. It may be empty.
        cause: String,
    },
    NotBuilt,
}

impl PanelStatus {
    pub fn is_stale(&self) -> bool {
        matches!(self, Self::Stale { .. })
    }
}

pub fn run_in_active_version(machine: &Machine, state: &State, task: Task) -> PanelStatus {
    let arguments: &[&str] = match task {
        Task::Write => &[COMMAND],
        Task::Check => &[COMMAND, "--check"],
    };
    let launch = machine.launch(&state.active.binary(machine)).env(HOME_VARIABLE, &machine.layout.root).args(arguments);
    let output = match process::run(&launch, TIME_LIMIT) {
        Ok(output) => output,
        Err(error) => return PanelStatus::Stale { cause: format!("{error:#}") },
    };
    match output.status.code() {
        Some(0) => PanelStatus::Current,
        Some(code) if code != i32::from(STALE) => PanelStatus::NotBuilt,
        _ => PanelStatus::Stale { cause: output.stderr.trim().to_owned() },
    }
}

pub fn firefox_zip(layout: &Layout) -> PathBuf {
    layout.firefox_panel().with_added_extension("zip")
}

pub fn is_current(layout: &Layout, builds: &Builds) -> bool {
    holds(&layout.chromium_panel(), builds.chromium)
        && holds(&layout.firefox_panel(), builds.firefox)
        && (!HAS_FIREFOX_ZIP || zipped(builds.firefox).is_ok_and(|zip| has_content(&firefox_zip(layout), &zip)))
}

pub fn write(layout: &Layout, builds: &Builds) -> Result<()> {
    write_build(layout, &layout.chromium_panel(), builds.chromium)?;
    write_build(layout, &layout.firefox_panel(), builds.firefox)?;
    if HAS_FIREFOX_ZIP {
        write_zip(&firefox_zip(layout), builds.firefox)?;
    }
    Ok(())
}

fn write_zip(path: &Path, build: Build) -> Result<()> {
    let zip = zipped(build)?;
    if has_content(path, &zip) { Ok(()) } else { files::write(path, &zip) }
}

/// The same build always gives the same bytes.
fn zipped(build: Build) -> Result<Vec<u8>> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in build {
        zip.start_file(*name, options)?;
        zip.write_all(&unpacked(bytes)?)?;
    }
    Ok(zip.finish()?.into_inner())
}

/// The folder changes in one step, since a browser may be reading it.
fn write_build(layout: &Layout, folder: &Path, build: Build) -> Result<()> {
    if holds(folder, build) {
        return Ok(());
    }
    ensure!(is_ours(folder) || files::entries(folder).is_empty(), "{} is not ours", folder.display());
    let draft = files::draft_folder(&layout.staging())?;
    let new = draft.path().join("panel");
    for (name, bytes) in build {
        files::write(&new.join(name), &unpacked(bytes)?)?;
    }
    files::replace_folder(&new, folder)
}

pub fn is_ours(folder: &Path) -> bool {
    folder.join(MARK).is_file()
}

fn holds(folder: &Path, build: Build) -> bool {
    build.iter().all(|(name, bytes)| unpacked(bytes).is_ok_and(|wanted| has_content(&folder.join(name), &wanted)))
}

fn has_content(file: &Path, wanted: &[u8]) -> bool {
    fs::read(file).is_ok_and(|found| found == wanted)
}

fn unpacked(gzipped: &[u8]) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    GzDecoder::new(gzipped).read_to_end(&mut content)?;
    Ok(content)
}
