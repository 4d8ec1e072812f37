//! Computes the digests of OpenCode's binaries from the packages themselves.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use dexly_codegen::{bundle::read_json, interrupt, npm::Pin};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::files::{self, DerivedFile};

pub const OPENCODE_FILE: &str = "opencode-compatibility.json";

/// Digests the pinned version again. Returns whether every package has one.
pub fn write(schemas: &Path) -> Result<bool> {
    let path = schemas.join(OPENCODE_FILE);
    let mut compatibility: Value = read_json(&path)?;
    let missing = fill(&mut compatibility, &Pin::read(&path)?.version)?;
    files::update(&[DerivedFile::new(path, format!("{compatibility:#}\n"))], false)?;
    Ok(missing.is_empty())
}

/// Returns the packages that could not be downloaded. They get no digest, since an old one may be of another version.
pub fn fill(compatibility: &mut Value, version: &str) -> Result<Vec<String>> {
    let packages: Vec<String> =
        serde_json::from_value(compatibility["platformPackages"].clone()).context("platformPackages")?;
    let mut digests = Map::new();
    let mut missing = Vec::new();
    for package in packages {
        match digest(&Pin { package: package.clone(), version: version.to_owned() }) {
            Ok(digest) => {
                println!("{digest}  {package}");
                digests.insert(package, digest.into());
            }
            Err(error) => {
                interrupt::check()?;
                eprintln!("no digest: {error:#}");
                missing.push(package);
            }
        }
    }
    ensure!(!digests.is_empty(), "no package of OpenCode {version} could be downloaded, so nothing has changed");
    compatibility["sha256"] = digests.into();
    Ok(missing)
}

fn digest(pin: &Pin) -> Result<String> {
    let download = pin.download()?;
    let binary =
        download.package.join(if pin.package.contains("windows") { "bin/opencode.exe" } else { "bin/opencode" });
    let bytes = fs::read(binary).with_context(|| format!("{} has no binary", pin.package))?;
    Ok(sha256(&bytes))
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
