//! The manifest that tells a browser about the host, and reading and writing it where browsers look.

use std::{collections::BTreeSet, fs, io, path::PathBuf};

use anyhow::{Context, Result, ensure};
use dexly_base::machine::{Machine, files};
use dexly_schema::host;
use serde::{Deserialize, Serialize};

use super::{
    browsers::{Family, Location},
    state::State,
};

/// What to do about a location that `is_refused`.
pub const GIVE_ACCESS: &str = "Give yourself access to it (on macOS, give this terminal Full Disk Access)";

#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub struct Manifest {
    pub name: String,
    pub description: String,
    pub path: PathBuf,
    pub r#type: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed_origins: Vec<String>,
    /// Firefox's list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed_extensions: Vec<String>,
}

impl Manifest {
    pub fn new(machine: &Machine, state: &State, family: Family) -> Self {
        let manifest = Self::for_chromium(state.active.for_browsers(machine), &state.extension_ids);
        match family {
            Family::Chromium => manifest,
            Family::Firefox => Self {
                allowed_origins: Vec::new(),
                allowed_extensions: vec![host::PANEL_ADDON_ID.to_owned()],
                ..manifest
            },
        }
    }

    pub fn for_chromium(path: PathBuf, extension_ids: &BTreeSet<String>) -> Self {
        let mut extra: BTreeSet<_> = extension_ids.iter().map(String::as_str).collect();
        extra.extend(host::PANEL_IDS);
        extra.retain(|id| !host::EXTENSION_IDS.contains(id));
        Self {
            name: host::NAME.to_owned(),
            description: host::DESCRIPTION.to_owned(),
            path,
            r#type: "stdio".to_owned(),
            allowed_origins: host::EXTENSION_IDS.iter().copied().chain(extra).map(origin).collect(),
            allowed_extensions: Vec::new(),
        }
    }

    pub fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(files::without_bom(text))
    }

    pub fn text(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self).context("browsers need a host path that is valid Unicode")? + "\n")
    }

    pub fn extension_ids(&self) -> impl Iterator<Item = String> {
        let ids = self.allowed_origins.iter().filter_map(|origin| extension_id(origin).ok());
        ids.filter(|id| !host::EXTENSION_IDS.contains(&id.as_str()))
    }
}

pub fn origin(extension_id: &str) -> String {
    format!("chrome-extension://{extension_id}/")
}

/// Accepts an id or its origin. One bad origin would make a browser ignore the whole manifest.
pub fn extension_id(text: &str) -> Result<String> {
    let id = text.trim().trim_start_matches("chrome-extension://").trim_end_matches('/');
    ensure!(
        id.len() == 32 && id.bytes().all(|letter| (b'a'..=b'p').contains(&letter)),
        "an extension id is 32 letters from a to p; copy it from chrome://extensions with Developer mode on"
    );
    Ok(id.to_owned())
}

/// As `extension_id`, for an id that is to be removed. A built-in id cannot be.
pub fn added_extension_id(text: &str) -> Result<String> {
    let id = extension_id(text)?;
    ensure!(
        !host::PANEL_IDS.contains(&id.as_str()) && !host::EXTENSION_IDS.contains(&id.as_str()),
        "that id is built in, and always allowed"
    );
    Ok(id)
}

impl Location {
    /// The manifest's text, or the registry key's value.
    pub fn read(&self) -> Option<String> {
        match self {
            Self::File(path) => fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
            Self::RegistryKey(key) => registry::read(key),
        }
    }

    /// The system does not let us read it, so a manifest may be there though `read` gives none.
    pub fn is_refused(&self) -> bool {
        let Self::File(path) = self else { return false };
        fs::File::open(path).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied) && !path.is_dir()
    }

    pub fn write(&self, content: &str) -> Result<()> {
        match self {
            Self::File(path) => files::write(path, content.as_bytes()),
            Self::RegistryKey(key) => registry::write(key, content).with_context(|| format!("cannot write {self}")),
        }
    }

    pub fn remove(&self) -> Result<()> {
        match self {
            Self::File(path) => files::remove(path),
            Self::RegistryKey(key) => registry::remove(key).with_context(|| format!("cannot remove {self}")),
        }
    }

    /// Removes what a killed install left beside the manifest.
    pub fn remove_drafts(&self) {
        if let Self::File(path) = self
            && let Some(folder) = path.parent()
        {
            files::remove_drafts(folder);
        }
    }

    /// What `install` writes here.
    pub fn wanted(&self, machine: &Machine, state: &State) -> Result<String> {
        match self {
            Self::File(_) => Manifest::new(machine, state, self.family()).text(),
            Self::RegistryKey(_) => Ok(self.family().manifest(&machine.layout).display().to_string()),
        }
    }

    /// The program, or on Windows the manifest, that `content` names when that is not in our folder.
    pub fn other_owner(&self, machine: &Machine, content: &str) -> Option<PathBuf> {
        let owner: PathBuf = match self {
            Self::File(_) => {
                let manifest: serde_json::Value = serde_json::from_str(files::without_bom(content)).ok()?;
                manifest["path"].as_str()?.into()
            }
            Self::RegistryKey(_) => content.into(),
        };
        // Only the folder is resolved, since the file is a link that may be damaged.
        let folder = files::real_path(owner.parent().unwrap_or(&owner));
        let is_ours = folder.starts_with(machine.layout.bin()) || folder.starts_with(machine.layout.versions());
        if is_ours { None } else { Some(owner) }
    }
}

#[cfg(windows)]
mod registry {
    use anyhow::Result;
    use windows_registry::CURRENT_USER;

    pub fn read(key: &str) -> Option<String> {
        CURRENT_USER.open(key).and_then(|key| key.get_string("")).ok()
    }

    pub fn write(key: &str, value: &str) -> Result<()> {
        Ok(CURRENT_USER.create(key)?.set_string("", value)?)
    }

    pub fn remove(key: &str) -> Result<()> {
        Ok(CURRENT_USER.remove_tree(key)?)
    }
}

#[cfg(not(windows))]
mod registry {
    use anyhow::{Result, bail};

    pub fn read(_key: &str) -> Option<String> {
        None
    }

    pub fn write(_key: &str, _value: &str) -> Result<()> {
        bail!("only Windows has a registry")
    }

    pub fn remove(_key: &str) -> Result<()> {
        bail!("only Windows has a registry")
    }
}
