//! The release key, and the signatures that `dexly upgrade` verifies.

use std::{
    fs::{self, File},
    io::Write,
    path::{self, Path},
};

use anyhow::{Context, Result, ensure};
use minisign::{KeyAlgorithm, KeyPair, PublicKey, SecretKey, SecretKeyBox};

use crate::manifest::Manifest;

/// Writes a new private key to `file`, and its public key into the manifest.
pub fn generate(root: &Path, mut manifest: Manifest, file: &Path) -> Result<()> {
    ensure!(
        manifest.public_key.is_none(),
        "the release manifest has a key, and installed copies accept no other. To replace it, set publicKey to null first"
    );
    let folder = path::absolute(file)?.parent().context("name a file for the key")?.canonicalize();
    let folder = folder.with_context(|| format!("the folder of {} does not exist", file.display()))?;
    ensure!(!folder.starts_with(root.canonicalize()?), "keep the private key outside the checkout");

    let KeyPair { pk, sk } = KeyPair::generate_unencrypted_keypair(KeyAlgorithm::Ed25519)?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut out =
        options.write(true).create_new(true).open(file).with_context(|| format!("cannot create {}", file.display()))?;
    out.write_all(sk.to_box(None)?.into_string().as_bytes())?;
    out.sync_all()?;
    manifest.public_key = Some(pk.to_base64());
    manifest.write(root)
}

pub struct Signer(SecretKey);

impl Signer {
    /// Fails unless `file` is the private half of the manifest's key.
    pub fn read(file: &Path, manifest: &Manifest) -> Result<Self> {
        let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        let key = SecretKeyBox::from_string(text.trim_start_matches('\u{feff}'))?.into_unencrypted_secret_key();
        let key = key.with_context(|| format!("{} is no minisign key without a password", file.display()))?;
        ensure!(
            manifest.public_key == Some(PublicKey::from_secret_key(&key)?.to_base64()),
            "{} is not the key of the release manifest's publicKey",
            file.display()
        );
        Ok(Self(key))
    }

    /// `specifier`, the platform's package and its version, is signed too.
    pub fn sign(&self, binary: &Path, specifier: &str) -> Result<String> {
        Ok(minisign::sign(None, &self.0, File::open(binary)?, Some(specifier), None)?.into_string())
    }
}
