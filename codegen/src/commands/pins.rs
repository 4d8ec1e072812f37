//! Computes the digests of OpenCode's binaries from the packages themselves.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use dexly_codegen::{bundle::read_json, npm::Pin};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

/// A package that cannot be downloaded gets no pin, since the old one may be of another version.
pub fn write(schemas: &Path) -> Result<bool> {
    let path = schemas.join("opencode-compatibility.json");
    let (mut file, version): (Value, _) = (read_json(&path)?, Pin::read(&path)?.version);
    let packages: Vec<String> = serde_json::from_value(file["platformPackages"].clone()).context("platformPackages")?;
    let mut digests = Map::new();
    for package in &packages {
        match digest(&Pin { package: package.clone(), version: version.clone() }) {
            Ok(digest) => {
                println!("{digest}  {package}");
                digests.insert(package.clone(), digest.into());
            }
            Err(error) => eprintln!("no pin: {error:#}"),
        }
    }
    anyhow::ensure!(!digests.is_empty(), "no package could be downloaded, so {} is unchanged", path.display());
    let is_complete = digests.len() == packages.len();
    file["sha256"] = digests.into();
    fs::write(&path, format!("{file:#}\n"))?;
    Ok(is_complete)
}

fn digest(pin: &Pin) -> Result<String> {
    let download = pin.download()?;
    let binary =
        download.package.join(if pin.package.contains("windows") { "bin/opencode.exe" } else { "bin/opencode" });
    let bytes = fs::read(binary).with_context(|| format!("{} has no binary", pin.package))?;
    Ok(Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect())
}
