//! The zips of the side panel: for each browser, for the stores, and of its source.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::manifest::Manifest;

const BUILDS: &str = "release/extension/dist";
const BROWSERS: [&str; 2] = ["chromium", "firefox"];
/// All that the panel's build reads.
const SOURCES: [&str; 12] = [
    "LICENSE",
    "release/companion-release.json",
    "release/extension/build.mjs",
    "release/extension/client",
    "release/extension/manifest.json",
    "release/extension/package-lock.json",
    "release/extension/package.json",
    "release/extension/src",
    "release/extension/static",
    "release/extension/tsconfig.json",
    "schema/host.json",
    "schema/known-agents.json",
];
const HOW_TO_BUILD: &str = "\
# Building the add-on

With Node 20 or later and its npm, on any system, run `npm ci` and then `npm run build` in `release/extension`.
The add-on is then in `release/extension/dist/firefox`.
";
pub const NOT_BUILT: &str = "no side panel; run `npm ci` and `npm run build` in release/extension, then build dexly";

pub fn is_built(root: &Path) -> bool {
    BROWSERS.iter().all(|browser| root.join(BUILDS).join(browser).is_dir())
}

/// Each file's content, by its name in the zip.
type Files = BTreeMap<String, Vec<u8>>;

pub fn pack(root: &Path, manifest: &Manifest, out: &Path) -> Result<Vec<PathBuf>> {
    let chromium = files_in(&root.join(BUILDS).join("chromium"))?;
    let zips = [
        ("chrome-web-store", without_key(chromium.clone())?),
        ("chromium", chromium),
        ("firefox", files_in(&root.join(BUILDS).join("firefox"))?),
        ("source", source(root)?),
    ];
    let mut paths = Vec::new();
    for (name, files) in zips {
        let path = std::path::absolute(out)?.join(format!("dexly-panel-{name}-{}.zip", manifest.version));
        write_zip(&files, &path).with_context(|| format!("cannot write {}", path.display()))?;
        paths.push(path);
    }
    Ok(paths)
}

/// The key fixes the id of an unpacked panel. The Web Store refuses it, and gives an id of its own.
fn without_key(mut build: Files) -> Result<Files> {
    let text = build.get_mut("manifest.json").context(NOT_BUILT)?;
    let mut manifest: Map<String, Value> = serde_json::from_slice(text)?;
    manifest.shift_remove("key");
    *text = serde_json::to_vec_pretty(&manifest)?;
    Ok(build)
}

/// Mozilla's reviewers build a minified add-on again, and compare.
fn source(root: &Path) -> Result<Files> {
    let mut files = Files::from([("README.md".to_owned(), HOW_TO_BUILD.into())]);
    for name in SOURCES {
        add(root, name, &mut files)?;
    }
    Ok(files)
}

fn files_in(folder: &Path) -> Result<Files> {
    let mut files = Files::new();
    for entry in fs::read_dir(folder)? {
        add(folder, &entry?.file_name().to_string_lossy(), &mut files)?;
    }
    Ok(files)
}

/// Adds the file, or all that is in the folder, at `name` under `top`.
fn add(top: &Path, name: &str, files: &mut Files) -> Result<()> {
    let path = top.join(name);
    if path.is_dir() {
        for entry in fs::read_dir(&path)? {
            add(top, &format!("{name}/{}", entry?.file_name().display()), files)?;
        }
    } else {
        files.insert(name.to_owned(), fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    Ok(())
}

fn write_zip(files: &Files, path: &Path) -> Result<()> {
    let mut zip = ZipWriter::new(File::create(path)?);
    for (name, content) in files {
        zip.start_file(name, SimpleFileOptions::default())?;
        zip.write_all(content)?;
    }
    zip.finish()?;
    Ok(())
}
