//! Fetches a release's binary. Anyone may own the package's name, so only its signature counts, and nothing of it
//! is installed, unpacked or run before that is verified.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use dexly_base::{
    machine::{
        Machine,
        layout::EXECUTABLE,
        npm::Npm,
        os::NODE_ARCH,
        version::{self, PACKAGE_NAME},
    },
    wire::MIB,
};
use minisign_verify::{PublicKey, Signature};
use semver::Version;
use serde_json::Value;

const FROM_A_CHECKOUT: &str = "To upgrade from a checkout, run `git pull` and `node release/extension/setup.mjs` in it";
/// The most that is unpacked from a tarball. A release is far smaller.
const SIZE_LIMIT: u64 = 256 * MIB as u64;

pub struct Source {
    npm: Npm,
    key: PublicKey,
    /// The package with this system's binary.
    package: String,
    binary: PathBuf,
}

impl Source {
    pub fn new(machine: &Machine) -> Result<Self> {
        let key = version::public_key().with_context(|| {
            format!(
                "this build has no release key, so it could not tell a download from a stranger's. {FROM_A_CHECKOUT}"
            )
        })?;
        Ok(Self {
            key: PublicKey::from_base64(key).context("this build's release key is damaged")?,
            npm: Npm::find(machine)?,
            package: format!("{PACKAGE_NAME}-{}-{NODE_ARCH}", machine.os.node_name()),
            binary: Path::new("package/bin").join(machine.os.executable(EXECUTABLE)),
        })
    }

    /// The version that a channel or version names.
    pub fn resolve(&self, target: &str) -> Result<Version> {
        let found = self.npm.run(&[&"view", &"--json", &"--", &format!("{PACKAGE_NAME}@{target}")])?;
        let found: Value = serde_json::from_str(&found).unwrap_or_default();
        // npm prints one package's manifest, or a list of them.
        let found = found.get(0).unwrap_or(&found);
        let version = found["version"].as_str().and_then(|version| version.parse().ok());
        let version = version.with_context(|| format!("the registry has no {PACKAGE_NAME}@{target}"))?;
        ensure!(found["optionalDependencies"][&self.package].is_string(), foreign(&version, "it has no native dexly"));
        Ok(version)
    }

    /// The binary's bytes, signed for this version and system. `folder` is for the tarball.
    pub fn verified_binary(&self, version: &Version, folder: &Path) -> Result<Vec<u8>> {
        let specifier = format!("{}@{version}", self.package);
        let tarball = self.npm.fetch_tarball(folder, &specifier)?;
        self.verify(&tarball, &specifier).map_err(|cause| foreign(version, &format!("{cause:#}")))
    }

    fn verify(&self, tarball: &Path, specifier: &str) -> Result<Vec<u8>> {
        let mut binary = Vec::new();
        let mut signature = String::new();
        let unpacked = flate2::read::GzDecoder::new(File::open(tarball)?).take(SIZE_LIMIT);
        for entry in tar::Archive::new(unpacked).entries()? {
            let mut entry = entry?;
            if entry.path()? == self.binary {
                entry.read_to_end(&mut binary)?;
            } else if entry.path()? == self.binary.with_added_extension("minisig") {
                entry.read_to_string(&mut signature)?;
            }
        }
        let signature = Signature::decode(&signature).ok().context("it is not signed")?;
        self.key.verify(&binary, &signature, false).ok().context("it is not signed with this build's release key")?;
        // Otherwise an old release, or another system's, could pass for this one.
        ensure!(signature.trusted_comment() == specifier, "its signature is for {}", signature.trusted_comment());
        Ok(binary)
    }
}

fn foreign(version: &Version, cause: &str) -> anyhow::Error {
    anyhow!(
        "{PACKAGE_NAME}@{version} on your npm registry is a foreign package: {cause}. Nothing of it was run. \
         Check `npm config get registry`. {FROM_A_CHECKOUT}"
    )
}
