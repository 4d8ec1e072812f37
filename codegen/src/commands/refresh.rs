//! Rewrites the vendored schemas from the pinned packages.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};
use dexly_codegen::protocols::CODEX_BUNDLE;

use super::{
    npm::{self, Pin},
    update,
};

pub fn refresh(schemas: &Path, check: bool) -> Result<bool> {
    let vendor = schemas.join("vendor");
    let codex = codex_bundle(&Pin::read(&schemas.join("codex-compatibility.json"))?)?;
    let acp = Pin::read(&vendor.join("acp/source.json"))?.download()?;
    let mut is_current = update(&vendor.join("codex").join(CODEX_BUNDLE), &codex, check)?;
    for (source, name) in [("schema/v1", "schema.json"), ("schema/v1", "schema.unstable.json"), (".", "LICENSE")] {
        let text = fs::read_to_string(acp.package.join(source).join(name))
            .with_context(|| format!("the ACP package has no {source}/{name}"))?;
        is_current &= update(&vendor.join("acp").join(name), &text, check)?;
    }
    Ok(is_current)
}

/// What that Codex says its protocol is.
pub fn codex_bundle(pin: &Pin) -> Result<String> {
    let download = pin.download()?;
    let folder = download.folder.path();
    let mut codex = Command::new("node");
    codex.arg(download.package.join("bin/codex.js")).args([
        "app-server",
        "generate-json-schema",
        "--experimental",
        "--out",
    ]);
    npm::run(codex.arg(folder.join("out")).env("CODEX_HOME", folder))
        .with_context(|| format!("Codex {} wrote no schema", pin.version))?;
    Ok(fs::read_to_string(folder.join("out").join(CODEX_BUNDLE))?)
}
