//! The files that repeat something from the release manifest. npm's manifests do not: `pack` fills them in.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use toml_edit::{DocumentMut, Item};

use crate::manifest::{Manifest, read_text};

pub fn check(root: &Path, manifest: &Manifest) -> Result<()> {
    let stale: Vec<_> = stale(root, manifest)?.into_iter().map(|(name, _)| name).collect();
    ensure!(stale.is_empty(), "out of date: {}. Run `dexly-release sync`", stale.join(", "));
    Ok(())
}

pub fn write(root: &Path, manifest: &Manifest) -> Result<()> {
    for (name, text) in stale(root, manifest)? {
        fs::write(root.join(name), text)?;
        println!("wrote {name}");
    }
    Ok(())
}

fn stale(root: &Path, manifest: &Manifest) -> Result<Vec<(&'static str, String)>> {
    let edit = |name: &'static str, set: &dyn Fn(&mut DocumentMut)| -> Result<_> {
        let mut document = read_text(&root.join(name))?.parse().with_context(|| format!("cannot use {name}"))?;
        set(&mut document);
        Ok((name, document.to_string()))
    };
    let version = || toml_edit::value(manifest.version.to_string());
    let mut files = vec![
        edit("Cargo.toml", &|workspace| workspace["workspace"]["package"]["version"] = version())?,
        edit("Cargo.lock", &|lock| {
            let packages = lock
                .get_mut("package")
                .and_then(Item::as_array_of_tables_mut)
                .into_iter()
                .flat_map(|all| all.iter_mut());
            // Ours are those that come from no registry.
            packages
                .filter(|package| !package.contains_key("source"))
                .for_each(|package| package["version"] = version());
        })?,
        ("docs/schemas/companion-release.schema.json", format!("{:#}\n", schemars::schema_for!(Manifest).as_value())),
    ];
    files.retain(|(name, text)| !read_text(&root.join(name)).is_ok_and(|found| found.lines().eq(text.lines())));
    Ok(files)
}
