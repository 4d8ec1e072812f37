//! A zip of the side panel for each browser.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::manifest::Manifest;

const BUILDS: &str = "release/extension/dist";
const BROWSERS: [&str; 2] = ["chromium", "firefox"];
pub const NOT_BUILT: &str = "no side panel; run `npm ci` and `npm run build` in release/extension, then build dexly";

pub fn is_built(root: &Path) -> bool {
    BROWSERS.iter().all(|browser| root.join(BUILDS).join(browser).is_dir())
}

pub fn pack(root: &Path, manifest: &Manifest, out: &Path) -> Result<Vec<PathBuf>> {
    let pack_one = |browser| {
        let path = std::path::absolute(out)?.join(format!("dexly-panel-{browser}-{}.zip", manifest.version));
        zip_folder(&root.join(BUILDS).join(browser), &path)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    };
    BROWSERS.into_iter().map(pack_one).collect()
}

fn zip_folder(folder: &Path, path: &Path) -> Result<()> {
    let mut files = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    files.sort_by_key(fs::DirEntry::file_name);
    let mut zip = ZipWriter::new(File::create(path)?);
    for file in files {
        zip.start_file(file.file_name().to_string_lossy(), SimpleFileOptions::default())?;
        zip.write_all(&fs::read(file.path())?)?;
    }
    Ok(zip.finish().map(drop)?)
}
