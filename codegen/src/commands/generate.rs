//! What the checkout has from the schemas, besides the Rust that the build writes.

use std::path::Path;

use anyhow::Result;

use super::{files::DerivedFile, tables, typed_lists, typescript};

pub const CLIENT_FOLDER: &str = "release/extension/client";

pub fn files(schemas: &Path) -> Result<Vec<DerivedFile>> {
    let mut files = vec![typed_lists::file(schemas)?];
    files.extend(typescript_and_docs(schemas)?);
    Ok(files)
}

pub fn typescript_and_docs(schemas: &Path) -> Result<Vec<DerivedFile>> {
    let mut files = typescript::files(schemas, &[], Path::new(CLIENT_FOLDER))?;
    files.extend(tables::pages(schemas, Path::new("docs"))?);
    Ok(files)
}
