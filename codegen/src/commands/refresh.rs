//! The vendored schemas, from the pinned packages.

use std::path::Path;

use anyhow::Result;
use dexly_codegen::{protocols::Family, versions::Published};

use super::files::DerivedFile;

pub fn files(schemas: &Path) -> Result<Vec<DerivedFile>> {
    let mut files = Vec::new();
    for family in [Family::Codex, Family::Acp] {
        files.extend(vendored(schemas, &Published::from_npm(family, &family.pin(schemas)?)?));
    }
    Ok(files)
}

pub fn vendored(schemas: &Path, published: &Published) -> Vec<DerivedFile> {
    let folder = schemas.join(published.vendor_folder());
    published.files.iter().map(|file| DerivedFile::new(folder.join(file.name), file.text.clone())).collect()
}
