//! Rewrites the vendored schemas from the pinned packages.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use dexly_codegen::{
    protocols::{ACP_UNSTABLE, CODEX_BUNDLE, Family},
    versions::codex_bundle,
};

use super::update;

pub fn refresh(schemas: &Path, check: bool) -> Result<bool> {
    let vendor = schemas.join("vendor");
    let codex = codex_bundle(&Family::Codex.pin(schemas)?)?;
    let acp = Family::Acp.pin(schemas)?.download()?;
    let mut is_current = update(&vendor.join("codex").join(CODEX_BUNDLE), &codex, check)?;
    for (source, name) in [("schema/v1", "schema.json"), ("schema/v1", ACP_UNSTABLE), (".", "LICENSE")] {
        let text = fs::read_to_string(acp.package.join(source).join(name))
            .with_context(|| format!("the ACP package has no {source}/{name}"))?;
        is_current &= update(&vendor.join("acp").join(name), &text, check)?;
    }
    Ok(is_current)
}
