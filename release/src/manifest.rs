//! `companion-release.json`.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

const PATH: &str = "release/companion-release.json";

/// The one source of the package's name, versions and key.
#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Manifest {
    pub package_name: String,
    #[schemars(with = "String")]
    pub version: Version,
    /// The oldest host that clients should accept.
    #[schemars(with = "String")]
    pub minimum_version: Version,
    /// The host that clients should offer to update to.
    #[schemars(with = "String")]
    pub recommended_version: Version,
    /// The minisign key that `dexly upgrade` verifies downloads with. A build without one refuses to upgrade.
    pub public_key: Option<String>,
}

pub fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path)
        .with_context(|| format!("cannot read {}; run this at the top of the checkout", path.display()))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(read_text(path)?.trim_start_matches('\u{feff}'))
        .with_context(|| format!("cannot use {}", path.display()))
}

impl Manifest {
    pub fn read(root: &Path) -> Result<Self> {
        read_json::<Self>(&root.join(PATH))?.validated()
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        Ok(fs::write(root.join(PATH), serde_json::to_string_pretty(self)? + "\n")?)
    }

    pub fn with_version(self, version: Version) -> Result<Self> {
        let recommended_version = if version.pre.is_empty() { version.clone() } else { self.recommended_version };
        Self { version, recommended_version, ..self }.validated()
    }

    fn validated(self) -> Result<Self> {
        let Self { version, minimum_version: minimum, recommended_version: recommended, .. } = &self;
        ensure!(version.build.is_empty(), "npm drops build metadata; leave out `+{}`", version.build);
        ensure!(
            minimum <= recommended && recommended <= version,
            "{PATH} needs minimumVersion ({minimum}) ≤ recommendedVersion ({recommended}) ≤ version ({version})"
        );
        if let Some(key) = &self.public_key {
            minisign::PublicKey::from_base64(key).with_context(|| format!("publicKey in {PATH} is no minisign key"))?;
        }
        Ok(self)
    }
}
