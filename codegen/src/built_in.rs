//! The schemas that this was built with, for the commands that run outside the checkout.

use std::fs;

use anyhow::Result;
use tempfile::TempDir;

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../schema/", $name)))),*] };
}

/// A folder that stands for `schema/`.
pub fn unpack() -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    for (name, text) in files!(
        "bridge.schema.json",
        "codex-compatibility.json",
        "extensions.schema.json",
        "host.json",
        "kept.json",
        "methods.json",
        "typed.json",
        "vendor/acp/schema.json",
        "vendor/acp/schema.unstable.json",
        "vendor/acp/source.json",
        "vendor/codex/codex_app_server_protocol.schemas.json"
    ) {
        let path = folder.path().join(name);
        if let Some(parent) = path.parent() {
            fs::create_dir_all(parent)?;
        }
        fs::write(path, text)?;
    }
    Ok(folder)
}
