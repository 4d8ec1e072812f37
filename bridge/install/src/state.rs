//! `install.json`: what is installed, and what `install` changed outside our folder.

use std::{collections::BTreeSet, fs, io, path::PathBuf};

use anyhow::{Context, Result};
use dexly_base::machine::{Machine, capture::Captured, files, layout::Layout, os::Os};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::browsers::Location;

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub format_version: u64,
    /// The version that the launcher starts.
    pub active: Release,
    /// The version that `rollback` returns to.
    pub previous: Option<Release>,
    /// Extensions allowed besides the built-in ones.
    pub extension_ids: BTreeSet<String>,
    pub captured: Captured,
    pub registrations: Vec<Registration>,
    /// Folders outside ours that `install` made. `uninstall` removes them if they are empty.
    pub created_folders: BTreeSet<PathBuf>,
    /// Fields of a later release, kept through a rollback.
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// A binary that has answered a health request here.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Release {
    #[schemars(with = "String")]
    pub version: semver::Version,
    pub sha256: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Registration {
    pub location: Location,
    /// What another program had there. `uninstall` puts it back.
    pub replaced: Option<String>,
}

impl Release {
    pub fn binary(&self, machine: &Machine) -> PathBuf {
        machine.layout.binary(&self.version.to_string())
    }

    /// What a manifest names.
    pub fn for_browsers(&self, machine: &Machine) -> PathBuf {
        if machine.os == Os::Windows { self.binary(machine) } else { machine.layout.launcher() }
    }
}

/// The state was written by a later release, in a format that this one must not overwrite.
#[derive(Debug, thiserror::Error)]
#[error("it has format {0}, from a newer dexly; run this command with that newer dexly")]
pub struct NewerFormat(u64);

impl State {
    pub fn new(active: Release) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            active,
            previous: None,
            extension_ids: BTreeSet::new(),
            captured: Captured::default(),
            registrations: Vec::new(),
            created_folders: BTreeSet::new(),
            unknown: Map::new(),
        }
    }

    /// `None` when nothing is installed.
    pub fn read(layout: &Layout) -> Result<Option<Self>> {
        let path = layout.state();
        let state = match fs::read_to_string(&path) {
            Ok(text) => Self::parse(&text),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => Err(error.into()),
        };
        state.map(Some).with_context(|| format!("cannot use {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let state: Value = serde_json::from_str(files::without_bom(text))?;
        match state["formatVersion"].as_u64() {
            Some(format) if format > FORMAT_VERSION => Err(NewerFormat(format).into()),
            _ => Ok(serde_json::from_value(state)?),
        }
    }

    pub fn write(&self, layout: &Layout) -> Result<()> {
        files::write(&layout.state(), format!("{}\n", serde_json::to_string_pretty(self)?).as_bytes())
    }

    /// Makes `release` active, and the active one previous.
    pub fn advance(&mut self, release: Release) {
        let old = std::mem::replace(&mut self.active, release);
        if old.version != self.active.version {
            self.previous = Some(old);
        }
    }
}
