//! Any version of Codex's or ACP's schema: from npm, or from a file.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    bundle::Bundle,
    methods,
    npm::{self, Pin},
    protocols::{ACP_UNSTABLE, CODEX_BUNDLE, Family, Protocol, Protocols},
};

impl Family {
    pub fn pin(self, schemas: &Path) -> Result<Pin> {
        Pin::read(&schemas.join(if self == Self::Codex {
            "codex-compatibility.json"
        } else {
            "vendor/acp/source.json"
        }))
    }
}

/// `name` is `codex@VERSION`, `acp@VERSION`, a version of the family `usual`, or the path of a schema.
pub fn load(schemas: &Path, name: &str, usual: Family) -> Result<(Family, Protocol)> {
    if name.ends_with(".json") || Path::new(name).is_file() {
        return from_file(schemas, Path::new(name));
    }
    let (family, version) = match name.split_once('@') {
        Some(("codex", version)) => (Family::Codex, version),
        Some(("acp", version)) => (Family::Acp, version),
        _ => (usual, name),
    };
    // npm would take anything else for a path or an address.
    let is_plain = version.starts_with(|first: char| first.is_ascii_alphanumeric())
        && version.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    const FORMS: &str = "name codex@VERSION, acp@VERSION, or a .json schema; a version may be an npm tag";
    ensure!(is_plain, "`{name}` is no version: {FORMS}");
    let pin = Pin { version: version.to_owned(), ..family.pin(schemas)? };
    if family == Family::Codex {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(format!("codex-{version}.json"));
        fs::write(&path, codex_bundle(&pin).context(FORMS)?)?;
        return from_file(schemas, &path);
    }
    let download = pin.download().context(FORMS)?;
    // The folder `v1` came with the protocol's second version.
    let places = ["schema/v1/schema.json", "schema/schema.json"].map(|place| download.package.join(place));
    let path = places.iter().find(|path| path.is_file());
    from_file(schemas, path.with_context(|| format!("{}@{version} has no schema", pin.package))?)
}

fn from_file(schemas: &Path, path: &Path) -> Result<(Family, Protocol)> {
    let bundle = Bundle::load(path)?;
    let ours = Protocols::load(schemas)?;
    let (family, protocol) = if bundle.definitions.contains_key("ServerRequest") {
        (Family::Codex, Protocol::codex(bundle, ours.codex.list)?)
    } else if !methods::acp(&bundle).is_empty() {
        let beside = path.with_file_name(ACP_UNSTABLE);
        let unstable = if beside.is_file() { beside } else { schemas.join("vendor/acp").join(ACP_UNSTABLE) };
        (Family::Acp, Protocol::acp(bundle, &Bundle::load(&unstable)?, ours.acp.list)?)
    } else {
        bail!("{} has no methods. Name Codex's {CODEX_BUNDLE}, or ACP's schema.json", path.display());
    };
    protocol.reached()?;
    Ok((family, protocol))
}

/// What that Codex says its protocol is.
pub fn codex_bundle(pin: &Pin) -> Result<String> {
    let download = pin.download()?;
    let folder = download.folder.path();
    let mut codex = Command::new("node");
    codex.arg(download.package.join("bin/codex.js"));
    codex.args(["app-server", "generate-json-schema", "--experimental", "--out"]).arg(folder.join("out"));
    npm::run(codex.env("CODEX_HOME", folder)).with_context(|| format!("Codex {} wrote no schema", pin.version))?;
    Ok(fs::read_to_string(folder.join("out").join(CODEX_BUNDLE))?)
}
